"""Reads the tables that the OpenBCI GUI, BrainFlow, muselsl, Mind Monitor and spreadsheets save."""

import csv
import io
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, TextIO

import numpy as np

from eegauthd.errors import UserError
from eegauthd.recordings.channels import are_named, is_electrode, numbered, scales
from eegauthd.recordings.columns import MIND_MONITOR, TABLE, Columns, recognise
from eegauthd.recordings.recording import Recording, blocks_of
from eegauthd.recordings.table import read_columns, read_head
from eegauthd.recordings.timing import measure_rate, nominal_rate, with_gaps

MAX_BYTES = 8 << 30


def read(path: Path, *, rate: float | None = None) -> Recording:
    """`rate` is for a file that neither states one nor has timestamps."""
    with _open(path) as file:
        head = read_head(file)
        columns = recognise(head)
        counter = [] if columns.counter is None else [columns.counter]
        rate = columns.rate or rate
        time = None if rate else columns.time
        if not rate and time is None:
            raise UserError(
                "it has no timestamps and states no rate; add a first line such as # Sample rate = 250"
            )
        values = read_columns(file, head, [*columns.eeg, *counter], time)
    count = len(columns.eeg)
    if columns.format == MIND_MONITOR:
        values = values[~np.isnan(values[:, :count]).all(axis=1)]  # blinks and other events have rows
    if not len(values):
        raise UserError("it holds no samples")
    samples, labels = _eeg(values[:, :count], columns)
    rate = rate or _rate(values[:, -1], columns)
    if columns.board and counter:
        samples = with_gaps(samples, columns.board.counter.lost_before(values[:, count]))
    return Recording(
        path=path,
        format=columns.format,
        channels=labels,
        rate=rate,
        samples=len(samples),
        blocks=blocks_of(samples),
        labelled=are_named(labels),
        device=columns.board.family if columns.board and rate == columns.board.rates[0] else None,
    )


@contextmanager
def _open(path: Path) -> Iterator[TextIO]:
    """The file's text, or that of the one table in it if it is a zip."""
    try:
        with _member(path) if zipfile.is_zipfile(path) else _sized(path) as raw:
            yield io.TextIOWrapper(raw, encoding="utf-8-sig", errors="replace")
    except (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, RuntimeError) as error:
        raise UserError(f"the zip cannot be unpacked: {error}") from None
    except csv.Error as error:
        raise UserError(f"it is not a valid table: {error}") from None


def _sized(path: Path) -> IO[bytes]:
    if path.suffix.lower() == ".zip":
        raise UserError("the zip is damaged or cut short")
    _check_size(path.stat().st_size)
    return path.open("rb")


def _member(path: Path) -> IO[bytes]:
    with zipfile.ZipFile(path) as archive:
        tables = [
            item
            for item in archive.infolist()
            if re.search(r"(^|/)[^./][^/]*\.(csv|tsv|txt)$", item.filename, re.I)
        ]
        if len(tables) != 1:
            raise UserError(f"a zip must hold one .csv or .txt file, and this one has {len(tables)}")
        _check_size(tables[0].file_size)
        return archive.open(tables[0])


def _check_size(size: int) -> None:
    if size > MAX_BYTES:
        raise UserError(f"a text recording may have up to {MAX_BYTES >> 30} GiB")


def _eeg(values: np.ndarray, columns: Columns) -> tuple[np.ndarray, tuple[str, ...]]:
    """Microvolts and their labels. Where no label vouches for a column, its values must look like a signal."""
    if columns.units:
        values *= scales(columns.units)
    if columns.format != TABLE:
        return values, columns.labels
    keep = [
        place
        for place, label in enumerate(columns.labels)
        if (columns.units and is_electrode(label)) or _is_signal(values[:, place])
    ]
    if not keep:
        raise UserError("its columns hold only counters and markers, and no EEG")
    labels = tuple(columns.labels[place] for place in keep) if columns.units else numbered(len(keep))
    return values[:, keep], labels


def _is_signal(values: np.ndarray) -> bool:
    """False for a counter, a second clock, or a marker's few small whole numbers."""
    values = values[np.isfinite(values)]
    if len(values) < 20:
        return len(values) > 0
    if np.mean(np.diff(values) > 0) > 0.98:
        return False
    whole = np.array_equal(values, values.round()) and np.abs(values).max() < 65536
    return not (whole and np.mean(np.diff(values) == 0) > 0.45 and np.mean(np.diff(values) < 0) < 0.1)


def _rate(times: np.ndarray, columns: Columns) -> float:
    board_rates = columns.board.rates if columns.board else ()
    tick = columns.tick or _guess_tick(times)
    measured = measure_rate(times * tick)
    brief = columns.counter is not None and len(times) < 4 * max(board_rates, default=0)
    if measured is None or brief:  # a dongle's bursts say little about so short a file
        if columns.counter is None or not board_rates:
            raise UserError(
                "its timestamps do not advance, so its rate is unknown; were they rounded on saving?"
            )
        return float(board_rates[0])
    return nominal_rate(measured, board_rates)


def _guess_tick(times: np.ndarray) -> float:
    """Times from the start are in seconds, unless only milliseconds give a rate that EEG can have."""
    step = np.nanmedian(np.diff(times)) if len(times) > 1 else 0
    if step == 1:
        raise UserError(
            "its time column counts 1, 2, 3, which may be samples, seconds or milliseconds;"
            " add a first line such as # Sample rate = 250"
        )
    return 1e-3 if 0.2 < step <= 20 and abs(step - 1) > 0.02 else 1.0
