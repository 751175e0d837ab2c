"""Scoring for a model trained on one headset: cosines of whitened embeddings, normalised by a cohort."""

from collections.abc import Callable
from functools import lru_cache

import numpy as np

from eegauthd.encoders.whitening import Whitener
from eegauthd.identity.scoring import unit

_SHORTEST, _SPREAD_WEIGHT = 0.3, 1.7
_MOSTLY = 0.7  # a channel counts in a comparison if it was good for this share of both stretches


class CohortScorer:
    """Evidence is a whitened embedding of unit length, then a 1 for each good channel.

    Unit length keeps an artefact, which is far from everything, from outweighing the other windows.
    `cohort` is the training people's mean evidence, and `channel_map` the encoder's.
    """

    def __init__(self, whitener: Whitener, channel_map: np.ndarray | None, cohort: np.ndarray) -> None:
        self._axes, self._bend = whitener.axes.numpy(), whitener.bend.numpy()
        self._channel_map, self._size = channel_map, len(self._axes)
        self._cohort = cohort
        self._blinder = lru_cache(maxsize=16)(self._make_blinder)

    def evidence(self, embedding: np.ndarray, good: np.ndarray) -> np.ndarray:
        return np.concatenate([unit(self._blind(embedding, good)), good], dtype=np.float32)

    def combine(self, sittings: np.ndarray) -> np.ndarray:
        vectors = sittings[:, : self._size]
        return np.r_[unit(vectors.mean(axis=0)) * _lengths(vectors).mean(), sittings[0, self._size :]]

    def matcher(self, templates: np.ndarray) -> "CohortMatcher":
        return CohortMatcher(templates, self._cohort)

    def likeness(self, pairs: np.ndarray) -> np.ndarray:
        vectors, good = pairs[..., : self._size], np.greater_equal(pairs[..., self._size :], _MOSTLY)
        if not good.all():
            vectors = vectors.copy()
            for row, view in enumerate(good[:, 0] & good[:, 1]):
                if 2 * view.sum() >= len(view):
                    vectors[row] = self._blind(vectors[row], view)
        scaled = _scaled(vectors, pairs[..., : self._size])
        return np.vecdot(scaled[:, 0], scaled[:, 1])

    def _blind(self, whitened: np.ndarray, good: np.ndarray) -> np.ndarray:
        return whitened if good.all() else self._blinder(good.tobytes())(whitened)

    def _make_blinder(self, good: bytes) -> Callable[[np.ndarray], np.ndarray]:
        """The projection that removes every direction in which the bad channels can move a whitened vector.

        Lengths and angles after it are those of a whitener fitted on the good channels alone. Those
        directions are the rows M of the whitening matrix W = I + A diag(bend) A'. Their Gram matrix is
        I + A[M] diag((1 + bend)^2 - 1) A[M]', which Woodbury's identity inverts at the size of the rank.
        """
        assert self._channel_map is not None
        spoilt = self._channel_map[:, ~np.frombuffer(good, bool)].any(axis=1)
        axes, rows, bend, squeeze = self._axes, self._axes[spoilt], self._bend, (1 + self._bend) ** 2 - 1
        wide = rows.astype(np.float64)
        core = np.linalg.solve(np.eye(len(bend)) + squeeze[:, None] * (wide.T @ wide), np.diag(squeeze))

        def blind(whitened: np.ndarray) -> np.ndarray:
            along = whitened[..., spoilt] + (whitened @ axes * bend) @ rows.T
            along = (along - along @ wide @ core @ wide.T).astype(np.float32)
            result = whitened - (along @ rows * bend) @ axes.T
            result[..., spoilt] -= along
            return result

        return blind


class CohortMatcher:
    """A cosine, less how widely each side's cosines to the cohort spread: some vectors resemble everybody.

    Dividing by that spread (s-norm) ranks as well, but with a small cohort its tail is too unsteady to set
    a threshold on.
    """

    def __init__(self, templates: np.ndarray, cohort: np.ndarray) -> None:
        self._cohort = unit(cohort)
        self._templates, self._penalties = self._prepare(templates)

    def scores(self, probes: np.ndarray) -> np.ndarray:
        probes, penalties = self._prepare(probes)
        return probes @ self._templates.T - self._penalties - penalties[:, None]

    def best(self, probe: np.ndarray) -> tuple[int, float]:
        scores = self.scores(probe[None])[0]
        best = int(scores.argmax())
        return best, float(scores[best])

    def _prepare(self, evidence: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        means = evidence[:, : self._cohort.shape[1]]
        return _scaled(means, means), _SPREAD_WEIGHT * (unit(means) @ self._cohort.T).std(axis=1)


def _lengths(means: np.ndarray) -> np.ndarray:
    """Of means of unit vectors: 1 if the windows all agree, and less the noisier they are."""
    return np.maximum(np.sqrt(np.vecdot(means, means)), _SHORTEST)[..., None]


def _scaled(directions: np.ndarray, means: np.ndarray) -> np.ndarray:
    """Noise shortens a mean and lowers its cosine to its owner. A dot product of these makes up for half."""
    return unit(directions) / np.sqrt(_lengths(means))
