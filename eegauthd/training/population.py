"""The people of one headset, as material for training `any`."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import torch

from eegauthd.config import Decision
from eegauthd.encoders.universal import Comparers, Stretch, UniversalFeatures
from eegauthd.errors import UserError
from eegauthd.identity.model import Embedder
from eegauthd.identity.offline import seconds_of, trace
from eegauthd.identity.pairwise import PairwiseScorer
from eegauthd.training.corpus import Corpus
from eegauthd.training.trials import Take

_SHORTEST_TAKE_S = 30
_CHANNEL_COUNTS = (1, 2, 3, 4, 4, 4)  # drawn from, so that the comparers learn what few channels are worth


class Population:
    """One corpus as evidence, and random pairs of stretches from it."""

    def __init__(self, corpus: Corpus) -> None:
        montage, hop = corpus.montage, Decision().hop
        self.device, self.channels = montage.device, len(montage.sites)
        features = UniversalFeatures(self.channels, montage.rate)
        embedder = Embedder(montage, montage, features.signal, features, spectral=True)
        self._pairs = features.pairs
        self._scorer = self.scorer(Comparers())
        takes = (
            Take(e.person, e.session, seconds_of(self._scorer, trace(embedder, corpus.samples(e), hop), hop))
            for e in corpus.entries
        )
        self.takes = [take for take in takes if len(take.seconds) >= _SHORTEST_TAKE_S]
        names, self._people = np.unique([take.person for take in self.takes], return_inverse=True)
        if len(names) < 2:
            raise UserError(f"{montage} has fewer than two people with {_SHORTEST_TAKE_S} s of usable signal")
        self._lengths = np.array([len(take.seconds) for take in self.takes])
        self._starts = self._lengths.cumsum() - self._lengths
        everything = np.concatenate([take.seconds for take in self.takes])
        self._sums = np.r_[everything[:1] * 0, everything].cumsum(axis=0, dtype=np.float64)

    def scorer(self, comparers: Comparers) -> PairwiseScorer:
        return PairwiseScorer(comparers, self.channels, self._pairs)

    def draw(
        self, random: np.random.Generator, same: np.ndarray, one_wearing: bool
    ) -> list[tuple[Stretch, ...]]:
        """A reference and a probe for each of `same`, which says if they are of one person."""
        count = len(same)
        first = random.integers(len(self.takes), size=count)
        own = self._people[first, None] == self._people
        others = np.where(same[:, None], own, ~own) * (1 + random.random(own.shape))
        others[np.arange(count), first] *= 0.1  # a person's only recording stands in for a second one
        second = others.argmax(axis=1)
        probe = random.integers(4, 17 if one_wearing else 31, count)
        longest = self._lengths[first] - (probe + 1 if one_wearing else 0)
        reference = np.minimum(random.integers(8, 61, count), longest)
        start = self._starts[first] + random.integers(longest - reference + 1)
        later = self._starts[second] + random.integers(self._lengths[second] - probe + 1)
        if one_wearing:
            later = np.where(same, start + reference + 1, later)
        return [self._stretches(start, reference), self._stretches(later, probe)]

    def _stretches(self, starts: np.ndarray, lengths: np.ndarray) -> tuple[Stretch, ...]:
        means = (self._sums[starts + lengths] - self._sums[starts]) / lengths[:, None]
        return self._scorer.stretches(means.astype(np.float32))

    def thin(
        self, random: np.random.Generator, sides: list[tuple[Stretch, ...]]
    ) -> list[tuple[Stretch, ...]]:
        """The same stretches, each row on a few neighbouring channels."""
        rows = len(sides[0][0][0])
        position = (np.arange(self.channels) + random.integers(self.channels, size=(rows, 1))) % self.channels
        kept = position < random.choice(_CHANNEL_COUNTS, (rows, 1))
        thinned: list[list[Any]] = [[], []]
        for kind, wanted in enumerate([kept, kept[:, self._pairs[0]] & kept[:, self._pairs[1]]]):
            units = np.argsort(~wanted, axis=1, kind="stable")[:, : wanted.sum(axis=1).max()]
            at = (np.arange(rows)[:, None], units)
            for side, result in zip(sides, thinned, strict=True):
                mean, variance, sound = side[kind]
                result.append(tuple(map(torch.from_numpy, (mean[at], variance[at], sound[at] * wanted[at]))))
        return [tuple(side) for side in thinned]

    def views(self) -> Iterator[list[Take]]:
        """The takes on all channels, on two and on one."""
        for count in sorted({self.channels, min(2, self.channels), 1}):
            good = np.arange(self.channels) < count
            kept = (self._scorer.restrict(take.seconds, good) for take in self.takes)
            yield [replace(take, seconds=s[s.any(axis=1)]) for take, s in zip(self.takes, kept, strict=True)]
