"""Awkward set-ups: the same thing done to the recordings of everybody who is tested."""

import zlib
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import signal

from eegauthd.errors import UserError
from eegauthd.evaluation.off_head import pink_noise
from eegauthd.recordings.entry import Entry
from eegauthd.training.corpus import Corpus

# From (samples, channels), their times, what is the same for everybody and what is not, to new samples.
Change = Callable[[np.ndarray, np.ndarray, np.random.Generator, np.random.Generator], np.ndarray]


def _line(x: np.ndarray, time: np.ndarray, shared: np.random.Generator, _: np.random.Generator) -> np.ndarray:
    return x + shared.uniform(2, 10) * np.sin(2 * np.pi * shared.uniform(15, 95) * time)


def _mains(
    x: np.ndarray, time: np.ndarray, shared: np.random.Generator, _: np.random.Generator
) -> np.ndarray:
    hertz, sizes = shared.choice([50, 60]), shared.uniform(20, 100, x.shape[1])
    return x + sizes * sum(np.sin(2 * np.pi * k * hertz * time) / k**2 for k in (1, 2, 3, 4))


def _band_pass(x: np.ndarray, time: np.ndarray, *_: np.random.Generator) -> np.ndarray:
    sections = signal.butter(4, (1, 30), "bandpass", fs=1 / time[1, 0], output="sos")
    return signal.sosfilt(sections, np.nan_to_num(x - x[0]), axis=0)


def _floating(
    x: np.ndarray, time: np.ndarray, shared: np.random.Generator, own: np.random.Generator
) -> np.ndarray:
    noise = shared.uniform(15, 60) * pink_noise(len(x), 1, own) + 50 * np.sin(2 * np.pi * 50 * time)
    return np.where(np.arange(x.shape[1]) == shared.integers(x.shape[1]), noise, x)


def _half_open(
    x: np.ndarray, time: np.ndarray, _: np.random.Generator, own: np.random.Generator
) -> np.ndarray:
    """Open pins all show the reference's noise, each with a random walk of its own."""
    pins = 30 * pink_noise(len(x), 1, own) + 5 * np.sqrt(time[1]) * own.standard_normal(x.shape).cumsum(
        axis=0
    )
    return np.where(np.arange(x.shape[1]) >= (x.shape[1] + 1) // 2, pins, x)


SETUPS: dict[str, Change] = {
    "line": _line,
    "mains": _mains,
    "white-noise": lambda x, _, shared, own: x + shared.uniform(2, 8) * own.standard_normal(x.shape),
    "average-reference": lambda x, *_: x - x.mean(axis=1, keepdims=True),
    "electrode-reference": lambda x, *_: x - x[:, :1],
    "band-pass": _band_pass,
    "floating": _floating,
    "half-open": _half_open,
}


@dataclass(frozen=True)
class _Altered(Corpus):
    change: Change
    seed: int

    def samples(self, entry: Entry) -> np.ndarray:
        samples = super().samples(entry)
        time = np.arange(len(samples))[:, None] / self.montage.rate
        shared, own = (np.random.default_rng([self.seed, k]) for k in (0, zlib.crc32(entry.listed.encode())))
        return self.change(samples, time, shared, own)


def altered(corpus: Corpus, setup: str, seed: int) -> Corpus:
    """`seed` chooses a line's frequency and size, and the like."""
    if setup not in SETUPS:
        raise UserError(f"there is no set-up {setup!r}; there are {', '.join(SETUPS)}")
    return _Altered(corpus.montage, corpus.entries, corpus.columns, SETUPS[setup], seed)
