"""Reads chosen columns of a text table, a few megabytes at a time."""

import io
from collections.abc import Iterator, Sequence
from typing import TextIO

import numpy as np
import pandas as pd

from eegauthd.errors import UserError
from eegauthd.recordings.dialect import CLOCK, MISSING, SPACED_COMMA, WHITESPACE
from eegauthd.recordings.head import MAX_LINE, Head

_CHUNK = 1 << 22


def read_columns(file: TextIO, head: Head, columns: Sequence[int], time: int | None) -> np.ndarray:
    """(rows, columns) numbers, and then the `time` column's if there is one, in which a clock gives seconds.

    An empty cell is NaN. A line without any number in these columns is a note, and is left out.
    """
    file.seek(0)
    for _ in range(head.first_line):
        file.readline()
    wanted = [*columns] if time is None else [*columns, time]
    parts, line = [np.empty((0, len(wanted)))], head.first_line + 1
    for text in _chunks(file, head):
        frame = _parse(text, head, wanted, line)
        parts.append(_numbers(frame, head, wanted, time, line))
        line += len(frame)
    return np.concatenate(parts)


def _chunks(file: TextIO, head: Head) -> Iterator[str]:
    """Whole lines. A crash can leave half a line, or zero bytes, at the end."""
    rest = ""
    while text := file.read(_CHUNK):
        whole, newline, rest = (rest + text.replace("\0", "")).rpartition("\n")
        if len(rest) > MAX_LINE:
            raise UserError(f"a line is over {MAX_LINE} characters long")
        yield whole + newline
    cells = head.dialect.split(rest)
    if len(cells) >= head.usual_cells and rest.count('"') % 2 == 0 and not rest.endswith(tuple("-+eE")):
        yield rest


def _parse(text: str, head: Head, wanted: Sequence[int], line: int) -> pd.DataFrame:
    separator = head.dialect.separator
    if separator == SPACED_COMMA:
        text, separator = text.replace(SPACED_COMMA, "\t"), "\t"
    header = separator.join(map(str, range(head.width)))
    try:
        return pd.read_csv(
            io.BytesIO(f"{header}\n{text}".encode()),
            sep=r"\s+" if separator == WHITESPACE else separator,
            decimal=head.dialect.decimal,
            usecols=wanted,
            index_col=False,
            na_values=MISSING,
            skipinitialspace=True,
            skip_blank_lines=False,
            low_memory=False,
        )
    except pd.errors.ParserError:
        raise UserError(f"a quotation mark is not closed, on line {line} or later") from None


def _numbers(
    frame: pd.DataFrame, head: Head, wanted: Sequence[int], time: int | None, line: int
) -> np.ndarray:
    values = np.empty((len(frame), len(wanted)))
    unreadable = np.zeros(values.shape, bool)
    for place, column in enumerate(wanted):
        cells = frame[str(column)]
        if cells.dtype.kind in "fiu":
            values[:, place] = cells
            continue
        cells = cells.astype("string").fillna("").str.strip()
        clock = column == time and not head.numbers(column)
        values[:, place] = _clock_seconds(cells) if clock else _floats(cells, head.dialect.decimal)
        unreadable[:, place] = np.isnan(values[:, place]) & ~cells.isin(MISSING).to_numpy()
    keep = np.isfinite(values).sum(axis=1) > 0
    for row, place in np.argwhere(unreadable & keep[:, None])[:1]:
        cell = str(frame[str(wanted[place])].iloc[row])[:40]
        due = "a time with seconds" if wanted[place] == time else "a number"
        raise UserError(f"line {line + row}, column {wanted[place] + 1}, has {cell!r} where {due} is due")
    return values[keep]


def _floats(cells: pd.Series, decimal: str) -> np.ndarray:
    if decimal == ",":  # a point would then group thousands, or be a slip: refuse it either way
        cells = cells.str.replace(".", "?").str.replace(",", ".")
    return pd.to_numeric(cells, errors="coerce").to_numpy(np.float64, na_value=np.nan)


def _clock_seconds(cells: pd.Series) -> np.ndarray:
    """Seconds into the hour. Only differences matter, so the date's many spellings need not be understood."""
    matches = map(CLOCK.search, cells.tolist())
    return np.array([60 * int(m[1]) + float(m[2].replace(",", ".")) if m else np.nan for m in matches])
