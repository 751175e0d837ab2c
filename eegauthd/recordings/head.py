"""The start of a text table: the notes above it, its header and its first rows."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TextIO

from eegauthd.errors import UserError
from eegauthd.recordings.dialect import MISSING, Dialect, detect_dialect

MAX_LINE = 1 << 16
_LINES = 120
_COMMENT = re.compile(r"[\s\"',;|]*[%#]")


@dataclass(frozen=True)
class Head:
    dialect: Dialect
    notes: str  # all that stands above the first row
    names: Sequence[str]  # empty if there is no header
    rows: Sequence[Sequence[str]]  # padded to the width of `names`, or to each other's
    first_line: int  # the index of the first row among the file's lines
    usual_cells: int  # a row with fewer was cut short

    @property
    def width(self) -> int:
        return len(self.rows[0])

    def filled(self) -> list[int]:
        """The columns that hold anything."""
        return [column for column in range(self.width) if self.cells(column)]

    def cells(self, column: int) -> list[str]:
        """The column's first cells, less the empty ones."""
        return [row[column] for row in self.rows if row[column] not in MISSING]

    def numbers(self, column: int) -> list[float]:
        return [value for cell in self.cells(column) if (value := self.dialect.number(cell)) is not None]


def read_head(file: TextIO) -> Head:
    lines = _first_lines(file)
    content = {n: line for n, line in enumerate(lines) if re.search(r"\w", line) and not _COMMENT.match(line)}
    dialect = detect_dialect(list(content.values()))
    cells = {n: dialect.split(line) for n, line in content.items()}
    rows = {n: row for n, row in cells.items() if dialect.is_row(row)}
    usual = _median([len(row) for row in rows.values()])
    least = _median([_filled(row) for row in rows.values()]) / 2
    starts = [n for n, row in rows.items() if _filled(row) > least and not _numbers_columns(row)]
    if not starts:
        raise UserError("it holds no samples")
    start = starts[0]
    names = max((row for n, row in cells.items() if n < start and n not in rows), key=_filled, default=[])
    if _filled(names) <= least:
        names = []
    if names and 2 * sum(any(row[len(names) :]) for row in rows.values()) > len(rows):
        raise UserError(
            f"its rows have {usual} cells but its header has {len(names)};"
            " if the numbers have decimal commas, save it with semicolons between the cells"
        )
    width = max(usual, len(names))
    padded = [_padded(row, width) for n, row in rows.items() if n >= start]
    return Head(dialect, "\n".join(lines[:start]), names and _padded(names, width), padded, start, usual)


def _first_lines(file: TextIO) -> list[str]:
    lines = [file.readline(MAX_LINE).rstrip("\0") for _ in range(_LINES)]
    if any(len(line) == MAX_LINE for line in lines):
        raise UserError(f"it is in no known format, and a line is over {MAX_LINE} characters long")
    return [line.rstrip("\n") for line in lines]


def _numbers_columns(row: Sequence[str]) -> bool:
    """Whether a row is the header 0, 1, 2 that pandas gives a bare array."""
    cells = [cell for cell in row if cell]
    return len(cells) > 2 and cells == [str(number) for number in range(len(cells))]


def _filled(row: Sequence[str]) -> int:
    return sum(map(bool, row))


def _median(counts: Sequence[int]) -> int:
    return sorted(counts)[len(counts) // 2]


def _padded(row: Sequence[str], width: int) -> list[str]:
    return [*row, *[""] * width][:width]
