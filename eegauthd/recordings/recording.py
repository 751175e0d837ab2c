"""A recording, whatever its file format."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np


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
    device: str | None = None  # a profile's name, if the file tells

    def read(self) -> np.ndarray:
        return np.concatenate(list(self.blocks()))
