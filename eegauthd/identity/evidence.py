"""Gathers windows into seconds, the unit of every test, so that the hop changes no threshold."""

import numpy as np


class Seconds:
    """Averages the evidence of usable windows, a second's worth at a time."""

    def __init__(self, hop: float) -> None:
        self._hop = hop
        self._windows: list[np.ndarray] = []
        self._collected = 0.0

    def add(self, evidence: np.ndarray) -> np.ndarray | None:
        """Take one window, and give the second that it completes, if it does."""
        self._windows.append(evidence)
        self._collected += self._hop
        if self._collected < 1 - 1e-6:
            return None
        second = np.add.reduce(self._windows) / np.float32(len(self._windows))
        self._windows, self._collected = [], self._collected - 1
        return second
