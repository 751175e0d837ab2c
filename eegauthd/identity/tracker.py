"""Notices that the wearer has changed without a break, by matching new blocks of signal with earlier ones.

A restless stretch is unlike the wearing's mean, but some block of it is like some earlier block. None of a
stranger's is.
"""

from bisect import bisect_right
from collections import deque
from collections.abc import Iterable
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from eegauthd.encoders.rules import TrackerTest
from eegauthd.identity.evidence import Second, mean_of
from eegauthd.identity.model import Model
from eegauthd.identity.scoring import NOTHING_SHARED, fewest_shared, nearness


class _Block(NamedTuple):
    end: int  # in usable seconds
    features: int  # how many it has
    ends: list[int]  # of the earlier blocks that it was compared with
    best: list[float]  # its nearness to the nearest of those, up to each


class _References:
    """Earlier blocks, each of which is whitened once. `ends` has their times, oldest first."""

    def __init__(self, model: Model) -> None:
        self._whitening, self._rules = model.whitening, model.rules.wearing.tracker
        self._least_shared = model.rules.recognition.least_shared
        self._means, self._whitened = np.zeros(
            (2, self._rules.references + 1, model.features.size), np.float32
        )
        self._gaps: dict[int, bytes] = {}  # each one's row, oldest first, and which features it lacks
        self._free = 0
        self.ends: list[int] = []

    def add(self, mean: np.ndarray, end: int, earlier: int) -> tuple[int, list[float]]:
        """Keep a block. Give the number of its features, and its nearness to each of the `earlier` oldest."""
        missing, row, rows = np.isnan(mean), self._free, list(self._gaps)[:earlier]
        self._means[row], self._whitened[row] = mean, self._whitening(mean[None])
        self._gaps[row], count = missing.tobytes(), len(mean) - int(np.count_nonzero(missing))
        differences, shared = self._whitened[rows] - self._whitened[row], np.full(earlier, count)
        # Whitening is linear, so only a block that lacks other features must be whitened again.
        if unlike := [k for k, other in enumerate(rows) if self._gaps[other] != self._gaps[row]]:
            raw = self._means[rows][unlike] - mean
            differences[unlike], shared[unlike] = self._whitening(raw), (raw == raw).sum(axis=1)
        found, counts = nearness(differences, shared, self._rules.softness).tolist(), shared.tolist()
        fewest = fewest_shared(max(counts, default=0), len(mean), self._least_shared)
        self.ends.append(end)
        self._free = len(self.ends) if len(self.ends) <= self._rules.references else self._drop_one()
        return count, [
            n if own >= fewest and n > NOTHING_SHARED else NOTHING_SHARED
            for n, own in zip(found, counts, strict=True)
        ]

    def _drop_one(self) -> int:
        """Drop the block that is most crowded for its age, and give its row. The first always stays."""
        ends, now = self.ends, self.ends[-1] + self._rules.reference_age_s
        room = [(c - a) ** 2 / (now - b) for a, b, c in zip(ends, ends[1:], ends[2:], strict=False)]
        crowded = 1 + room.index(min(room))
        row = list(self._gaps)[crowded]
        del ends[crowded], self._gaps[row]
        return row


class Tracker:
    """`latest` holds the last seconds, for resuming after a break."""

    def __init__(self, model: Model, seed: Iterable[Second]) -> None:
        self._rules, self._block_s = model.rules.wearing.tracker, model.rules.block_s
        self.latest: deque[Second] = deque(maxlen=model.rules.wearing.resume.reference_s)
        self.seconds = 0
        tests = [*self._rules.patient.values(), *self._rules.strict.values()]
        self._blocks: deque[_Block] = deque(
            maxlen=max(test.recent_s for test in tests) // self._rules.stride_s
        )
        self._references = _References(model)
        self._own_ends: list[int] = []
        self._own: list[float] = []  # how near the blocks with those ends came to earlier ones
        for second in seed:
            self.add(second)

    def add(self, second: Second) -> bool:
        """Take a usable second, and say whether it completes a block."""
        rules = self._rules
        self.latest.append(second)
        self.seconds += 1
        if self.seconds < self._block_s or (self.seconds - self._block_s) % rules.stride_s:
            return False
        mean = mean_of([self.latest[-k].features for k in range(self._block_s, 0, -1)])
        earlier = bisect_right(self._references.ends, self.seconds - self._block_s)
        ends = self._references.ends[:earlier]
        features, found = self._references.add(mean, self.seconds, earlier)
        block = _Block(self.seconds, max(1, features), ends, list(accumulate(found, max)))
        self._blocks.append(block)
        if (own := _best_before(block, self.seconds - rules.own_gap_s)) > NOTHING_SHARED:
            self._own_ends.append(self.seconds)
            self._own.append(own)
            del self._own_ends[: -rules.own_blocks], self._own[: -rules.own_blocks]
        return True

    def trust(self, tests: Iterable[TrackerTest]) -> float | None:
        """1 if all tests find the wearer as alike as usual, 0 or less if one fails, None if too soon."""
        usual = self._rules.usual_score
        margins = [
            (s - test.least) / (usual - test.least) for test in tests if (s := self.score(test)) is not None
        ]
        return min(1.0, *margins) if margins else None

    def score(self, test: TrackerTest) -> float | None:
        rules, cutoff = self._rules, self.seconds - test.recent_s - test.gap_s
        if not (references := bisect_right(self._references.ends, cutoff)):
            return None
        recent = [b for b in self._blocks if b.end - self._block_s >= self.seconds - test.recent_s]
        best = max(_best_before(block, cutoff) for block in recent)
        if best <= NOTHING_SHARED and 2 * references < len(self._references.ends):
            return None  # other electrodes were bad then; a test with later references will tell
        features = max(block.features for block in recent)
        excess = (best - self._usual(cutoff)) / (1 + rules.few_features / features**0.5)
        return excess + rules.few_references / references**0.5

    def _usual(self, cutoff: int) -> float:
        """How near this wearing's blocks have come to earlier ones: their median, drawn towards a prior."""
        rules, own = self._rules, sorted(self._own[: bisect_right(self._own_ends, cutoff)])
        total = own[len(own) // 2] * len(own) if own else 0.0
        return (total + rules.own_prior * rules.own_prior_blocks) / (len(own) + rules.own_prior_blocks)


def _best_before(block: _Block, cutoff: int) -> float:
    count = bisect_right(block.ends, cutoff)
    return block.best[count - 1] if count else NOTHING_SHARED
