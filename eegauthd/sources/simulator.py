"""Simulated wearers, for the demo and for developing programs that use the events.

They are far easier to tell apart than people are, and say nothing about accuracy.
"""

import hashlib
import math

import numpy as np

from eegauthd.dsp.montage import Montage
from eegauthd.sources.paced import PacedSource

MONTAGE = Montage("simulated", ("Fp1", "Fp2", "C3", "C4", "P7", "P8", "O1", "O2"), 250.0)

_BLOCK_S = 2.0
_EXTRA_GENERATORS = 4
_SENSOR_NOISE_UV = 0.5


class Wearer:
    """Cortical generators with 1/f spectra and rhythms, mixed onto the electrodes. The name fixes it all."""

    def __init__(self, name: str, montage: Montage = MONTAGE) -> None:
        self._random = np.random.default_rng(list(hashlib.sha256(name.encode(errors="replace")).digest()))
        channels = len(montage.sites)
        generators = channels + _EXTRA_GENERATORS
        self._block = round(_BLOCK_S * montage.rate)
        frequencies = np.fft.rfftfreq(2 * self._block, 1 / montage.rate)
        self._spectra = _amplitude_spectra(self._random, frequencies, generators)
        self._mixing = _mixing(self._random, generators, channels)
        # The squares of overlapping sine tapers add to one, so the joins leave the power steady.
        self._taper = np.sin(np.pi * (np.arange(2 * self._block) + 0.5) / (2 * self._block))[:, None]
        self._swell = np.zeros(generators)
        self._tail = self._burst()[self._block :]
        self._ready = np.empty((0, channels))

    def samples(self, count: int) -> np.ndarray:
        """The next (count, channels) microvolts."""
        blocks = [self._ready]
        for _ in range(math.ceil((count - len(self._ready)) / self._block)):
            burst = self._burst()
            blocks.append(self._tail + burst[: self._block])
            self._tail = burst[self._block :]
        signal = np.concatenate(blocks)
        self._ready = signal[count:]
        return signal[:count]

    def _burst(self) -> np.ndarray:
        """Two blocks of tapered signal. Each generator's amplitude wanders from one burst to the next."""
        self._swell = 0.7 * self._swell + 0.1 * self._random.standard_normal(len(self._swell))
        white = self._random.standard_normal((2 * self._block, len(self._swell)))
        generators = np.fft.irfft(np.fft.rfft(white, axis=0) * self._spectra, axis=0) * np.exp(self._swell)
        signal = generators @ self._mixing
        return self._taper * (signal + _SENSOR_NOISE_UV * self._random.standard_normal(signal.shape))


def _amplitude_spectra(random: np.random.Generator, frequencies: np.ndarray, generators: int) -> np.ndarray:
    """(frequencies, generators), each of unit power: a 1/f slope with theta, alpha and beta peaks."""
    hertz = frequencies[:, None]
    slopes = random.uniform(1.0, 1.7) + random.uniform(-0.35, 0.35, generators)
    peaks = np.ones((len(frequencies), generators))
    for low, high, width, height in ((4.5, 7, 0.8, 3), (8.5, 12.5, 0.9, 25), (15, 27, 2.5, 10)):
        bump = np.exp(-0.5 * ((hertz - random.uniform(low, high)) / width) ** 2)
        peaks += height * random.uniform(0, 1, generators) ** 2 * bump
    power = peaks / (1 + hertz**slopes)
    return np.sqrt(power / power.mean(axis=0))


def _mixing(random: np.random.Generator, generators: int, channels: int) -> np.ndarray:
    """(generators, channels): each electrode has a generator beneath it and hears the others faintly."""
    mixing = np.eye(generators, channels) + random.normal(0, 1.1 / generators**0.5, (generators, channels))
    return mixing / np.linalg.norm(mixing, axis=0) * np.exp(random.uniform(np.log(8), np.log(28), channels))


class SimSource(PacedSource):
    """Plays a wearer without end. With no wearer the headset is off, and its signal flat."""

    def __init__(self, wearer: str | None, montage: Montage = MONTAGE) -> None:
        self._montage = montage
        self.wear(wearer)

    def wear(self, name: str | None) -> None:
        """Any thread may call it."""
        self._wearer = None if name is None else Wearer(name, self._montage)

    def _rewind(self) -> Montage:
        return self._montage

    def _take(self, count: int) -> np.ndarray:
        wearer = self._wearer
        return np.zeros((count, len(self._montage.sites))) if wearer is None else wearer.samples(count)
