"""A preallocated ring buffer in which any stretch is contiguous."""

import numpy as np
from numpy.typing import DTypeLike


class Ring:
    """The last `capacity` samples of some channels. Each is stored twice, so that a read is a view."""

    def __init__(self, channels: int, capacity: int, dtype: DTypeLike = np.float32) -> None:
        self._data = np.zeros((channels, 2 * capacity), dtype)
        self.capacity = capacity
        self.written = 0

    def write(self, samples: np.ndarray) -> None:
        """Append (channels, n) samples."""
        size, kept = self.capacity, samples[:, -self.capacity :]
        self.written += samples.shape[1]
        start = (self.written - kept.shape[1]) % size
        stop = start + kept.shape[1]
        self._data[:, start:stop] = kept
        self._data[:, start + size : stop + size] = kept[:, : size - start]
        if stop > size:
            self._data[:, : stop - size] = kept[:, size - start :]

    def ending(self, end: int, n: int) -> np.ndarray:
        """A view of the `n` samples before sample `end`, good until the next write. Zeros come first."""
        start = (end - n) % self.capacity
        return self._data[:, start : start + n]
