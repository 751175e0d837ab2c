"""Scoring for the model `any`, which needs no cohort: a small network compares two stretches."""

import numpy as np
import torch

from eegauthd.encoders.universal import CHANNEL_FEATURES, PAIR_FEATURES, Comparer, Comparers, Stretch

_MOSTLY = 0.5  # a unit counts if it was good for this share of a stretch
_SHORTLIST = 16


class PairwiseScorer:
    """Evidence is the features, their squares, and a 1 for each good unit (channel or pair), else zeros."""

    def __init__(self, comparers: Comparers, channels: int, pairs: np.ndarray) -> None:
        self.comparers, self._pairs = comparers, pairs
        self._units = [channels, pairs.shape[1]]
        self._widths = np.repeat([CHANNEL_FEATURES, PAIR_FEATURES], self._units)
        self._ones = np.ones(sum(self._units), np.float32)

    def evidence(self, embedding: np.ndarray, good: np.ndarray) -> np.ndarray:
        whole = np.concatenate([embedding, embedding * embedding, self._ones])
        return whole if good.all() else self.restrict(whole, good)

    def restrict(self, evidence: np.ndarray, good: np.ndarray) -> np.ndarray:
        """The evidence as it would be if only the `good` channels had worked."""
        sound = np.concatenate([good, good[self._pairs].all(axis=0)])
        features = sound.repeat(self._widths)
        return evidence * np.concatenate([features, features, sound])

    def matcher(self, templates: np.ndarray) -> "PairwiseMatcher":
        return PairwiseMatcher(self, templates)

    def likeness(self, earlier: np.ndarray, later: np.ndarray) -> np.ndarray:
        return self.compare(self.comparers.tracking, earlier, later)

    @torch.inference_mode()
    def compare(self, comparer: Comparer, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        """Row by row; one side may be a single row."""
        return comparer(self.stretches(first), self.stretches(second)).numpy()

    def stretches(self, evidence: np.ndarray) -> tuple[Stretch, ...]:
        """(rows, evidence) as a comparer takes it."""
        size, (channels, pairs) = self._widths.sum(), self._units
        sound = evidence[:, 2 * size :]
        counted = np.maximum(sound, 1e-6).repeat(self._widths, axis=1)
        mean = evidence[:, :size] / counted
        variance = np.maximum(evidence[:, size : 2 * size] / counted - mean * mean, 0)
        cut, rows, mostly = channels * CHANNEL_FEATURES, len(evidence), sound >= _MOSTLY
        parts = [
            (slice(cut), (rows, channels, CHANNEL_FEATURES), mostly[:, :channels]),
            (slice(cut, None), (rows, pairs, PAIR_FEATURES), mostly[:, channels:]),
        ]
        tensor = torch.from_numpy
        return tuple(
            (tensor(mean[:, part].reshape(shape)), tensor(variance[:, part].reshape(shape)), tensor(flags))
            for part, shape, flags in parts
        )


class PairwiseMatcher:
    """Among many people, `best` asks the network only about those whose channel spectra are nearest."""

    def __init__(self, scorer: PairwiseScorer, templates: np.ndarray) -> None:
        self._scorer, self._templates = scorer, templates
        self._sketches = np.concatenate(
            [self._sketch(part) for part in np.array_split(templates, 1 + len(templates) // 256)]
        )
        self._sizes = np.vecdot(self._sketches, self._sketches)

    def scores(self, probes: np.ndarray) -> np.ndarray:
        naming = self._scorer.comparers.naming
        return np.stack(
            [self._scorer.compare(naming, template[None], probes) for template in self._templates], 1
        )

    def best(self, probe: np.ndarray) -> tuple[int, float]:
        nearest = np.arange(len(self._templates))
        if len(nearest) > _SHORTLIST:
            distances = self._sizes - 2 * (self._sketches @ self._sketch(probe[None])[0])
            nearest = distances.argpartition(_SHORTLIST)[:_SHORTLIST]
        scores = self._scorer.compare(self._scorer.comparers.naming, self._templates[nearest], probe[None])
        return int(nearest[scores.argmax()]), float(scores.max())

    def _sketch(self, evidence: np.ndarray) -> np.ndarray:
        means = self._scorer.stretches(evidence)[0][0]
        return (means @ self._scorer.comparers.naming.get_buffer("units.0.whitening")).flatten(1).numpy()
