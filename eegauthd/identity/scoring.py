"""How stretches of signal are compared.

A scorer turns each window's embedding into *evidence*, a vector that is made to be averaged: the mean of the
evidence of some windows is all that is ever kept of them, be they a second, a probe or an enrolment.
"""

from typing import Protocol

import numpy as np


class Matcher(Protocol):
    """Scores probes against a fixed list of templates. Higher is more alike."""

    def scores(self, probes: np.ndarray) -> np.ndarray:
        """(probes, evidence) to (probes, templates)."""

    def best(self, probe: np.ndarray) -> tuple[int, float]:
        """The likest template and its score."""


class Scorer(Protocol):
    def evidence(self, embedding: np.ndarray, good: np.ndarray) -> np.ndarray:
        """Of one window, of which only the `good` channels count."""

    def combine(self, sittings: np.ndarray) -> np.ndarray:
        """One template from a person's enrolments, (sittings, evidence). Each counts the same."""

    def matcher(self, templates: np.ndarray) -> Matcher:
        """For naming a wearer. `templates` is (people, evidence)."""

    def likeness(self, pairs: np.ndarray) -> np.ndarray:
        """For following a wearer: how alike two stretches of one wearing are, from (rows, 2, evidence)."""


def unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.sqrt(np.vecdot(vectors, vectors) + 1e-20)[..., None]
