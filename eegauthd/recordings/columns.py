"""Recognises which program saved a table, and so what its columns hold."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from eegauthd.errors import UserError
from eegauthd.recordings.boards import BRAINFLOW_LAYOUTS, MUSE, OLD_GUI_LAYOUTS, OPENBCI_BY_CHANNELS, Board
from eegauthd.recordings.channels import eeg_columns, microvolts_per, numbered
from eegauthd.recordings.clock import advances, time_columns
from eegauthd.recordings.head import Head

GUI = "OpenBCI GUI text"
MIND_MONITOR = "Mind Monitor CSV"
TABLE = "table"

_RATE = re.compile(r"sampl\w*[ _]?(?:rate|freq\w*)(?: \(Hz\))?[ \t=:,;\"]+(\d+(?:[.,]\d+)?)", re.IGNORECASE)
_WITH_UNIT = re.compile(r"(.+?)\s*(?:[(\[]\s*(\S+?)\s*[)\]]|[_/ ](\w*[vV]))")


@dataclass(frozen=True)
class Columns:
    format: str
    eeg: Sequence[int]
    labels: tuple[str, ...]  # empty for a plain table without a header
    units: Sequence[str] = ()
    board: Board | None = None
    counter: int | None = None
    time: int | None = None
    rate: float | None = None  # if the file states it


def recognise(head: Head) -> Columns:
    times = time_columns(head)
    if head.names:
        keys = [" ".join(re.findall("[a-z0-9]+", name.lower())) for name in head.names]
        columns = _gui(keys) or _mind_monitor(keys) or _named_table(head, times)
    else:
        columns = _old_gui(head, times) or _board_dump(head, times) or _bare_table(head, times)
    stated = _RATE.search(head.notes)
    return replace(
        columns,
        board=None if "synthetic" in head.notes.lower() else columns.board,
        time=times[0] if times else columns.time,
        rate=float(stated[1].replace(",", ".")) if stated else None,
    )


def _gui(keys: list[str]) -> Columns | None:
    """Version 5 and later."""
    found = {
        int(m[1]): column for column, key in enumerate(keys) if (m := re.match(r"exg channel (\d+)$", key))
    }
    if not found:
        return None
    return Columns(
        format=GUI,
        eeg=[found[number] for number in sorted(found)],
        labels=tuple(f"EXG Channel {number}" for number in sorted(found)),
        board=OPENBCI_BY_CHANNELS.get(len(found)),
        counter=keys.index("sample index") if "sample index" in keys else None,
    )


def _mind_monitor(keys: list[str]) -> Columns | None:
    raw = [f"raw {site.lower()}" for site in MUSE.sites]
    if set(raw) <= set(keys):
        return Columns(MIND_MONITOR, [keys.index(key) for key in raw], MUSE.sites, board=MUSE)
    if "delta tp9" in keys and not set(raw) & set(keys):
        raise UserError("this Mind Monitor file lacks the RAW columns, and band powers are not EEG")
    return None


def _named_table(head: Head, times: Sequence[int]) -> Columns:
    numeric = [column for column in _numeric(head, times) if head.names[column]]
    if not numeric:
        raise UserError(f"none of its columns holds EEG: {', '.join(head.names[:40])}")
    names, units = zip(*(_split_unit(head.names[column]) for column in numeric), strict=True)
    chosen = eeg_columns(names)
    sites = {names[place].upper(): numeric[place] for place in chosen}
    if "timestamps" in map(str.lower, head.names) and sites.keys() == set(MUSE.sites):
        return Columns("muselsl CSV", [sites[site] for site in MUSE.sites], MUSE.sites, board=MUSE)
    return Columns(
        format=TABLE,
        eeg=[numeric[place] for place in chosen],
        labels=tuple(names[place] for place in chosen),
        units=[units[place] for place in chosen],
    )


def _old_gui(head: Head, times: Sequence[int]) -> Columns | None:
    """Up to version 4: notes, and no header. Only version 4 states the number of channels."""
    if not re.search("OpenBCI|OBCI|First Column", head.notes, re.IGNORECASE):
        return None
    before = _before_time(head, times)
    stated = re.search(r"number of channels\W+(\d+)", head.notes, re.IGNORECASE)
    count = int(stated[1]) if stated else next((n for n in OPENBCI_BY_CHANNELS if n < len(before)), 0)
    if not 0 < count < len(before):
        raise UserError(f"its rows have {len(before)} values, too few for the board's channels")
    board = OPENBCI_BY_CHANNELS.get(count)
    return Columns(GUI, before[1 : 1 + count], numbered(count), board=board, counter=before[0])


def _board_dump(head: Head, times: Sequence[int]) -> Columns | None:
    """BrainFlow's rows, or the GUI's without their notes. The timestamp's place gives the board away."""
    before = _before_time(head, times)
    if not times or len(before) < 2:
        return None
    if re.search(r"^[,;\t]0[,;\t]1\b", head.notes, re.MULTILINE):
        before = before[1:]  # the row numbers that pandas adds
    if 2 * sum(count.is_integer() for count in head.numbers(before[0])) < len(head.rows):  # no counter
        return None
    board = (BRAINFLOW_LAYOUTS if head.numbers(times[0]) else OLD_GUI_LAYOUTS).get(len(before))
    if board is None:
        raise UserError(
            f"it has no header, and its {len(before)} columns before the timestamp are not a known board's;"
            " add a header line that names the channels and the timestamp"
        )
    format = "BrainFlow CSV" if all(head.numbers(column) for column in times) else GUI
    labels = board.sites or numbered(board.channels)
    return Columns(format, before[1 : 1 + board.channels], labels, board=board, counter=before[0])


def _bare_table(head: Head, times: Sequence[int]) -> Columns:
    """Channels without a header, beside a timestamp or under a note that states the rate."""
    first = head.filled()[0]
    time = first if not times and advances(head, first) else None
    return Columns(TABLE, [column for column in _numeric(head, times) if column != time], (), time=time)


def _before_time(head: Head, times: Sequence[int]) -> list[int]:
    return [column for column in head.filled() if not times or column < times[0]]


def _numeric(head: Head, times: Sequence[int]) -> list[int]:
    """The columns that are meant to hold numbers. One that is misspelt is reported when it is read."""
    return [
        c for c in head.filled() if c not in times and 2 * _count_numberlike(head, c) > len(head.cells(c))
    ]


def _count_numberlike(head: Head, column: int) -> int:
    return sum(bool(re.fullmatch(r"\W?[\d.,\s]+([eE][-+]?\d+)?\W?", cell)) for cell in head.cells(column))


def _split_unit(name: str) -> tuple[str, str]:
    """`Fp1 (uV)`, `Fp1 [mV]` and `Fp1_uV` as a label and a unit."""
    match = _WITH_UNIT.fullmatch(name)
    if match and microvolts_per(unit := match[2] or match[3]):
        return match[1], unit
    return name, ""
