"""Scoring for the model `any`, which needs no cohort: a small network compares two stretches."""

import numpy as np

from eegauthd.encoders.universal import CHANNEL_FEATURES, PAIR_FEATURES, Comparers, Stretch

_MOSTLY = 0.5  # a unit counts if it was good for this share of a stretch
_SHORTLIST = 16


class PairwiseScorer:
    """Evidence is the features, their squares, and a 1 for each good unit (channel or pair), else zeros."""

    def __init__(self, comparers: Comparers, channels: int, pairs: np.ndarray) -> None:
        self.comparers, self._pairs = comparers, pairs
        self._units = [channels, pairs.shape[1]]
        self._widths = np.repeat([CHANNEL_FEATURES, PAIR_FEATURES], self._units)
        self._size, self._ones = self._widths.sum(), np.ones(sum(self._units), np.float32)

    def evidence(self, embedding: np.ndarray, good: np.ndarray) -> np.ndarray:
        whole = np.concatenate([embedding, embedding * embedding, self._ones])
        return whole if good.all() else self.restrict(whole, good)

    def restrict(self, evidence: np.ndarray, good: np.ndarray) -> np.ndarray:
        """The evidence as it would be if only the `good` channels had worked."""
        sound = np.concatenate([good, good[self._pairs].all(axis=0)])
        features = sound.repeat(self._widths)
        return evidence * np.concatenate([features, features, sound])

    def combine(self, sittings: np.ndarray) -> np.ndarray:
        """The spread between sittings is left out of the variances, as it would make room for strangers."""
        both = np.vstack([sittings, sittings.mean(axis=0)])
        size, counted = self._size, np.maximum(both[:, 2 * self._size :], 1e-6).repeat(self._widths, axis=1)
        squared_means = both[:, :size] ** 2 / counted
        both[-1, size : 2 * size] += squared_means[-1] - squared_means[:-1].mean(axis=0)
        return both[-1]

    def matcher(self, templates: np.ndarray) -> "PairwiseMatcher":
        return PairwiseMatcher(self, templates)

    def likeness(self, pairs: np.ndarray) -> np.ndarray:
        return self.comparers.tracking(self.stretches(pairs[:, 0]), self.stretches(pairs[:, 1]))

    def stretches(self, evidence: np.ndarray) -> tuple[Stretch, ...]:
        """(rows, evidence) as a comparer takes it."""
        size, rows, (channels, pairs) = self._size, len(evidence), self._units
        sound = evidence[:, 2 * size :]
        counted = np.maximum(sound, 1e-6).repeat(self._widths, axis=1)
        mean = evidence[:, :size] / counted
        variance = np.maximum(evidence[:, size : 2 * size] / counted - mean * mean, 0)
        cut, mostly = channels * CHANNEL_FEATURES, (sound >= _MOSTLY).astype(np.float32)
        parts = [
            (slice(cut), (rows, channels, CHANNEL_FEATURES), mostly[:, :channels]),
            (slice(cut, None), (rows, pairs, PAIR_FEATURES), mostly[:, channels:]),
        ]
        return tuple(
            (mean[:, at].reshape(shape), variance[:, at].reshape(shape), on) for at, shape, on in parts
        )


class PairwiseMatcher:
    """Among many people, `best` asks the network only about those whose channel spectra are nearest."""

    def __init__(self, scorer: PairwiseScorer, templates: np.ndarray) -> None:
        self._stretches, self._naming, self._templates = scorer.stretches, scorer.comparers.naming, templates
        self._whitening = self._naming.get_buffer("units.0.whitening").numpy()
        parts = np.array_split(templates, 1 + len(templates) // 256)
        self._sketches = np.concatenate([self._sketch(self._stretches(part)) for part in parts])
        self._sizes = np.vecdot(self._sketches, self._sketches)

    def scores(self, probes: np.ndarray) -> np.ndarray:
        stretches = self._stretches(probes)
        return np.stack([self._naming(self._stretches(row[None]), stretches) for row in self._templates], 1)

    def best(self, probe: np.ndarray) -> tuple[int, float]:
        stretches, nearest = self._stretches(probe[None]), np.arange(len(self._templates))
        if len(nearest) > _SHORTLIST:
            distances = self._sizes - 2 * (self._sketches @ self._sketch(stretches)[0])
            nearest = distances.argpartition(_SHORTLIST)[:_SHORTLIST]
        scores = self._naming(self._stretches(self._templates[nearest]), stretches)
        return int(nearest[scores.argmax()]), float(scores.max())

    def _sketch(self, stretches: tuple[Stretch, ...]) -> np.ndarray:
        means = stretches[0][0]
        return (means @ self._whitening).reshape(len(means), -1)
