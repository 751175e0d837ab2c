"""Tells EEG channels from the others by their labels and units."""

import re
from collections.abc import Sequence

_MICROVOLTS = {
    **dict.fromkeys(("nv", "nanovolt"), 1e-3),
    **dict.fromkeys(("uv", "\N{GREEK SMALL LETTER MU}v", "microvolt", "microv"), 1.0),
    **dict.fromkeys(("mv", "millivolt"), 1e3),
    **dict.fromkeys(("v", "volt"), 1e6),
}
_OTHER = re.compile(r"aux|annotation|status|marker|trigger|ecg|ekg|eog|emg|acc|counter", re.IGNORECASE)
_NUMBERED = re.compile(r"(eeg|exg|raw)?[\s_-]*(ch|chan|channel)?[\s_#-]*\d*", re.IGNORECASE)


def microvolts_per(unit: str) -> float | None:
    """How many microvolts one `unit` is, or None if it is not a voltage."""
    return _MICROVOLTS.get(unit.strip().casefold().removesuffix("s"))


def is_eeg(label: str) -> bool:
    return not _OTHER.search(label)


def are_named(labels: Sequence[str]) -> bool:
    """Whether the labels say more than `ch1`, `EEG 2` or `EXG Channel 3` do."""
    return not all(_NUMBERED.fullmatch(label) for label in labels)
