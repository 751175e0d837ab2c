"""Notices that the wearer has changed, by comparing the newest signal with the wearing's own past."""

from typing import NamedTuple

import numpy as np

from eegauthd.encoders.bundle import Calibration
from eegauthd.identity.scoring import Scorer


class Test(NamedTuple):
    """Compares the last `recent` seconds with a reference that ends `gap` seconds before them.

    It runs while the wearing gives it a reference of `shortest` seconds or more, and takes up to `longest`.
    An `opening` test ends once the wearing has outgrown that.
    """

    recent: int
    gap: int
    shortest: int
    longest: int
    opening: bool = False


# Signal joins a reference only once it has left the `recent` part, so the longer tests still see the old
# wearer when the shorter ones have been fooled. A short reference is a rough one, so the opening of a wearing
# has tests, and thresholds, of its own.
SUDDEN = (
    Test(8, 1, 3, 14, opening=True),
    Test(20, 1, 3, 14, opening=True),
    *(Test(recent, 1, 15, 40) for recent in (4, 8, 16, 24)),
)
# For changes too slow to make a step. The last one's reference stays at the start of the wearing.
GRADUAL = (Test(20, 60, 15, 40), Test(40, 60, 60, 60))
TESTS = (*SUDDEN, *GRADUAL)
SEED_S = 4  # of the signal before a vouch, which starts the reference
_ANCHOR = TESTS[-1]
_MEMORY = max(test.recent + test.gap + test.longest for test in TESTS) + 1


class History:
    """Running sums of a wearing's seconds: enough to give the mean of any stretch that a test needs."""

    def __init__(self) -> None:
        self.seconds = 0
        self._sums = np.zeros((_MEMORY, 0))
        self._start = np.zeros(0)

    def add(self, second: np.ndarray) -> None:
        if not self.seconds:
            self._sums = np.zeros((_MEMORY, len(second)))
        self._sums[(self.seconds + 1) % _MEMORY] = self.total + second
        self.seconds += 1
        if self.seconds == _ANCHOR.longest:
            self._start = self.total / self.seconds

    @property
    def total(self) -> np.ndarray:
        return self._sums[self.seconds % _MEMORY]

    def stretches(self) -> tuple[list[int], np.ndarray]:
        """The tests that are due, and their references and recent parts: (2, tests, evidence)."""
        ready, spans = [], []
        for index, (recent, gap, shortest, longest, opening) in enumerate(TESTS):
            end = self.seconds - recent - gap
            if end >= shortest and not (opening and end > longest):
                ready.append(index)
                spans.append([(max(0, end - longest), end), (self.seconds - recent, self.seconds)])
        first, last = np.array(spans, int).reshape(-1, 2, 2).T
        means = (self._sums[last % _MEMORY] - self._sums[first % _MEMORY]).astype(np.float32)
        means /= (last - first)[..., None].astype(np.float32)
        if ready and TESTS[ready[-1]] is _ANCHOR:
            means[0, -1] = self._start
        return ready, means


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
