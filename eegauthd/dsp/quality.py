"""Grades each electrode from a short stretch of raw signal."""

from enum import IntEnum
from functools import cache

import numpy as np

from eegauthd.dsp.filters import MAINS_HZ
from eegauthd.events import Quality

STRETCH_S = 0.4

_SLOW_HZ = 15.0  # below this, a head gives far more power than above
_WHITE_WITHIN = 4.0  # times the power density of the top half of the spectrum
_RAIL_SHARE, _CLIPPED_SHARE = 0.1, 0.4
_SILENT_UV, _TINY_UV, _AMPLIFIER_UV = 1e-7, 0.1, 1.5
_HUM_OVER_WHITE, _HUM_OVER_ANYTHING, _HUM_UV = 2.0, 100.0, 1500.0
_NOISY_UV, _FAST_NOISY_UV, _FAST_SUSPECT_UV, _FAST_OVER_OTHERS = 400.0, 80.0, 20.0, 4.0


class Grade(IntEnum):
    """From `HUM` up, the electrode shows no head. `TINY` varies, but as volts would if read as microvolts."""

    GOOD = 0
    NOISY = 1
    HUM = 2
    RAILED = 3
    FLAT = 4
    TINY = 5


WORDS: tuple[Quality, ...] = ("good", "noisy", "hum", "railed", "flat", "flat")


def grade(raw: np.ndarray, rate: float, rails: tuple[float, float] | None = None) -> np.ndarray:
    """(..., channels, samples) microvolts, about `STRETCH_S` long and finite, to (..., channels) `Grade`s."""
    hum, slow, fast, white = _amplitudes(raw, rate)
    rest = np.hypot(slow, fast)
    ordered = np.sort(raw, axis=-1)
    if rails is None:
        depth = round(_CLIPPED_SHARE * raw.shape[-1])
        clipped = (ordered[..., depth] == ordered[..., 0]) | (ordered[..., ~depth] == ordered[..., -1])
        railed = clipped & (rest > 10 * _AMPLIFIER_UV)
    else:
        depth, margin = round(_RAIL_SHARE * raw.shape[-1]), 5e-4 * (rails[1] - rails[0])
        railed = (ordered[..., depth] <= rails[0] + margin) | (ordered[..., ~depth] >= rails[1] - margin)
    typical = np.sort(fast, axis=-1)[..., fast.shape[-1] // 2, None]
    suspect = np.minimum(np.maximum(_FAST_OVER_OTHERS * typical, _FAST_SUSPECT_UV), _FAST_NOISY_UV)

    grades = ((rest > _NOISY_UV) | (fast > suspect)).astype(np.int8)
    grades[white & (rest < _AMPLIFIER_UV)] = Grade.FLAT
    grades[rest < _TINY_UV] = Grade.TINY
    grades[rest < _SILENT_UV] = Grade.FLAT
    drowned = hum > np.minimum(np.where(white, _HUM_OVER_WHITE, _HUM_OVER_ANYTHING) * rest, _HUM_UV)
    grades[drowned & (hum > _AMPLIFIER_UV)] = Grade.HUM
    grades[railed] = Grade.RAILED
    return grades


def _amplitudes(raw: np.ndarray, rate: float) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """RMS of the mains, of what is slow and of what is fast, less drift; and whether the rest is white."""
    basis, parts, sizes = _decomposition(raw.shape[-1], rate)
    power = np.square((raw - raw[..., :1]) @ basis) @ parts
    density = power / sizes
    white = np.maximum(density[..., 1], density[..., 2]) < _WHITE_WITHIN * density[..., 3]
    rms = np.sqrt(power)
    return rms[..., 0], rms[..., 1], np.hypot(rms[..., 2], rms[..., 3]), white


@cache
def _decomposition(samples: int, rate: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """An orthonormal basis without drift, how to sum it by part, and the size of each part.

    The parts are the mains and, in what is left, slow waves, middling ones and the top half of the spectrum.
    """
    t = (np.arange(samples) + 0.5) / rate
    lines = [f * k for f in MAINS_HZ for k in (1, 2, 3) if f * k < 0.49 * rate]
    # Each line comes with a ramp as well, which takes up a frequency slightly off the nominal one.
    mains = [wave(2 * np.pi * f * t) * t**ramp for f in lines for wave in (np.sin, np.cos) for ramp in (0, 1)]
    basis, _ = np.linalg.qr(np.stack([t**0, t, *mains], axis=1), mode="complete")
    _, hum, rest = np.split(basis, [2, 2 + len(mains)], axis=1)
    slopes = np.diff(rest, axis=0)
    roughness, waves = np.linalg.eigh(slopes.T @ slopes)
    hertz = np.arccos(np.clip(1 - roughness / 2, -1, 1)) * rate / (2 * np.pi)
    parts = np.eye(4)[np.r_[np.zeros(len(mains), int), 1 + np.digitize(hertz, [_SLOW_HZ, rate / 4])]]
    return np.hstack([hum, rest @ waves]), parts / samples, parts.sum(axis=0).clip(1)
