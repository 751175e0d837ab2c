"""Reads BrainVision, EEGLAB, FIF and Curry through MNE."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from eegauthd.dsp.montage import columns_of
from eegauthd.errors import UserError
from eegauthd.recordings.channels import are_named, eeg_columns
from eegauthd.recordings.recording import Recording, spans

FORMATS = {".vhdr": "BrainVision", ".set": "EEGLAB", ".fif": "FIF", ".gz": "FIF", ".dat": "Curry"}


def read(
    path: Path, rate: float | None = None, unit: float | None = None, *, sites: Sequence[str] = ()
) -> Recording:
    """The EEG channels, or `sites` whatever type the file gives them."""
    format = FORMATS[path.suffix.lower()]
    raw = _open(path, format)
    picks = columns_of(sites, raw.ch_names) if sites else _eeg_picks(raw)
    channels = tuple(raw.ch_names[pick] for pick in picks)
    # MNE gives volts. A FIF holds volts, BrainVision names its units, and the rest hold microvolts.
    declared = {"FIF": 1.0, "BrainVision": np.array([raw.info["chs"][pick]["range"] for pick in picks])}
    scale = unit / np.asarray(declared.get(format, 1e-6)) if unit else np.asarray(1e6)
    samples = int(raw.n_times)
    if not _is_there(raw, samples - 1):  # cut short
        samples = bisect_left(range(samples), True, key=lambda sample: not _is_there(raw, sample))
    return Recording(
        path=path,
        format=format,
        channels=channels,
        rate=rate or round(float(raw.info["sfreq"]), 3),
        samples=samples,
        blocks=partial(_blocks, raw, picks, samples, scale),
        labelled=are_named(channels),
    )


def _open(path: Path, format: str) -> Any:
    try:
        import mne
    except ImportError:
        raise UserError(
            f"{format} files need MNE; in the source folder, run `pip install '.[research]'`"
        ) from None
    try:
        raw = getattr(mne.io, f"read_raw_{format.lower()}")(path, verbose="critical")
    except Exception as error:  # MNE passes on whatever its parsers raise
        raise UserError(
            f"it cannot be read as {format}: {' '.join(str(error).split()) or repr(error)}"
        ) from None
    if not isinstance(raw, mne.io.BaseRaw):
        raise UserError("it holds epochs, and a continuous recording is needed")
    return raw


def _eeg_picks(raw: Any) -> list[int]:
    typed = [index for index, kind in enumerate(raw.get_channel_types()) if kind == "eeg"]
    if not typed:
        raise UserError("none of its channels has the type EEG")
    return [typed[place] for place in eeg_columns([raw.ch_names[index] for index in typed])]


def _is_there(raw: Any, sample: int) -> bool:
    try:
        raw.get_data(start=sample, stop=sample + 1, verbose="critical")
    except (RuntimeError, ValueError, OSError, AssertionError):
        return False
    return True


def _blocks(raw: Any, picks: list[int], samples: int, scale: np.ndarray) -> Iterator[np.ndarray]:
    for span in spans(samples, len(picks)):
        volts = raw.get_data(picks, span.start, span.stop, verbose="critical")
        yield np.ascontiguousarray(volts.T) * scale
