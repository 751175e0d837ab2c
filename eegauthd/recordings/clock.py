"""Finds a table's time column, and its unit."""

import re
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from eegauthd.errors import UserError
from eegauthd.recordings.dialect import CLOCK
from eegauthd.recordings.head import Head

STATE_THE_RATE = "add a first line such as # Sample rate = 250"

_SECONDS_PER = {
    **dict.fromkeys(("s", "sec", "secs", "seconds"), 1.0),
    **dict.fromkeys(("ms", "msec", "millis", "milliseconds"), 1e-3),
    **dict.fromkeys(("us", "micros", "microseconds"), 1e-6),
    **dict.fromkeys(("ns", "nanos", "nanoseconds"), 1e-9),
}


def time_columns(head: Head) -> list[int]:
    """The columns that hold a time by their name or their values, those that advance first."""
    found = [column for column in head.filled() if _absolute_tick(head, column) or _named_so(head, column)]
    return sorted(found, key=lambda column: not advances(head, column)) if head.names else found


def advances(head: Head, column: int) -> bool:
    numbers = head.numbers(column)
    if not numbers:
        return len({match[0] for cell in head.cells(column) if (match := CLOCK.search(cell))}) > 1
    forward = sum(later >= earlier for earlier, later in pairwise(numbers))
    return numbers[-1] > numbers[0] and forward >= 0.9 * (len(numbers) - 1)


def in_seconds(head: Head, column: int, times: np.ndarray) -> np.ndarray:
    times = times[np.isfinite(times)]
    named = next((_SECONDS_PER[word] for word in _words(head, column) if word in _SECONDS_PER), None)
    tick = (head.numbers(column) and named) or _absolute_tick(head, column) or _relative_tick(times)
    return times * tick


def _words(head: Head, column: int) -> Sequence[str]:
    name = head.names[column].lower().replace("\N{MICRO SIGN}", "u") if head.names else ""
    return re.findall("[a-z0-9]+", name)


def _named_so(head: Head, column: int) -> bool:
    words = _words(head, column)
    return any("time" in word for word in words) or (bool(words) and words[0] in ("t", "ts", *_SECONDS_PER))


def _absolute_tick(head: Head, column: int) -> float | None:
    """The unit, in seconds, of a column of clock times or of Unix time between 2001 and 2096."""
    numbers = head.numbers(column)
    if not numbers:
        return 1.0 if any(map(CLOCK.search, head.cells(column))) else None
    low, high = np.sort(numbers)[[len(numbers) // 10, -1 - len(numbers) // 10]]
    return next((tick for tick in (1.0, 1e-3, 1e-6, 1e-9) if 1e9 <= low * tick <= high * tick < 4e9), None)


def _relative_tick(times: np.ndarray) -> float:
    """Times from a start are in seconds, unless only milliseconds give a rate that EEG can have."""
    step = np.median(np.diff(times)) if len(times) > 1 else 0
    if abs(step - 1) < 0.03:
        raise UserError(
            "its time column rises by 1 a row, which may be a sample, a second or a millisecond;"
            f" name the unit, as in time (ms), or {STATE_THE_RATE}"
        )
    return 1e-3 if 0.2 < step <= 20 else 1.0
