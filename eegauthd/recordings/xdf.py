"""Reads the EEG stream of an XDF file, as LabRecorder saves it."""

import io
import logging
import math
import struct
from pathlib import Path
from typing import Any

import numpy as np
import pyxdf

from eegauthd.errors import UserError
from eegauthd.recordings.channels import are_named, eeg_columns, is_auxiliary, numbered, scales
from eegauthd.recordings.recording import Recording, blocks_of
from eegauthd.recordings.timing import measure_rate, nominal_rate

RATE_TOLERANCE = 0.15
MAX_CHANNELS = 1024
_CHECKED_SECONDS = 5  # a shorter stream's timestamps say too little

logging.getLogger("pyxdf").setLevel(logging.CRITICAL)  # it logs a traceback for a file that is cut short


def read(path: Path, rate: float | None = None, unit: float | None = None) -> Recording:
    stream = _eeg_stream(_load(path))
    if not rate and not _rate(stream):
        raise UserError("neither its stream's header nor its timestamps give a rate; give --rate")
    if not rate and not _keeps_rate(stream):
        measured = measure_rate(stream["time_stamps"])
        raise UserError(
            f"its stream declares {_rate(stream):g} Hz, but its samples came at {measured:.0f} Hz;"
            " give the right one with --rate"
        )
    count = stream["time_series"].shape[1]
    described = _children(stream["info"], "desc", "channels", "channel")
    if len(described) != count:
        described = [{}] * count
    labels = [
        _text(channel, "label") or number for channel, number in zip(described, numbered(count), strict=True)
    ]
    units = [_text(channel, "unit") for channel in described]
    columns = [c for c in eeg_columns(labels, units) if not is_auxiliary(_text(described[c], "type"))]
    if not columns:
        raise UserError(f"none of its channels has the type EEG: {', '.join(labels)}")
    channels = tuple(labels[column] for column in columns)
    scale = scales(units, unit)[columns]
    blocks = blocks_of(stream["time_series"])
    return Recording(
        path=path,
        format="XDF",
        channels=channels,
        rate=rate or _rate(stream),
        samples=len(stream["time_series"]),
        blocks=lambda: (block.take(columns, axis=1) * scale for block in blocks()),
        labelled=are_named(channels),
    )


def _load(path: Path) -> list[dict[str, Any]]:
    try:
        streams, _ = pyxdf.load_xdf(
            path, select_streams=_numeric_streams(path), synchronize_clocks=False, dejitter_timestamps=False
        )
    except Exception as error:  # pyxdf passes on whatever its parsers raise
        raise UserError(f"the XDF file is damaged: {error!r}") from None
    return streams


def _numeric_streams(path: Path) -> list[int]:
    """The streams worth loading. For the others, pyxdf fills as much memory as a damaged count asks for."""
    numeric = (s for s in _headers(path) if s["channel_format"] != "string")
    wanted = [stream["stream_id"] for stream in numeric if stream["channel_count"] <= MAX_CHANNELS]
    return wanted or [-1]  # an empty list is an error to pyxdf


def _headers(path: Path) -> list[dict[str, Any]]:
    """Unlike `load_xdf`, `resolve_streams` stops at a broken chunk, so it is given what lies before."""
    content = path.read_bytes()
    while True:
        try:
            return list(pyxdf.resolve_streams(io.BytesIO(content)))
        except (struct.error, RuntimeError, TypeError):
            content = content[: len(content) * 9 // 10]


def _eeg_stream(streams: list[dict[str, Any]]) -> dict[str, Any]:
    sampled = [s for s in streams if isinstance(s["time_series"], np.ndarray) and len(s["time_stamps"])]
    found = [s for s in sampled if _text(s["info"], "type").lower() in ("eeg", "exg")]
    if len(found) > 1:  # the OpenBCI GUI's spectra also claim to be EEG at the board's rate
        found = [stream for stream in found if _keeps_rate(stream)] or found
    if len(found) != 1:
        listed = ", ".join(f"{_text(s['info'], 'name')} ({_text(s['info'], 'type')})" for s in sampled)
        raise UserError(f"it must have one EEG stream with samples, but has {listed or 'no samples'}")
    return found[0]


def _rate(stream: dict[str, Any]) -> float:
    declared = float(_text(stream["info"], "nominal_srate"))
    return declared if 0 < declared < math.inf else nominal_rate(measure_rate(stream["time_stamps"]) or 0.0)


def _keeps_rate(stream: dict[str, Any]) -> bool:
    stamps, rate = stream["time_stamps"], _rate(stream)
    measured = measure_rate(stamps) or rate
    return len(stamps) < _CHECKED_SECONDS * measured or abs(measured - rate) <= RATE_TOLERANCE * rate


def _children(element: dict[str, Any], *names: str) -> list[Any]:
    """The elements at a path in pyxdf's form of the header, where each name holds a list."""
    elements = [element]
    for name in names:
        elements = [
            child for parent in elements if isinstance(parent, dict) for child in parent.get(name, [])
        ]
    return elements


def _text(element: dict[str, Any], name: str) -> str:
    return next((child.strip() for child in _children(element, name) if isinstance(child, str)), "")
