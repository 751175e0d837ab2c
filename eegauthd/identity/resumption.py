"""Whether the signal after a break continues the wearing before it. docs/decisions.md has the formula."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from eegauthd.encoders.rules import ResumeRules
from eegauthd.identity.evidence import Second, mean_of
from eegauthd.identity.model import Model
from eegauthd.identity.scoring import Reference, near
from eegauthd.identity.setup_fit import fits_cohort


class Resumption:
    """`reseated` says that the break was a step in the seating, which therefore cannot be expected back."""

    def __init__(self, model: Model, before: Sequence[Second], *, reseated: bool) -> None:
        self._model, self._before, self._reseated = model, before, reseated
        self._rules = rules = model.rules.wearing.resume
        self.probe: list[Second] = []
        rows = np.array([second.features for second in before])
        mean = mean_of(rows)
        own = (rows - mean) / np.float32(len(rows) ** 0.5)
        self._alone = Reference(mean, own, rules.owner_weight, model.alone)
        self._variation = own
        # Where a signal is steady, people differ less too, so a match must be closer.
        steadiness = np.median(near(model.whitening, rows - mean, model.rules.recognition.softness, 0))
        least, usual, most = rules.steadiness
        self._least = rules.least + rules.steadiness_weight * (
            float(np.clip(steadiness, least, most)) - usual
        )

    def matches(self, second: Second) -> bool:
        self.probe.append(second)
        return len(self.probe) >= self._rules.fewest_s and second.frame.confirmed and self.margin() > 0

    def margin(self, *, with_cohort: bool = True) -> float:
        rules, count = self._rules, len(self.probe)
        mean = mean_of([second.features for second in self.probe])
        seating = rules.unseated if self._reseated else _seating(self._before, self.probe, rules)
        root = max(1, int((~np.isnan(mean - self._alone.mean)).sum())) ** 0.5
        allowed = (self._model.rules.recognition.near_few_features - rules.few_features) / root
        nearness = self._alone.compare(mean[None], count).near.item() + allowed
        margin = nearness + rules.short_probe / count**0.5 + seating - self._least
        if with_cohort and margin > -rules.cohort_helps and self._among_others:
            score = self._among_others.compare(mean[None], count).score.item()
            margin = max(margin, score + rules.cohort_seating * seating - rules.cohort_least)
        return margin

    @cached_property
    def _among_others(self) -> Reference | None:
        model, mean = self._model, self._alone.mean
        if model.cohort is None or not fits_cohort(model, mean):
            return None
        return Reference(mean, self._variation, self._rules.owner_weight, model.cohort)


def _seating(before: Sequence[Second], after: Sequence[Second], rules: ResumeRules) -> float:
    """Evidence from the hum and the offsets: the log of each one's change over its usual change."""
    (offsets, hum), (later_offsets, later_hum) = (
        np.array([(s.frame.setup.offset, s.frame.setup.hum) for s in own if s.frame.setup]).swapaxes(0, 1)
        for own in (before, after)
    )
    hum, later_hum = np.log(hum + rules.hum_floor_uv), np.log(later_hum + rules.hum_floor_uv)
    change, usual = _changes(hum, later_hum, rules.hum_latest_s, rules.lag_s)
    hum_moved = np.log(change.mean() / (usual.mean() + rules.hum_jitter) + rules.hum_least_change)
    strength = np.clip(hum.mean(), *rules.hum_strength) - rules.hum_strength[0]

    change, usual = np.median(_changes(offsets, later_offsets, rules.offset_latest_s, rules.lag_s), axis=1)
    ratio = (change + rules.offset_floor_uv) / (rules.offset_over_usual * usual + rules.offset_floor_uv)
    offsets_moved = np.clip(np.log(ratio), 0, rules.offset_most_change)
    raw = (np.ptp(offsets[-1]) if offsets.shape[1] > 1 else abs(offsets[-1, 0])) > rules.raw_offset_uv

    credit = rules.hum_credit * strength + rules.offset_credit * raw
    debit = rules.hum_weight * hum_moved + rules.offset_weight * offsets_moved
    return float(min(rules.most_credit, credit - debit))


def _changes(before: np.ndarray, after: np.ndarray, latest: int, lag: int) -> np.ndarray:
    """(2, channels): the change from the `latest` seconds before the break, and the usual one over `lag`."""
    lag = min(lag, len(before) - 1)
    change = np.median(after, axis=0) - np.median(before[-latest:], axis=0)
    return np.array([np.abs(change), np.abs(before[lag:] - before[:-lag]).mean(axis=0)])
