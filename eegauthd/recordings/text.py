"""Reads the tables that the OpenBCI GUI, BrainFlow, muselsl, Mind Monitor and spreadsheets save."""

from pathlib import Path

import numpy as np

from eegauthd.errors import UserError
from eegauthd.recordings.channels import are_named, is_electrode, numbered, scales
from eegauthd.recordings.clock import STATE_THE_RATE, in_seconds
from eegauthd.recordings.columns import MIND_MONITOR, TABLE, Columns, recognise
from eegauthd.recordings.head import read_head
from eegauthd.recordings.recording import Recording, blocks_of
from eegauthd.recordings.table import read_columns
from eegauthd.recordings.text_file import open_text
from eegauthd.recordings.timing import measure_rate, nominal_rate, with_gaps

_MIND_MONITOR_RAILS = (0.0, 1650.0)
_BRIEF = 4  # seconds; a dongle's bursts hide the rate of a shorter file


def read(path: Path, *, rate: float = 0) -> Recording:
    """`rate` is for a file that states none, in place of its timestamps."""
    with open_text(path) as file:
        head = read_head(file)
        columns = recognise(head)
        rate = columns.rate or rate
        if not rate and columns.time is None:
            raise UserError(f"it has no timestamps and states no rate; if it is EEG, {STATE_THE_RATE}")
        time = None if rate else columns.time
        counter = [] if columns.counter is None else [columns.counter]
        values = read_columns(file, head, [*columns.eeg, *counter], time)
    count = len(columns.eeg)
    if columns.format == MIND_MONITOR:
        values = values[~np.isnan(values[:, :count]).all(axis=1)]  # blinks and other events have rows too
    samples, labels = _eeg(values[:, :count], columns)
    if time is not None:
        rate = _rate(in_seconds(head, time, values[:, -1]), columns)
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
        rails=_MIND_MONITOR_RAILS if columns.format == MIND_MONITOR else None,
    )


def _eeg(values: np.ndarray, columns: Columns) -> tuple[np.ndarray, tuple[str, ...]]:
    """Microvolts and their labels. Where no label vouches for a column, it must look like a signal."""
    if columns.format != TABLE:
        return values, columns.labels
    labels = columns.labels or ("",) * values.shape[1]
    keep = [
        place for place, label in enumerate(labels) if is_electrode(label) or _is_signal(values[:, place])
    ]
    if not keep:
        raise UserError("its columns hold only times, counters and markers, and no EEG")
    if not columns.labels:
        return values[:, keep], numbered(len(keep))
    return (values * scales(columns.units))[:, keep], tuple(labels[place] for place in keep)


def _is_signal(values: np.ndarray) -> bool:
    """False for a counter, a second clock or a marker, none of which falls nearly as often as EEG does."""
    values = values[np.isfinite(values)]
    if len(values) < 50:
        return len(values) > 0
    steps = np.diff(values)
    small_whole = np.array_equal(values, values.round()) and np.abs(values).max() < 65536
    return bool(np.mean(steps > 0) < 0.98 and not (small_whole and np.mean(steps < 0) < 0.1))


def _rate(seconds: np.ndarray, columns: Columns) -> float:
    rates = columns.board.rates if columns.board else ()
    measured = measure_rate(seconds)
    if rates and columns.counter is not None and (measured is None or len(seconds) < _BRIEF * rates[0]):
        return float(rates[0])
    if measured is None:
        raise UserError(
            f"its timestamps stand still, as when a spreadsheet has rounded them; {STATE_THE_RATE}"
        )
    return nominal_rate(measured, rates)
