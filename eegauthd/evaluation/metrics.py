"""Error rates and their intervals. Every rate is a share from 0 to 1."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import betaincinv, gammaincinv

RESAMPLES = 500
TAIL = 0.025  # on each side of an interval
_NEVER = 1e12  # seconds; stands in for infinity, which a quantile cannot take


@dataclass(frozen=True)
class Roc:
    """False matches and false non-matches at each threshold, from the loosest to the strictest."""

    fmr: np.ndarray
    fnmr: np.ndarray

    @property
    def eer(self) -> float:
        return float(np.maximum(self.fmr, self.fnmr).min())

    @property
    def auc(self) -> float:
        """The chance that a genuine trial outscores an impostor's; ties count half."""
        return float(np.trapezoid(np.r_[1, 1 - self.fnmr], -np.r_[1, self.fmr]))

    def fnmr_at(self, fmr: float) -> float:
        allowed = self.fnmr[self.fmr <= fmr]
        return float(allowed.min()) if len(allowed) else np.nan


class Ranking:
    """Trials sorted once, so that the curve of each resample is quick. A NaN score is always rejected."""

    def __init__(self, scores: np.ndarray, genuine: np.ndarray) -> None:
        scored = ~np.isnan(scores)
        self.levels, ranks = np.unique(scores[scored], return_inverse=True)
        self._steps = len(self.levels) + 1
        self._cells = np.where(genuine, self._steps, 0)
        self._cells[scored] += ranks + 1

    def roc(self, weights: np.ndarray | None = None) -> Roc:
        rejected = np.bincount(self._cells, weights, 2 * self._steps).reshape(2, -1).cumsum(axis=1)
        impostor, genuine = rejected[:, -1]
        return Roc(fmr=(impostor - rejected[0]) / impostor, fnmr=rejected[1] / genuine)


def roc(genuine: ArrayLike, impostor: ArrayLike) -> Roc:
    """The curve of one threshold for everybody. Higher scores mean more alike."""
    scores = np.r_[genuine, impostor].astype(float)
    return Ranking(scores, np.arange(len(scores)) < np.size(genuine)).roc()


def bootstrap(people: int, statistic: Callable[[np.ndarray], ArrayLike]) -> np.ndarray:
    """The 95% interval, (..., 2), of `statistic(how often each person was drawn)`.

    A draw for which the statistic is NaN is left out.
    """
    draws = np.random.default_rng(0).multinomial(people, np.full(people, 1 / people), RESAMPLES)
    with np.errstate(invalid="ignore", divide="ignore"):
        values = np.array([statistic(counts) for counts in draws], dtype=float)
    return np.moveaxis(np.nanquantile(values, [TAIL, 1 - TAIL], axis=0), 0, -1)


def share(name: str, hits: ArrayLike, people: Sequence[str] | np.ndarray) -> dict[str, object]:
    """The mean of `hits` as `name`, and `name_interval` from resampling the person behind each.

    Resampling no hits gives none, so the interval is widened to the exact binomial one where that is wider.
    """
    if not len(people):
        return {name: None, f"{name}_interval": None}
    _, who = np.unique(people, return_inverse=True)
    sums, trials = np.bincount(who, np.asarray(hits, dtype=float)), np.bincount(who)
    low, high = bootstrap(len(sums), lambda counts: (counts @ sums) / (counts @ trials))
    yes, no = sums.sum(), trials.sum() - sums.sum()
    low = min(low, betaincinv(yes, no + 1, TAIL)) if yes else 0
    high = max(high, betaincinv(yes + 1, no, 1 - TAIL)) if no else 1
    return {name: float(yes / (yes + no)), f"{name}_interval": [float(low), float(high)]}


def median(name: str, times: Sequence[tuple[str, float]]) -> dict[str, object]:
    """The median of people's times, with an interval from resampling them. An infinite one is None."""
    if not times:
        return {name: None, f"{name}_interval": None}
    people, who = np.unique([person for person, _ in times], return_inverse=True)
    values = np.array([time for _, time in times]).clip(max=_NEVER)
    low, high = bootstrap(len(people), lambda counts: np.median(values.repeat(counts[who])))
    middle = float(np.median(values))
    return {
        name: middle if middle < _NEVER / 100 else None,
        f"{name}_interval": [float(low), float(high)] if high < _NEVER / 100 else None,
    }


def poisson_interval(events: int, exposure: float) -> list[float]:
    """The exact 95% interval (Garwood, 1936) of the rate `events / exposure`."""
    low = gammaincinv(events, TAIL) if events else 0.0
    return [float(low / exposure), float(gammaincinv(events + 1, 1 - TAIL) / exposure)]
