"""Trains `any` on several headsets. Each headset's thresholds come from weights that never saw it."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from torch import nn

from eegauthd.config import Decision
from eegauthd.encoders.bundle import Bundle, Description, collect
from eegauthd.encoders.universal import (
    ARCH,
    MANY_CHANNELS,
    WINDOW_S,
    Comparer,
    Comparers,
    Stretch,
    UniversalFeatures,
)
from eegauthd.errors import UserError
from eegauthd.identity.model import Embedder
from eegauthd.identity.offline import seconds_of, trace
from eegauthd.identity.pairwise import PairwiseScorer
from eegauthd.training.calibrate import admission_thresholds, calibration
from eegauthd.training.corpus import Corpus
from eegauthd.training.trials import Take, Trials

_STEPS, _BATCH, _LEARNING_RATE = 1200, 128, 5e-3
_SHORTEST_TAKE_S = 30
_CHANNEL_COUNTS = (1, 2, 3, 4, 4, 4)  # drawn from, so that the comparers learn what few channels are worth
_LENIENCE = 1.5  # times the false locks of a model trained for the headset


class Headset:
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


def train_universal(corpora: Sequence[Corpus], notify: Callable[[str], None], seed: int = 0) -> Bundle:
    if len({corpus.montage.device for corpus in corpora}) < 2:
        raise UserError(f"{ARCH} needs manifests from two kinds of headset or more")
    return universal_bundle([Headset(corpus) for corpus in corpora], notify, seed)


def universal_bundle(headsets: Sequence[Headset], notify: Callable[[str], None], seed: int = 0) -> Bundle:
    """Admission takes the strictest of the headsets and channel counts; locks take them all together."""
    admit, pooled = [], Trials()
    for headset in headsets:
        notify(f"setting thresholds on {headset.device}, with weights from the other headsets")
        scorer = headset.scorer(fit_comparers([h for h in headsets if h.device != headset.device], seed))
        for takes in headset.views():
            trials = Trials()
            trials.add_strangers(scorer, takes)
            admit.append(admission_thresholds(trials))
        pooled.add_strangers(scorer, headset.takes)
        pooled.add_wearings(scorer, headset.takes)
    thresholds = calibration(pooled, np.max(admit, axis=0), _LENIENCE)
    seen = {
        h.device: tuple(sorted({t.person for o in headsets if o.device == h.device for t in o.takes}))
        for h in headsets
    }
    description = Description(name=ARCH, arch=ARCH, heads=seen, window=WINDOW_S, calibration=thresholds)
    return Bundle(description, collect(comparers=fit_comparers(headsets, seed)))


def fit_comparers(headsets: Sequence[Headset], seed: int) -> Comparers:
    torch.manual_seed(seed)
    comparers, random = Comparers(), np.random.default_rng(seed)
    _fit(comparers.naming, headsets, random, one_wearing=False)
    _fit(comparers.tracking, headsets, random, one_wearing=True)
    return comparers.requires_grad_(False)


def _fit(
    comparer: Comparer, headsets: Sequence[Headset], random: np.random.Generator, one_wearing: bool
) -> None:
    _whiten(comparer, [h.draw(random, np.ones(1024, bool), one_wearing=False) for h in headsets])
    optimiser = torch.optim.AdamW(comparer.parameters(), weight_decay=0.05)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, _LEARNING_RATE, total_steps=_STEPS)
    # A tracker has to be sure of the wearer's worst moments, so it sees more of them and they weigh more.
    same = np.arange(_BATCH) % (4 if one_wearing else 2) > 0
    loss = nn.BCEWithLogitsLoss(pos_weight=torch.tensor(10.0 if one_wearing else 0.1))
    for _ in range(_STEPS):
        optimiser.zero_grad()
        for headset in headsets:
            odds = comparer(*headset.thin(random, headset.draw(random, same, one_wearing)))
            loss(odds, torch.from_numpy(same).float()).backward()
        optimiser.step()
        schedule.step()
    _standardise(comparer, headsets, random, one_wearing)


@torch.no_grad()
def _standardise(
    comparer: Comparer, headsets: Sequence[Headset], random: np.random.Generator, one_wearing: bool
) -> None:
    """Put the output on a common scale, since thresholds are set with other weights than they are used with.

    Strangers' 90th and 99.8th percentiles become 0 and 1 for naming; a wearer's 1st and 50th for tracking.
    """
    same = np.full(1000, one_wearing)
    draws = [h.thin(random, h.draw(random, same, one_wearing)) for h in headsets for _ in range(24)]
    odds = torch.cat([comparer(*draw) for draw in draws])
    counts = torch.cat([(first[0][2] * second[0][2]).sum(1) for first, second in draws])
    for count in range(1, MANY_CHANNELS + 1):
        own = odds[counts == counts.unique()[(counts.unique() - count).abs().argmin()]]
        zero, one = own.quantile(torch.tensor([0.01, 0.5] if one_wearing else [0.9, 0.998]))
        comparer.get_buffer("zero")[count], comparer.get_buffer("unit")[count] = zero, one - zero


def _whiten(comparer: Comparer, draws: list[list[tuple[Stretch, ...]]]) -> None:
    """Start each unit's comparer in the space where one person's shifts are white."""
    for kind, unit in enumerate(comparer.units):
        shifts = [torch.from_numpy((a[kind][0] - b[kind][0])[a[kind][2] * b[kind][2] > 0]) for a, b in draws]
        covariance = torch.stack([rows.T @ rows / max(1, len(rows)) for rows in shifts]).mean(0)
        scale = (covariance.diagonal() + 1e-6).sqrt()
        values, vectors = torch.linalg.eigh(covariance / scale / scale[:, None])
        unit.get_buffer("whitening").copy_(vectors / (0.8 * values + 0.2).sqrt() @ vectors.T / scale[:, None])
