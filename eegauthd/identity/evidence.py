"""Evidence: a row of features for each usable second, with NaN for one that says nothing of the wearer."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np

from eegauthd.dsp.frame import Frame


class Second(NamedTuple):
    """`embedding` is that of a model which has its own, if enough electrodes were good for it."""

    features: np.ndarray
    embedding: np.ndarray | None
    frame: Frame


def mean_of(rows: Sequence[np.ndarray] | np.ndarray, least: float = 0.5) -> np.ndarray:
    """Each feature's mean, or NaN unless it is in that share of the rows."""
    rows = np.asarray(rows, np.float32)
    missing = np.isnan(rows)
    if not missing.any():
        return rows.sum(axis=0) / np.float32(len(rows))
    count = (len(rows) - missing.sum(axis=0)).astype(np.float32)
    total = np.where(missing, np.float32(0), rows).sum(axis=0)
    return total / np.where(count >= max(1, least * len(rows)), count, np.float32(np.nan))


def embeddings_of(seconds: Collection[Second]) -> list[np.ndarray]:
    """Those that there are, or none if most of the seconds lack one."""
    found = [second.embedding for second in seconds if second.embedding is not None]
    return found if 2 * len(found) >= len(seconds) else []


def probe_of(seconds: Collection[Second]) -> tuple[np.ndarray, np.ndarray | None]:
    """The mean of the features, and that of the embeddings if there are enough."""
    embeddings = embeddings_of(seconds)
    return mean_of([second.features for second in seconds]), mean_of(embeddings) if embeddings else None


def evenly(rows: np.ndarray, most: int) -> np.ndarray:
    return rows if len(rows) <= most else rows[np.linspace(0, len(rows) - 1, most).round().astype(int)]


def summarise(rows: Sequence[np.ndarray], block_s: int, most_blocks: int) -> np.ndarray:
    """A wearing in brief: the mean of all its seconds, then the means of some blocks spread over it."""
    seconds = np.asarray(rows, np.float32)
    count = max(1, len(seconds) // block_s)
    starts = evenly(np.arange(count) * len(seconds) // count, most_blocks)
    return np.array([mean_of(seconds), *(mean_of(seconds[start : start + block_s]) for start in starts)])


def variation(wearings: Sequence[np.ndarray], most_blocks: int) -> np.ndarray:
    """Rows R such that R'R is how a person varies, within their `summarise`d wearings and between them."""
    means = np.array([wearing[0] for wearing in wearings], np.float32)
    within = evenly(
        np.concatenate([own[1:] - mean for own, mean in zip(wearings, means, strict=True)]), most_blocks
    )
    between = (means - mean_of(means))[: len(means) * (len(means) > 1)]
    return np.concatenate([within / max(1, len(within)) ** 0.5, between / max(1, len(means) - 1) ** 0.5])
