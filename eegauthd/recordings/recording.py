"""A recording, whatever its file format."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

BLOCK_VALUES = 1 << 17  # the most that a block holds, over all channels: 1 MiB


@dataclass(frozen=True, kw_only=True)
class Recording:
    """The EEG channels of one file.

    `blocks` yields (samples, channels) float64 microvolts in pieces of bounded size. A sample that is
    known to be lost is a row of NaN.
    """

    path: Path
    format: str
    channels: tuple[str, ...]
    rate: float
    samples: int
    blocks: Callable[[], Iterator[np.ndarray]]
    labelled: bool = True  # false if the file only numbers its channels
    device: str | None = None  # a profile's name or family, if the file tells
    rails: tuple[float, float] | None = None  # where the file's scale differs from its device's

    def read(self) -> np.ndarray:
        return np.concatenate(list(self.blocks()))


def spans(samples: int, channels: int) -> Iterator[slice]:
    """Consecutive ranges of samples, each of which makes one block."""
    step = max(1, BLOCK_VALUES // channels)
    return (slice(start, min(start + step, samples)) for start in range(0, samples, step))


def blocks_of(samples: np.ndarray) -> Callable[[], Iterator[np.ndarray]]:
    """`Recording.blocks` for samples that are already in memory."""
    return lambda: (np.array(samples[span], np.float64, order="C") for span in spans(*samples.shape))


def keep_channels(recording: Recording, columns: Sequence[int]) -> Recording:
    return replace(
        recording,
        channels=tuple(recording.channels[column] for column in columns),
        blocks=lambda: (block.take(columns, axis=1) for block in recording.blocks()),
    )
