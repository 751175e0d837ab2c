"""Recognises which program saved a table, and so what its columns hold."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

from eegauthd.dsp.montage import site_key
from eegauthd.errors import UserError
from eegauthd.recordings.channels import eeg_columns, microvolts_per, numbered
from eegauthd.recordings.dialect import CLOCK, Head
from eegauthd.recordings.timing import PacketCounter

GUI = "OpenBCI GUI text"
MIND_MONITOR = "Mind Monitor CSV"
TABLE = "table"

_MUSE_SITES = ("TP9", "AF7", "AF8", "TP10")
_TIME = re.compile(r"time|^(t|ts|date|unix|epoch_ms|s|secs?|seconds|ms|millis(econds)?)$", re.IGNORECASE)
_SECONDS_PER = {"s": 1.0, "sec": 1.0, "seconds": 1.0, "ms": 1e-3, "msec": 1e-3, "us": 1e-6, "ns": 1e-9}
_SECONDS_PER |= {"millis": 1e-3, "milliseconds": 1e-3, "micros": 1e-6, "microseconds": 1e-6}
_WITH_UNIT = re.compile(r"(.+?)\s*(?:[(\[]\s*(\S+?)\s*[)\]]|[_/ ](\w*[vV]))")


@dataclass(frozen=True)
class Board:
    family: str
    channels: int
    rates: tuple[int, ...]  # the usual one first
    counter: PacketCounter
    sites: tuple[str, ...] = ()


_CYTON = Board("cyton", 8, (250,), PacketCounter(modulus=256))
_DAISY = Board("cyton-daisy", 16, (125,), PacketCounter(step=2, modulus=256))
_GANGLION = Board("ganglion", 4, (200,), PacketCounter(samples=2))
_MUSE = Board("muse", 4, (256, 220), PacketCounter(samples=12, modulus=65536), _MUSE_SITES)
_OPENBCI = {board.channels: board for board in (_DAISY, _CYTON, _GANGLION)}
# By the number of columns before the timestamp. The GUI has used BrainFlow's layout since version 5.
_BRAINFLOW = {22: _CYTON, 30: _DAISY, 13: _GANGLION, 6: _MUSE, 5: _MUSE}
_OLD_GUI = {1 + board.channels + 3: board for board in _OPENBCI.values()}


@dataclass(frozen=True, kw_only=True)
class Columns:
    format: str
    eeg: tuple[int, ...]
    labels: tuple[str, ...]
    units: tuple[str, ...] = ()
    counter: int | None = None
    time: int | None = None
    tick: float | None = None  # seconds in one unit of the time column, if the file tells
    rate: float | None = None  # if the file declares it
    board: Board | None = None


def recognise(head: Head) -> Columns:
    columns = _by_names(head) if head.names else _by_places(head)
    if declared := re.search(
        r"sampl\w*[ _]?(?:rate|freq\w*)(?: \(Hz\))?\W+(\d+(?:[.,]\d+)?)", head.notes, re.I
    ):
        columns = replace(columns, rate=float(declared[1].replace(",", ".")))
    if columns.time is not None and columns.tick is None:
        columns = replace(columns, tick=_absolute_tick(head, columns.time))
    if re.search("synthetic", head.notes, re.IGNORECASE):
        columns = replace(columns, board=None)
    return columns


def _by_names(head: Head) -> Columns:
    keys = [re.sub(r"[^a-z0-9]+", " ", name.lower()).strip() for name in head.names]
    filled = [column for column in range(head.width) if head.cells(column)]
    times = [
        column for column in filled if _TIME.search(keys[column]) or _TIME.search(keys[column].split(" ")[0])
    ]
    times = times or [column for column in filled if _absolute_tick(head, column)]
    time = min(times, key=lambda column: not _advances(head, column), default=None)
    words = [] if time is None else keys[time].split()
    tick = next(
        (_SECONDS_PER[word] for word in words if word in _SECONDS_PER and head.numbers(time or 0)), None
    )

    if exg := [column for column, key in enumerate(keys) if re.fullmatch(r"exg channel \d+", key)]:
        counter = keys.index("sample index") if "sample index" in keys else None
        labels = tuple(f"EXG Channel {keys[column].split()[-1]}" for column in exg)
        board = _OPENBCI.get(len(exg))
        return Columns(format=GUI, eeg=tuple(exg), labels=labels, counter=counter, time=time, board=board)
    if {"delta tp9", "raw tp9"} & set(keys):
        if not all(f"raw {site.lower()}" in keys for site in _MUSE_SITES):
            raise UserError("this Mind Monitor file lacks the RAW columns, and band powers are not EEG")
        eeg = tuple(keys.index(f"raw {site.lower()}") for site in _MUSE_SITES)
        return Columns(format=MIND_MONITOR, eeg=eeg, labels=_MUSE_SITES, time=time, board=_MUSE)

    numeric = [
        column for column in filled if keys[column] and column not in times and _is_numeric(head, column)
    ]
    if not numeric:
        raise UserError(f"no column holds EEG samples: {', '.join(head.names[:40])}")
    names, units = zip(*(_split_unit(head.names[column]) for column in numeric), strict=True)
    chosen = eeg_columns(names)
    table = Columns(
        format=TABLE,
        eeg=tuple(numeric[place] for place in chosen),
        labels=tuple(names[place] for place in chosen),
        units=tuple(units[place] for place in chosen),
        time=time,
        tick=tick,
    )
    if "timestamps" in keys and tuple(map(site_key, table.labels)) == _MUSE_SITES:
        return replace(table, format="muselsl CSV", labels=_MUSE_SITES, board=_MUSE)
    return table


def _by_places(head: Head) -> Columns:
    """A table without a header, whose first timestamp's place gives the board away."""
    filled = [column for column in range(head.width) if head.cells(column)]
    times = [column for column in filled if _absolute_tick(head, column)]
    time = times[0] if times else None
    before = [column for column in filled if time is None or column < time]
    if re.search(r"OpenBCI|OBCI|First Column", head.notes, re.IGNORECASE):
        stated = re.search(r"number of channels\W+(\d+)", head.notes, re.IGNORECASE)
        count = int(stated[1]) if stated else next((count for count in _OPENBCI if count < len(before)), 0)
        if not 0 < count < len(before):
            raise UserError(f"its rows have {len(before)} values, too few for the board's channels")
        return _after_counter(GUI, before, count, time, _OPENBCI.get(count))
    if time is not None and before:
        return _from_board(head, before, times)
    if len(filled) > 1 and (time is not None or _advances(head, filled[0])):
        eeg = tuple(column for column in filled[1:] if column not in times and _is_numeric(head, column))
        return Columns(format=TABLE, eeg=eeg, labels=numbered(len(eeg)), time=filled[0])
    raise UserError("it has neither a header nor timestamps, so its channels and rate are unknown")


def _from_board(head: Head, before: Sequence[int], times: Sequence[int]) -> Columns:
    if head.notes.rstrip("\n").rpartition("\n")[2].startswith(head.dialect.separator + "0"):
        before = before[1:]  # the row numbers that pandas adds
    board = (_BRAINFLOW if head.numbers(times[0]) else _OLD_GUI).get(len(before))
    if board is None or not all(count.is_integer() for count in head.numbers(before[0])):
        raise UserError(
            f"it has no header, and no known board puts {len(before)} columns before the timestamp;"
            " add a header line that names the channels and the timestamp"
        )
    from_gui = any(not head.numbers(column) for column in times)
    return _after_counter(GUI if from_gui else "BrainFlow CSV", before, board.channels, times[0], board)


def _after_counter(
    format: str, before: Sequence[int], count: int, time: int | None, board: Board | None
) -> Columns:
    labels = board.sites if board and board.sites else numbered(count)
    eeg = tuple(before[1 : 1 + count])
    return Columns(format=format, eeg=eeg, labels=labels, counter=before[0], time=time, board=board)


def _absolute_tick(head: Head, column: int) -> float | None:
    """The unit, in seconds, of a column of clock times or of Unix time between 2001 and 2096."""
    numbers = head.numbers(column)
    if not numbers:
        return 1.0 if any(map(CLOCK.search, head.cells(column))) else None
    typical = sorted(numbers)[len(numbers) // 2]
    return next((tick for tick in (1.0, 1e-3, 1e-6, 1e-9) if 1e9 <= typical * tick < 4e9), None)


def _advances(head: Head, column: int) -> bool:
    numbers = head.numbers(column)
    if not numbers:
        return len({match[0] for cell in head.cells(column) if (match := CLOCK.search(cell))}) > 1
    forward = sum(later >= earlier for earlier, later in pairwise(numbers))
    return numbers[-1] > numbers[0] and forward >= 0.9 * (len(numbers) - 1)


def _is_numeric(head: Head, column: int) -> bool:
    """Whether the column is meant to hold numbers. Those that are misspelt are reported when it is read."""
    cells = head.cells(column)
    return 2 * sum(bool(re.match(r"\W?[\d.,]+(?![\d.,]*[-/:]\d)", cell)) for cell in cells) > len(cells)


def _split_unit(name: str) -> tuple[str, str]:
    """`Fp1 (uV)`, `Fp1 [mV]` and `Fp1_uV` as a label and a unit."""
    match = _WITH_UNIT.fullmatch(name)
    if match and microvolts_per(unit := match[2] or match[3]):
        return match[1], unit
    return name, ""
