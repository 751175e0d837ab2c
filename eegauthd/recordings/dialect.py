"""Works out, from a text file's first lines, how its table is written and where it starts."""

import csv
import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from typing import Self

from eegauthd.errors import UserError

SPACED_COMMA = ", "  # the GUI's separator, which it keeps where the decimal mark is a comma too
WHITESPACE = " "
MISSING = ("", "nan", "NaN", "NAN", "NA", "N/A", "n/a", "#N/A", "null", "NULL", "None", "-")
# Minutes and seconds, of H:MM:SS or of the MM:SS.s that spreadsheets make of it.
CLOCK = re.compile(r"(?:(?<=\d:)|(?=\d+:\d\d[.,]\d))(\d+):(\d\d(?:[.,]\d+)?)")

_SEPARATORS = ("\t", ";", "|", SPACED_COMMA, ",", WHITESPACE)
_DATE = re.compile(r"\d+[-/.]\w+[-/.]\d+\b[\d\s:.,TZAPM+-]*|[\d:.]+\s*[AP]M", re.IGNORECASE)
_COMMENT = re.compile(r"[\s\"',;|]*[%#]")


@dataclass(frozen=True)
class Dialect:
    separator: str
    decimal: str

    def split(self, line: str) -> list[str]:
        if self.separator in (SPACED_COMMA, WHITESPACE):
            cells = line.split(self.separator if self.separator == SPACED_COMMA else None)
        else:
            cells = next(csv.reader([line], delimiter=self.separator, skipinitialspace=True), [])
        return [cell.strip().strip('"').strip() for cell in cells]

    def number(self, cell: str) -> float | None:
        if ("," if self.decimal == "." else ".") in cell:
            return None
        try:
            return float(cell.replace(self.decimal, "."))
        except ValueError:
            return None

    def is_value(self, cell: str) -> bool:
        """Whether a cell is a number, a time or a date."""
        if not any(character.isdigit() for character in cell):
            return False
        return self.number(cell) is not None or _is_moment(cell)


@dataclass(frozen=True)
class Head:
    """The start of a table: the notes above it, its column names if it has any, and its first rows."""

    dialect: Dialect
    notes: str
    names: tuple[str, ...]
    rows: tuple[tuple[str, ...], ...]  # all of one width
    first_line: int  # the index of the first row among the file's lines
    complete_width: int  # a row with fewer cells was cut short

    @classmethod
    def parse(cls, lines: Sequence[str]) -> Self:
        content = [(index, line) for index, line in enumerate(lines) if not _COMMENT.match(line)]
        content = [(index, line) for index, line in content if re.search(r"\w", line)]
        dialect = _best_dialect([line for _, line in content])
        split = [(index, dialect.split(line)) for index, line in content]
        data = [(index, cells) for index, cells in split if _is_row(dialect, cells)]
        if not data:
            raise UserError("it holds no samples")
        widths = sorted(len(cells) for _, cells in data)
        width = widths[len(widths) // 2]
        start = next(index for index, cells in data if 2 * len(cells) > width)
        above = [cells for index, cells in split if index < start]
        names, start = _names(above, dict(data), start, width)
        width = max(width, len(names))
        rows = [(*cells, *[""] * width)[:width] for index, cells in data if index >= start]
        if not rows:
            raise UserError("it holds no samples")
        names = (*names, *[""] * width)[:width] if names else ()
        return cls(
            dialect, "\n".join(lines[:start]), tuple(names), tuple(rows), start, widths[len(widths) // 4]
        )

    @property
    def width(self) -> int:
        return len(self.rows[0])

    def cells(self, column: int) -> list[str]:
        """The column's first cells, less the empty ones."""
        return [row[column] for row in self.rows if row[column] not in MISSING]

    def numbers(self, column: int) -> list[float]:
        return [value for cell in self.cells(column) if (value := self.dialect.number(cell)) is not None]


def _is_moment(cell: str) -> bool:
    return bool(_DATE.fullmatch(cell) or re.fullmatch(r"\d+(:\d\d){1,2}([.,]\d+)?", cell))


def _is_row(dialect: Dialect, cells: Sequence[str]) -> bool:
    values = sum(map(dialect.is_value, cells))
    return values >= 2 and 2 * values >= sum(cell not in MISSING for cell in cells)


def _best_dialect(lines: Sequence[str]) -> Dialect:
    """The first dialect under which the fewest cells are neither empty nor values."""
    sample = lines[len(lines) // 2 :][-30:]

    def misfit(dialect: Dialect) -> tuple[int, int]:
        rows = [dialect.split(line) for line in sample]
        odd = sum(cell not in MISSING and not dialect.is_value(cell) for cells in rows for cell in cells)
        return sum(not _is_row(dialect, cells) for cells in rows), odd

    dialects = [Dialect(*marks) for marks in product(_SEPARATORS, ".,") if marks != (SPACED_COMMA, ".")]
    best = min(dialects, key=misfit)
    if misfit(best)[0] == len(sample):
        raise UserError("it is in no format that eegauthd reads, and holds no table of numbers in UTF-8 text")
    return best


def _names(
    above: Sequence[list[str]], rows: dict[int, list[str]], start: int, width: int
) -> tuple[Sequence[str], int]:
    """The header, if there is one, and the line on which the rows start."""
    first = rows[start]
    unnamed = [cell for cell in first if cell]
    if len(unnamed) > 2 and unnamed == [str(number) for number in range(len(unnamed))]:
        return (), start + 1  # pandas numbers the columns of a bare array
    candidates = [cells for cells in above if 2 * sum(map(bool, cells)) > min(width, sum(map(bool, first)))]
    if not candidates:
        return (), start
    header = max(candidates, key=lambda cells: sum(map(bool, cells)))
    if sum(any(cells[len(header) :]) for cells in rows.values()) > len(rows) / 2:
        raise UserError(
            f"its rows have {width} cells but its header has {len(header)};"
            " if the numbers have decimal commas, save it with semicolons between the cells"
        )
    return header, start
