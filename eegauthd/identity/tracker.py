"""Notices that the wearer has changed, by comparing the newest signal with the wearing's own past."""

from typing import NamedTuple

import numpy as np

from eegauthd.encoders.bundle import Calibration
from eegauthd.identity.scoring import Scorer


class Test(NamedTuple):
    """Compares the last `recent` seconds with the `reference` seconds that end `gap` seconds before them.

    Without a gap, the reference is the start of the wearing.
    """

    recent: int
    gap: int | None
    reference: int


# Signal joins a reference only once it has left the `recent` part, so the longer tests still see the old
# wearer when the shorter ones have been fooled. The last two are for changes too slow to make a step.
SUDDEN = (Test(4, 1, 40), Test(8, 1, 40), Test(16, 1, 40))
GRADUAL = (Test(16, 60, 40), Test(30, None, 60))
TESTS = (*SUDDEN, *GRADUAL)
SHORTEST_REFERENCE = 4
_MEMORY = max(test.recent + (test.gap or 0) + test.reference for test in TESTS) + 1


class History:
    """Running sums of a wearing's seconds: enough to give the mean of any stretch that a test needs."""

    def __init__(self) -> None:
        self.seconds = 0
        self._sums = np.zeros((0, 0))
        self._start = np.zeros(0)

    def add(self, second: np.ndarray) -> None:
        if not self.seconds:
            self._sums = np.zeros((_MEMORY, len(second)))
        self._sums[(self.seconds + 1) % _MEMORY] = self.total + second
        self.seconds += 1
        if self.seconds == TESTS[-1].reference:
            self._start = self.total / self.seconds

    @property
    def total(self) -> np.ndarray:
        return self._sums[self.seconds % _MEMORY]

    def stretches(self) -> tuple[list[int], np.ndarray]:
        """The tests that have enough signal, and their references and recent parts: (2, tests, evidence)."""
        ready, means = [], []
        for index, (recent, gap, reference) in enumerate(TESTS):
            cut = self.seconds - recent
            end = cut - (reference if gap is None else gap)
            if end >= max(SHORTEST_REFERENCE, recent // 2):
                ready.append(index)
                earlier = self._start if gap is None else self._mean(max(0, end - reference), end)
                means.append((earlier, self._mean(cut, self.seconds)))
        return ready, np.array(means, np.float32).swapaxes(0, 1) if ready else np.zeros(0)

    def _mean(self, first: int, end: int) -> np.ndarray:
        return (self._sums[end % _MEMORY] - self._sums[first % _MEMORY]) / (end - first)


class Tracker:
    def __init__(self, scorer: Scorer, calibration: Calibration) -> None:
        self.history = History()
        self._scorer = scorer
        self._lock, self._usual = np.array(calibration.lock), np.array(calibration.usual)

    def add(self, second: np.ndarray) -> float:
        """Trust: 1 when every test finds the wearer as alike as usual, 0 or less when one finds another."""
        self.history.add(second)
        ready, stretches = self.history.stretches()
        if not ready:
            return 1.0
        margins = (self._scorer.likeness(*stretches) - self._lock[ready]) / (self._usual - self._lock)[ready]
        return float(np.nan_to_num(margins.min(), nan=0.0).clip(max=1))
