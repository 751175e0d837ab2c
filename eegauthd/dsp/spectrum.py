"""A window's spectrum, for the checks on the electrodes and the set-up."""

from functools import cache
from typing import NamedTuple, Self

import numpy as np

HANN_BINS = 1.5  # over which the taper spreads a tone's power


class Spectrum(NamedTuple):
    """Each is (channels, bins). `power` is a density, in µV²/Hz."""

    values: np.ndarray
    power: np.ndarray
    log_power: np.ndarray

    @classmethod
    def of(cls, window: np.ndarray, rate: float) -> Self:
        values = np.fft.rfft(window * _taper(window.shape[1], rate))
        power = (values * values.conj()).real + np.float32(1e-12)
        return cls(values, power, np.log(power))


@cache
def _taper(samples: int, rate: float) -> np.ndarray:
    hann = np.hanning(samples)
    return (hann * np.sqrt(2 / rate / (hann @ hann))).astype(np.float32)
