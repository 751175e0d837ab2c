"""Reads chosen columns of a text table, a few megabytes at a time."""

import io
from collections.abc import Iterator, Sequence
from typing import TextIO

import numpy as np
import pandas as pd

from eegauthd.errors import UserError
from eegauthd.recordings.dialect import CLOCK, MISSING, SPACED_COMMA, WHITESPACE
from eegauthd.recordings.preview import MAX_LINE, Preview

_CHUNK = 1 << 22


def read_columns(
    file: TextIO, preview: Preview, columns: Sequence[int], time: int | None
) -> Iterator[np.ndarray]:
    """Chunks of (rows, columns) numbers, and then the `time` column's if there is one. A clock gives seconds.

    An empty cell is NaN. A line without any number in these columns is a note, and is left out.
    """
    for _ in range(preview.first_line):
        file.readline()
    wanted = [*columns] if time is None else [*columns, time]
    line = preview.first_line + 1
    for text in _chunks(file, preview):
        if text.count("\n") * preview.width > 4 * _CHUNK:
            raise UserError(f"from line {line} on, most of its lines lack their {preview.width} cells")
        frame = _parse(preview.dialect.with_tabs(text, preview.usual_cells), preview, wanted, line)
        yield _numbers(frame, preview, wanted, time, line)
        line += len(frame)


def _chunks(file: TextIO, preview: Preview) -> Iterator[str]:
    """Whole lines. A crash can leave half a line, or zero bytes, at the end."""
    rest = ""
    while text := file.read(_CHUNK):
        whole, newline, rest = (rest + text.replace("\0", "")).rpartition("\n")
        if len(rest) > MAX_LINE:
            raise UserError(f"a line is over {MAX_LINE} characters long")
        yield whole + newline
    cells = preview.dialect.split(preview.dialect.with_tabs(rest, preview.usual_cells))
    if len(cells) >= preview.usual_cells and rest.count('"') % 2 == 0 and not rest.endswith(tuple("-+eE")):
        yield rest


def _parse(text: str, preview: Preview, wanted: Sequence[int], line: int) -> pd.DataFrame:
    separator = preview.dialect.separator
    if separator == SPACED_COMMA:
        text, separator = text.replace(SPACED_COMMA, "\t"), "\t"
    header = separator.join(map(str, range(preview.width)))
    try:
        return pd.read_csv(
            io.BytesIO(f"{header}\n{text}".encode()),
            sep=r"\s+" if separator == WHITESPACE else separator,
            decimal=preview.dialect.decimal,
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
    frame: pd.DataFrame, preview: Preview, wanted: Sequence[int], time: int | None, line: int
) -> np.ndarray:
    values = np.empty((len(frame), len(wanted)))
    unreadable = np.zeros(values.shape, bool)
    for place, column in enumerate(wanted):
        cells = frame[str(column)]
        if cells.dtype.kind in "fiu":
            values[:, place] = cells
            continue
        cells = cells.astype("string").fillna("").str.strip()
        clock = column == time and not preview.numbers(column)
        values[:, place] = _clock_seconds(cells) if clock else _floats(cells, preview.dialect.decimal)
        unreadable[:, place] = np.isnan(values[:, place]) & ~cells.isin(MISSING).to_numpy()
    keep = np.isfinite(values).sum(axis=1) > 0
    for row, place in np.argwhere(unreadable & keep[:, None])[:1].tolist():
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
