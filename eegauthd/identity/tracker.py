"""Notices that the wearer has changed, by comparing the newest signal with the wearing's own past."""

import math
from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np

from eegauthd.encoders.bundle import Calibration
from eegauthd.identity.scoring import Scorer


class Test(NamedTuple):
    """Compares the last `recent` seconds with a reference that ends `gap` seconds or more before them.

    It waits for a reference of `shortest` seconds, and takes `longest` at most. Calibration lets it make
    so many false `locks` an hour. The tests mostly fire together, so the total is well below their sum.
    """

    reference: Literal["opening", "latest", "all", "start"]
    recent: int
    gap: int
    shortest: int
    longest: float
    locks: float
    last_resort: bool = False  # no other test would see its kind of change

    def span(self, seconds: int) -> tuple[int, int] | None:
        """The reference's first second and its end, so many seconds into a wearing; None if not due."""
        end = seconds - self.recent - self.gap
        if end < self.shortest or (self.reference == "opening" and end > self.longest):
            return None
        return (0, self.shortest) if self.reference == "start" else (int(max(0, end - self.longest)), end)


# Signal joins a reference only once it has left the `recent` part, so the longer tests still see the old
# wearer when the shorter ones have been fooled. A short reference is a rough one, so the opening of a wearing
# has tests, and thresholds, of its own.
SUDDEN = (
    Test("opening", 8, 1, 3, 14, locks=0.015),
    Test("opening", 20, 1, 6, 14, locks=0.02, last_resort=True),
    Test("latest", 4, 1, 15, 40, locks=0.1),
    Test("latest", 10, 1, 15, 40, locks=0.03),
    Test("latest", 24, 1, 15, 40, locks=0.6),
)
# For changes too slow to make a step.
GRADUAL = (
    Test("all", 24, 24, 30, math.inf, locks=0.1, last_resort=True),
    Test("all", 30, 60, 30, math.inf, locks=0.12, last_resort=True),
    Test("start", 60, 60, 120, 120, locks=0.1, last_resort=True),
)
TESTS = (*SUDDEN, *GRADUAL)
SEED_S = 4  # of the signal before a vouch, which starts the reference
_START_S = TESTS[-1].shortest
_MEMORY = 91  # seconds: the furthest that a test looks back, but for the wearing's start


class History:
    """Running sums of a wearing's seconds: enough to give the mean of any stretch that a test needs."""

    def __init__(self) -> None:
        self.seconds = 0
        self._sums: dict[int, np.ndarray] = {}

    def add(self, second: np.ndarray) -> None:
        if not self.seconds:
            self._sums[0] = np.zeros(len(second))
        self._sums[self.seconds + 1] = self._sums[self.seconds] + second
        self.seconds += 1
        if (old := self.seconds - _MEMORY) > 0 and old != _START_S:
            del self._sums[old]

    def means(self, spans: Sequence[tuple[int, int]]) -> np.ndarray:
        """(spans, evidence), for each first second and end."""
        totals = np.empty((len(spans), len(self._sums[0])), np.float32)
        for total, (first, end) in zip(totals, spans, strict=True):
            np.subtract(self._sums[end], self._sums[first], out=total)
        return totals / np.array([end - first for first, end in spans], np.float32)[:, None]

    def stretches(self) -> tuple[list[int], np.ndarray]:
        """The tests that are due, and their references and recent parts: (tests, 2, evidence)."""
        now = self.seconds
        due = {index: span for index, test in enumerate(TESTS) if (span := test.span(now))}
        spans = [span for k, reference in due.items() for span in (reference, (now - TESTS[k].recent, now))]
        return list(due), self.means(spans).reshape(-1, 2, len(self._sums[0]))


class Tracker:
    def __init__(self, scorer: Scorer, calibration: Calibration) -> None:
        self.history = History()
        self._scorer = scorer
        self._lock, self._usual = calibration.lock, calibration.usual

    def add(self, second: np.ndarray) -> float:
        """Trust: 1 when every test finds the wearer as alike as usual, 0 or less when one finds another."""
        self.history.add(second)
        ready, stretches = self.history.stretches()
        if not ready:
            return 1.0
        likeness = zip(ready, self._scorer.likeness(stretches).tolist(), strict=True)
        margins = [(alike - self._lock[k]) / (self._usual[k] - self._lock[k]) for k, alike in likeness]
        return 0.0 if any(map(math.isnan, margins)) else min(1.0, *margins)
