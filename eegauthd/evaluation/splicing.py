"""Joins recordings so that no gap and no step in level gives the join away."""

from collections.abc import Sequence
from functools import reduce

import numpy as np

SEAMLESS_S = 0.2
_LEVEL_S = 20  # of signal on each side of a join


def level(samples: np.ndarray, rate: float) -> float:
    """The median amplitude of a second, over seconds and channels. Blinks hardly move it."""
    second = round(rate)
    return float(
        np.nanmedian(
            samples[: len(samples) // second * second].reshape(-1, second, samples.shape[1]).std(axis=1)
        )
    )


def cross_fade(before: np.ndarray, after: np.ndarray, rate: float, seconds: float = SEAMLESS_S) -> np.ndarray:
    """The last `seconds` of `before` fade into `after`, at constant power and with offsets matched."""
    overlap = min(round(seconds * rate), len(before), len(after))
    near = max(overlap, round(rate))
    offset = np.nanmedian(before[-near:], axis=0)
    after = after - np.nanmedian(after[:near], axis=0)
    angle = np.linspace(0, np.pi / 2, overlap)[:, None]
    mixed = (before[-overlap:] - offset) * np.cos(angle) + after[:overlap] * np.sin(angle)
    return np.concatenate([before[:-overlap], mixed + offset, after[overlap:] + offset])


def swap(before: np.ndarray, after: np.ndarray, rate: float, seconds: float = SEAMLESS_S) -> np.ndarray:
    """A cross-fade into another person, whose amplitude is matched as well."""
    span = round(_LEVEL_S * rate)
    return cross_fade(
        before, after * level(before[-span:], rate) / (level(after[:span], rate) + 1e-9), rate, seconds
    )


def join(runs: Sequence[np.ndarray], rate: float) -> np.ndarray:
    return reduce(lambda before, after: cross_fade(before, after, rate), runs)
