"""A preallocated ring buffer whose newest samples are always contiguous."""

import numpy as np
from numpy.typing import DTypeLike


class Ring:
    """The last `capacity` samples of some channels. Each is stored twice, so a read is a view, never a copy."""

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

    def latest(self, n: int) -> np.ndarray:
        """A view of the newest `n` samples, good until the next write. Zeros precede the first sample."""
        stop = self.written % self.capacity + self.capacity
        return self._data[:, stop - n : stop]
