"""Finds one recording that is listed twice, by its samples, since a copy can have any name and header."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

import numpy as np

from eegauthd.recordings.entry import Entry
from eegauthd.recordings.recording import Recording

_START = 64  # samples that pick the few recordings worth comparing in full


def find_copies(opened: Iterable[tuple[Entry, Recording]]) -> Iterator[tuple[Entry, Entry]]:
    """Each entry that repeats an earlier one, whole or cut short, and that earlier one."""
    alike: dict[bytes, list[Entry]] = defaultdict(list)
    for entry, recording in opened:
        earlier = alike[next(recording.blocks())[:_START].astype(np.float32).tobytes()]
        if original := next((other for other in earlier if _same(recording, other.open())), None):
            yield entry, original
        else:
            earlier.append(entry)


def _same(one: Recording, other: Recording) -> bool:
    length = min(one.samples, other.samples)
    return np.allclose(one.read()[:length], other.read()[:length], rtol=1e-6, atol=0, equal_nan=True)
