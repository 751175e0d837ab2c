"""Scoring for a model trained on one headset: cosines of whitened embeddings, normalised by a cohort."""

from collections.abc import Callable
from functools import lru_cache

import numpy as np

from eegauthd.encoders.whitening import Whitener
from eegauthd.identity.scoring import unit

_MOSTLY = 0.7  # a channel counts in a comparison if it was good for this share of both stretches


class CohortScorer:
    """Evidence is a whitened embedding of unit length, then a 1 for each good channel.

    Unit length keeps an artefact, which is far from everything, from outweighing the other windows.
    `cohort` is the training people's mean evidence, and `channel_map` the encoder's.
    """

    def __init__(self, whitener: Whitener, channel_map: np.ndarray | None, cohort: np.ndarray) -> None:
        self._axes, self._bend = whitener.axes.numpy(), whitener.bend.numpy()
        self._channel_map, self._size = channel_map, len(self._axes)
        self._cohort = unit(cohort[:, : self._size])
        self._blinder = lru_cache(maxsize=16)(self._make_blinder)

    def evidence(self, embedding: np.ndarray, good: np.ndarray) -> np.ndarray:
        return np.concatenate([unit(self._blind(embedding, good)), good], dtype=np.float32)

    def combine(self, sittings: np.ndarray) -> np.ndarray:
        return sittings.mean(axis=0)

    def matcher(self, templates: np.ndarray) -> "CohortMatcher":
        return CohortMatcher(templates, self._cohort)

    def likeness(self, earlier: np.ndarray, later: np.ndarray) -> np.ndarray:
        both = np.stack([earlier, later], axis=1)
        vectors, views = both[..., : self._size], (both[..., self._size :] >= _MOSTLY).all(axis=1)
        for row in np.flatnonzero(~views.all(axis=1) & (2 * views.sum(axis=1) >= views.shape[1])):
            vectors[row] = self._blind(vectors[row], views[row])
        vectors = unit(vectors)
        return np.vecdot(vectors[:, 0], vectors[:, 1])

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
        self._cohort = cohort
        self._templates = unit(templates[:, : cohort.shape[1]])
        self._spreads = (self._templates @ cohort.T).std(axis=1)

    def scores(self, probes: np.ndarray) -> np.ndarray:
        probes = unit(probes[:, : self._cohort.shape[1]])
        return probes @ self._templates.T - self._spreads - (probes @ self._cohort.T).std(axis=1)[:, None]

    def best(self, probe: np.ndarray) -> tuple[int, float]:
        scores = self.scores(probe[None])[0]
        best = int(scores.argmax())
        return best, float(scores[best])
