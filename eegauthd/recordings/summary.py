"""What `inspect` reports about a recording."""

from dataclasses import dataclass
from datetime import timedelta
from typing import Any

import numpy as np

from eegauthd.recordings.recording import Recording


@dataclass(frozen=True)
class Summary:
    recording: Recording
    lost: int
    ranges: list[list[float] | None]  # each channel's lowest and highest value, if it has any

    def as_json(self) -> dict[str, Any]:
        recording = self.recording
        return {
            "format": recording.format,
            "device": recording.device,
            "channels": list(recording.channels),
            "rate": recording.rate,
            "samples": recording.samples,
            "seconds": round(recording.samples / recording.rate, 3),
            "lost": self.lost,
            "ranges": self.ranges,
        }

    def lines(self) -> list[str]:
        recording = self.recording
        length = timedelta(seconds=round(recording.samples / recording.rate))
        width = max(map(len, recording.channels))
        return [
            f"Format    {recording.format}",
            f"Device    {recording.device or 'not stated'}",
            f"Rate      {recording.rate:g} Hz",
            f"Samples   {recording.samples} ({length}), of which {self.lost} lost",
            f"Channels  {len(recording.channels)}" + ("" if recording.labelled else ", with no sites named"),
            *(
                f"  {label:{width}}  " + (f"{span[0]:>10.6g} to {span[1]:>10.6g} uV" if span else "no values")
                for label, span in zip(recording.channels, self.ranges, strict=True)
            ),
        ]


def summarise(recording: Recording) -> Summary:
    lost = 0
    lowest = highest = np.full(len(recording.channels), np.nan)
    for block in recording.blocks():
        finite = np.isfinite(block)
        if not finite.all():
            lost += int((~finite.any(axis=1)).sum())
            block = np.where(finite, block, np.nan)
        lowest = np.fmin(lowest, np.fmin.reduce(block))
        highest = np.fmax(highest, np.fmax.reduce(block))
    ranges = [
        None if np.isnan(low) else [float(f"{low:.8g}"), float(f"{high:.8g}")]
        for low, high in zip(lowest, highest, strict=True)
    ]
    return Summary(recording, lost, ranges)
