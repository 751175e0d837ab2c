"""Reads EDF and BDF a few records at a time, so that memory does not grow with the file."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

import numpy as np

from eegauthd.errors import UserError
from eegauthd.recordings.channels import are_named, is_eeg, microvolts_per
from eegauthd.recordings.edf_header import Header, read_header
from eegauthd.recordings.recording import Recording, spans


def read(path: Path) -> Recording:
    with path.open("rb") as file:
        header = read_header(file)
    chosen = _eeg_signals(header)
    labels = tuple(header.signals[index].label for index in chosen)
    per_record = header.signals[chosen[0]].samples
    records = (path.stat().st_size - header.size) // header.record_size
    return Recording(
        path=path,
        format="BDF" if header.width == 3 else "EDF",
        channels=labels,
        rate=round(per_record / header.duration, 6),
        samples=records * per_record,
        blocks=partial(_blocks, path, header, chosen, records),
        labelled=are_named(labels),
        device=header.device,
    )


def _eeg_signals(header: Header) -> list[int]:
    """The EEG signals that share the commonest rate."""
    found = [index for index, signal in enumerate(header.signals) if is_eeg(signal.label)]
    if not found:
        raise UserError(f"none of its signals is EEG: {', '.join(s.label for s in header.signals)}")
    counts = Counter(header.signals[index].samples for index in found)
    samples = max(counts, key=lambda samples: (counts[samples], samples))
    return [index for index in found if header.signals[index].samples == samples]


def _blocks(path: Path, header: Header, chosen: Sequence[int], records: int) -> Iterator[np.ndarray]:
    signals = [header.signals[index] for index in chosen]
    starts = np.cumsum([0, *(signal.samples for signal in header.signals)])
    places = np.arange(signals[0].samples)[:, None] + starts[list(chosen)]
    scale = np.array([microvolts_per(signal.unit) or 1.0 for signal in signals])
    gain = scale * [signal.gain for signal in signals]
    offset = scale * [signal.offset for signal in signals]
    with path.open("rb") as file:
        file.seek(header.size)
        for span in spans(records, starts[-1]):
            raw = file.read((span.stop - span.start) * header.record_size)
            digital = _integers(raw, header.width).reshape(-1, starts[-1])
            yield digital.take(places, axis=1).reshape(-1, len(signals)) * gain + offset


def _integers(raw: bytes, width: int) -> np.ndarray:
    """Little-endian signed integers of `width` bytes, read as the top of overlapping 32-bit words."""
    padding = 4 - width
    words = np.ndarray(len(raw) // width, "<i4", bytes(padding) + raw, strides=width)
    return words >> 8 * padding
