"""Compares probes with an owner, by two kinds of evidence: near and distinct. See docs/decisions.md."""

from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np

from eegauthd.encoders.rules import RecognitionRules
from eegauthd.encoders.whitening import Whitening
from eegauthd.identity.evidence import evenly, mean_of

NOTHING_SHARED = -9.0
_BATCH_VALUES = 200_000


def nearness(whitened: np.ndarray, count: np.ndarray | int, softness: float) -> np.ndarray:
    """-log mean log(1 + z² / softness), of whitened differences z over `count` features.

    The inner logarithm is a Cauchy distribution's surprise, so no single feature can decide.
    """
    total = np.log1p(whitened * whitened / np.float32(softness)).sum(axis=-1)
    return -np.log(total / np.maximum(count, 1) + 1e-6)


def near(whitening: Whitening, differences: np.ndarray, softness: float, least_shared: float) -> np.ndarray:
    """`nearness` of (rows, features) differences, in which a feature that either side lacks is NaN."""
    count = differences.shape[1] - np.isnan(differences).sum(axis=1)
    enough = count >= fewest_shared(count.max(initial=0), differences.shape[1], least_shared)
    return np.where(enough, nearness(whitening(differences), count, softness), NOTHING_SHARED)


def fewest_shared(most: int, size: int, least_shared: float) -> float:
    """How many of `size` features a comparison needs, where the fullest of its kind has `most`."""
    return max(1, least_shared * most, least_shared**2 * size)


class Cohort:
    """Other people on the same set-up: rows of their `means`, and a whitening that knows how they vary."""

    def __init__(self, whitening: Whitening, means: np.ndarray, people: int, rules: RecognitionRules) -> None:
        self.whitening, self.means, self.people, self.rules = whitening, means, people, rules

    def outlying(self, mean: np.ndarray) -> float:
        """How much further `mean` is from these people than all but a few of them are from the rest."""
        return self._outer_edge - float(self._near(mean - self._sample).mean())

    @cached_property
    def _sample(self) -> np.ndarray:
        return evenly(self.means, self.rules.most_others)

    @cached_property
    def _outer_edge(self) -> float:
        sample = self._sample
        rest = (self._near(mean - np.delete(sample, k, 0)).mean() for k, mean in enumerate(sample))
        return float(np.quantile(list(rest), self.rules.outer_quantile))

    def _near(self, differences: np.ndarray) -> np.ndarray:
        return near(self.whitening, differences, self.rules.softness, 0)


class Comparison(NamedTuple):
    """Of each probe. `near` allows for the number of features. Without a cohort, `score` is the same."""

    near: np.ndarray
    distinct: np.ndarray
    score: np.ndarray
    raw_score: np.ndarray  # without taking off the nearness to other people
    nearest: np.ndarray  # whether the owner is nearer than every rival


class _Space(NamedTuple):
    """The owner and the others, on the features that a probe shares with the owner."""

    shared: np.ndarray
    size: int
    owner: np.ndarray
    others: np.ndarray
    rivals: np.ndarray
    owner_to_others: float
    directions: np.ndarray  # the owner's, then the cohort's
    owner_spread: float


class Reference:
    """An owner, ready to be compared with. `rivals` are the means of people who must not pass for them.

    `allowance` is how much nearer anybody comes for the owner's wider variation than a minute shows.
    """

    def __init__(
        self,
        mean: np.ndarray,
        variation: np.ndarray,
        weight: float,
        cohort: Cohort,
        rivals: np.ndarray | None = None,
        allowance: float = 0.0,
    ) -> None:
        self.mean, self.cohort, self._rules = mean, cohort, cohort.rules
        self._allowance = allowance
        self._rivals = cohort.means[:0] if rivals is None else rivals
        self._axes, self._bend = cohort.whitening.correction(variation, weight)
        centre = mean_of(cohort.means) if len(cohort.means) else mean
        self._centre = np.where(np.isnan(centre), mean, centre)
        self._known = ~np.isnan(mean)
        self._space = lru_cache(maxsize=2)(self._make_space)

    def compare(self, probes: np.ndarray, seconds: np.ndarray | float) -> Comparison:
        """(probes, features) means of so many seconds."""
        result = np.tile(
            np.array([[NOTHING_SHARED], [-1], [NOTHING_SHARED], [NOTHING_SHARED], [0]]), len(probes)
        )
        seconds = np.broadcast_to(seconds, len(probes))
        groups: dict[bytes, list[int]] = {}
        for row, shared in enumerate(self._known & ~np.isnan(probes)):
            groups.setdefault(shared.tobytes(), []).append(row)
        step = max(1, _BATCH_VALUES // (self._rules.most_others * probes.shape[1]))
        for shared, rows in groups.items():
            if shared.count(1) >= max(1, self._rules.least_shared * self._known.sum()):
                for some in (rows[start : start + step] for start in range(0, len(rows), step)):
                    result[:, some] = self._compare(self._space(shared), probes[some], seconds[some])
        return Comparison(result[0], result[1], result[2], result[3], result[4] > 0)

    def _compare(self, space: _Space, probes: np.ndarray, seconds: np.ndarray) -> list[np.ndarray]:
        """Nearness to other people is taken off, as in T-norm and Z-norm (Auckenthaler et al., 2000)."""
        rules, root, people = self._rules, space.size**0.5, self.cohort.people
        whitened = self._whiten(probes, space.shared)
        adapted = self._adapt(whitened)
        own = nearness(adapted - space.owner, space.size, rules.softness)
        rivals = nearness(adapted[:, None] - space.rivals, space.size, rules.softness)
        nearest, own = own > rivals.max(axis=1, initial=NOTHING_SHARED), own - self._allowance
        alone = own - rules.near_few_features / root
        if not people:
            return [alone, np.zeros(len(probes)), alone, alone, nearest]
        to_others = nearness(adapted[:, None] - space.others, space.size, rules.softness).mean(axis=1)
        usual = rules.probe_weight * to_others + (1 - rules.probe_weight) * space.owner_to_others
        usual -= self._allowance
        cosines = self._direction(whitened) @ space.directions.T
        # Some directions resemble everybody's, and their cosines to the cohort spread widely.
        distinct = cosines[:, 0] - rules.spread_weight * (cosines[:, 1:].std(axis=1) + space.owner_spread)
        evidence = (
            (1 + rules.own_weight) * own
            + rules.distinct_weight * people / (people + rules.distinct_half) * distinct
            + rules.short_probe * (seconds**-0.5 - rules.usual_probe_s**-0.5)
        )
        scale = 1 + rules.few_features / root
        return [alone, cosines[:, 0], (evidence - usual) / scale, evidence / scale, nearest]

    def _make_space(self, key: bytes) -> _Space:
        shared, rules = np.frombuffer(key, bool), self._rules
        count, cut = int(shared.sum()), 1 + len(self.cohort.means)
        whitened = self._whiten(np.vstack([self.mean, self.cohort.means, self._rivals]), shared)
        directions = self._direction(whitened[:cut])
        owner, others = self._adapt(whitened[:1]), self._adapt(evenly(whitened[1:cut], rules.most_others))
        to_others = float(nearness(others - owner, count, rules.softness).mean()) if len(others) else 0.0
        spread = float((directions[1:] @ directions[0]).std()) if len(others) else 0.0
        return _Space(
            shared, count, owner, others, self._adapt(whitened[cut:]), to_others, directions, spread
        )

    def _whiten(self, rows: np.ndarray, shared: np.ndarray) -> np.ndarray:
        return self.cohort.whitening((rows - self._centre) * shared)

    def _adapt(self, whitened: np.ndarray) -> np.ndarray:
        """Discounts the ways in which the owner has been seen to vary."""
        return whitened + (whitened @ self._axes.T * self._bend) @ self._axes

    def _direction(self, whitened: np.ndarray) -> np.ndarray:
        squashed = np.arcsinh(whitened / np.float32(self._rules.cosine_softness))
        return squashed / np.sqrt(np.vecdot(squashed, squashed) + 1e-12)[:, None]
