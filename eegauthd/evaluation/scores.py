"""How alike each probe is to each enrolled person, and the figures that follow from that."""

import csv
import io
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from eegauthd.evaluation.metrics import Ranking, Roc, bootstrap
from eegauthd.text import printable


class Probe(NamedTuple):
    person: str
    path: str
    start_s: float


@dataclass(frozen=True)
class Scores:
    """`values` and `compared` are (probes, people). Higher is more alike; NaN could not be scored."""

    people: Sequence[str]
    probes: Sequence[Probe]
    values: np.ndarray
    compared: np.ndarray

    @classmethod
    def of_trials(cls, trials: Sequence[tuple[str, Probe, float]]) -> Self:
        """From (enrolled person, probe, score), for protocols that do not compare every pair."""
        people = sorted({name for enrolled, probe, _ in trials for name in (enrolled, probe.person)})
        columns = {person: column for column, person in enumerate(people)}
        rows = {probe: row for row, probe in enumerate(dict.fromkeys(probe for _, probe, _ in trials))}
        values = np.full((len(rows), len(people)), np.nan)
        compared = np.zeros(values.shape, bool)
        for enrolled, probe, score in trials:
            cell = rows[probe], columns[enrolled]
            values[cell], compared[cell] = score, True
        return cls(people, list(rows), values, compared)

    @classmethod
    def of_all_pairs(cls, people: Sequence[str], probes: Sequence[Probe], values: np.ndarray) -> Self:
        return cls(people, probes, values, np.ones(values.shape, bool))

    @cached_property
    def owners(self) -> np.ndarray:
        """The column of each probe's own person."""
        columns = {person: column for column, person in enumerate(self.people)}
        return np.array([columns[probe.person] for probe in self.probes])

    @cached_property
    def genuine(self) -> np.ndarray:
        return self.owners[:, None] == np.arange(len(self.people))

    @cached_property
    def ranks(self) -> np.ndarray:
        """Where each probe's own person comes, from 1. A tie loses, and an unscored probe has no rank."""
        own = self.values[self.genuine]
        return np.where(np.isnan(own), np.inf, (self.values >= own[:, None]).sum(axis=1))

    def roc(self) -> Roc:
        return self._ranking.roc()

    def eer_threshold(self) -> float:
        """The lowest score that is accepted at the EER."""
        curve = self.roc()
        return float(np.r_[self._ranking.levels, np.inf][np.maximum(curve.fmr, curve.fnmr).argmin()])

    def verification(self) -> dict[str, object]:
        """Error rates at one threshold for everybody, each with an interval from resampling people.

        An impostor's trial counts as often as both its people were drawn.
        """
        rows, enrolled = np.nonzero(self.compared)
        pairs = self.owners[rows] * len(self.people) + enrolled

        def resampled(counts: np.ndarray) -> list[float]:
            weights = np.outer(counts, counts).astype(float)
            np.fill_diagonal(weights, counts)
            return list(_rates(self._ranking.roc(weights.ravel()[pairs])).values())

        figures: dict[str, object] = {}
        rates, intervals = _rates(self.roc()), bootstrap(len(self.people), resampled)
        for (name, value), interval in zip(rates.items(), intervals, strict=True):
            figures |= {name: value, f"{name}_interval": interval.tolist()}
        return figures | {
            "genuine_trials": int((self.compared & self.genuine).sum()),
            "impostor_trials": int((self.compared & ~self.genuine).sum()),
            "unscored": float(np.isnan(self.values[self.compared]).mean()),
        }

    def csv(self) -> str:
        text = io.StringIO()
        writer = csv.writer(text, lineterminator="\n")
        writer.writerow(["enrolled", "person", "path", "start_s", "score"])
        names = [_inert(person) for person in self.people]
        for probe, values, compared in zip(self.probes, self.values.tolist(), self.compared, strict=True):
            where = _inert(probe.person), _inert(probe.path), f"{probe.start_s:.10g}"
            for column in np.flatnonzero(compared):
                writer.writerow([names[column], *where, "" if np.isnan(values[column]) else values[column]])
        return text.getvalue()

    @cached_property
    def _ranking(self) -> Ranking:
        return Ranking(self.values[self.compared], self.genuine[self.compared])


def _rates(curve: Roc) -> dict[str, float]:
    strict, stricter = curve.fnmr_at(0.01), curve.fnmr_at(0.001)
    return {
        "eer": curve.eer,
        "fnmr_at_1pct_fmr": strict,
        "fnmr_at_0.1pct_fmr": stricter,
        "tar_at_1pct_far": 1 - strict,
        "tar_at_0.1pct_far": 1 - stricter,
        "auc": curve.auc,
    }


def _inert(cell: str) -> str:
    """A cell that no spreadsheet runs as a formula, and no terminal acts on."""
    return printable(f"'{cell}" if cell.lstrip().startswith(("=", "+", "-", "@")) else cell)
