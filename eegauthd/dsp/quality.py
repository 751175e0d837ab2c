"""Grades each electrode from a short stretch of raw signal."""

from enum import IntEnum
from functools import cache
from typing import NamedTuple

import msgspec
import numpy as np

from eegauthd.dsp.filters import MAINS_HZ
from eegauthd.dsp.montage import Montage
from eegauthd.events import Quality

STRETCH_S = 0.4
LONGEST_REPEAT_S = 0.7  # a stuck driver's buffer
_HIGHEST_LINE = 0.49  # of the rate; at Nyquist, a line's amplitude cannot be told from its phase


class QualityRules(msgspec.Struct, frozen=True, kw_only=True):
    """Amplitudes are RMS microvolts over a stretch, without the mains and the drift."""

    slow_hz: float = 15.0  # below this, a head gives far more power than above
    rail_share: float = 0.1  # of the samples, at the rails of the headset's profile
    clipped_share: float = 0.4  # of the samples, at one extreme, where the rails are not known
    straight_share: float = 0.8  # of the samples, on a straight line: a constant, or a counter
    tiny_uv: float = 0.1
    amplifier_uv: float = 1.5
    white_within: float = 2.0  # slow over fast power density
    hum_uv: float = 20_000.0
    noisy_uv: float = 400.0
    fast_noisy_uv: float = 80.0
    fast_suspect_uv: float = 20.0  # noisy too, at `fast_over_others` times the median electrode
    fast_over_others: float = 4.0
    swing_uv: float = 200.0  # this one includes the drift
    settled_uv: float = 30.0  # what may be left of a step in the high-pass filter


class Grade(IntEnum):
    """From `HUM` up, the electrode shows no head. `TINY` varies, but as volts would if read as microvolts."""

    GOOD = 0
    NOISY = 1
    HUM = 2
    RAILED = 3
    FLAT = 4
    TINY = 5


WORDS: tuple[Quality, ...] = ("good", "noisy", "hum", "railed", "flat", "flat")


class Grading(NamedTuple):
    """Of one stretch, with a value for each channel."""

    troubled: bool  # whether any is bad or swings
    grades: np.ndarray
    swinging: np.ndarray
    extent: np.ndarray  # from the lowest sample to the highest
    offset: np.ndarray
    powers: np.ndarray  # (4, channels): the rest, its fast part, the hum, and the drift with the slow part
    mains: np.ndarray  # (channels, 4): the RMS amplitudes of a cosine and a sine at 50 Hz, then at 60 Hz

    @property
    def rest(self) -> np.ndarray:
        """RMS, without the mains and the drift."""
        return np.sqrt(np.abs(self.powers[0]))


def grade(history: np.ndarray, count: int, montage: Montage, rules: QualityRules) -> list[Grading]:
    """`history` is (stretches, channels, samples) finite microvolts, whose last `count` are the stretch."""
    raw = history[..., -count:]
    mean, basis, sums, most = _projections(count, montage.rate, rules)
    offset = raw @ mean
    centred = raw - offset[..., None]
    waves = centred @ basis
    squares = waves * waves
    np.vecdot(centred, centred, out=squares[..., -1])
    powers = sums @ squares.mT
    ordered = np.sort(raw)
    extent = ordered[..., -1] - ordered[..., 0]

    grades, swinging = np.zeros(offset.shape, np.int8), np.zeros(offset.shape, bool)
    if np.count_nonzero(powers > most) or np.count_nonzero(powers[:, 0] < rules.amplifier_uv**2):
        grades, swinging = _by_power(powers, extent, montage.rate, rules), powers[:, 3] > most[3]
    steps = raw[..., 1:] - raw[..., :-1]
    straight = np.abs(steps[..., 1:] - steps[..., :-1]) <= (extent * (1e-4 / count))[..., None]
    if np.count_nonzero(straight) > rules.straight_share * count:
        grades[(straight.sum(-1) > rules.straight_share * count) & (grades != Grade.HUM)] = Grade.FLAT
    if np.count_nonzero(railed := _railed(ordered, powers[:, 0], montage.rails, rules)):
        grades[railed] = Grade.RAILED
    for row in _repeating(history, count):
        grades[row, grades[row] < Grade.HUM] = Grade.FLAT
    troubled = map(any, (grades | swinging).tolist())
    return [
        Grading(bad, grades[k], swinging[k], extent[k], offset[k], powers[k], waves[k, :, :4])
        for k, bad in enumerate(troubled)
    ]


def _by_power(powers: np.ndarray, extent: np.ndarray, rate: float, rules: QualityRules) -> np.ndarray:
    rest, fast, hum, _ = np.maximum(powers, 0).swapaxes(0, 1)
    typical = np.sort(fast)[:, (fast.shape[1] - 1) // 2, None] * rules.fast_over_others**2
    most_fast = np.minimum(np.maximum(typical, rules.fast_suspect_uv**2), rules.fast_noisy_uv**2)
    grades = ((rest > rules.noisy_uv**2) | (fast > most_fast)).astype(np.int8)
    white = (rest - fast) * (rate / 2 - rules.slow_hz) < rules.white_within * fast * rules.slow_hz
    grades[(rest < rules.amplifier_uv**2) & white] = Grade.FLAT
    grades[(rest < rules.tiny_uv**2) & (extent < 10 * rules.tiny_uv)] = Grade.TINY
    grades[hum > rules.hum_uv**2] = Grade.HUM
    return grades


def _railed(
    ordered: np.ndarray, rest: np.ndarray, rails: tuple[float, float] | None, rules: QualityRules
) -> np.ndarray:
    """From each stretch's samples in rising order. Without `rails`, its own extremes stand in for them."""
    count, low, high = ordered.shape[-1], ordered[..., 0], ordered[..., -1]
    if rails is None:
        most = int(rules.clipped_share * count)
        clipped = (ordered[..., most] == low) | (ordered[..., ~most] == high)
        return clipped & (rest > (10 * rules.amplifier_uv) ** 2) if np.count_nonzero(clipped) else clipped
    if np.count_nonzero(railed := _reach(low, high, rails)):
        reaching = ordered[railed]
        railed[railed.nonzero()] = _reach(reaching, reaching, rails).sum(-1) > rules.rail_share * count
    return railed


def _repeating(history: np.ndarray, count: int) -> list[int]:
    """The stretches that repeat earlier samples on every channel."""
    alike = (history[..., count - 1 : -1] == history[..., -1:]).all(axis=1)
    found: list[int] = []
    for row, start in zip(*alike.nonzero(), strict=True):
        own = history[row]
        if row not in found[-1:] and np.array_equal(own[:, start : start + count], own[:, -count:]):
            found.append(row)
    return found


def _reach(low: np.ndarray, high: np.ndarray, rails: tuple[float, float]) -> np.ndarray:
    margin = 5e-4 * (rails[1] - rails[0])
    return (low <= rails[0] + margin) | (high >= rails[1] - margin)


@cache
def _projections(samples: int, rate: float, rules: QualityRules) -> tuple[np.ndarray, ...]:
    """The weights of a mean; a basis; how the squares along it sum to `powers`; and their limits.

    The basis is that of `Grading.mains`, then an orthonormal one for the drift, the hum and the slow waves.
    Its last column is empty, and leaves a place for the stretch's energy.
    """
    t = (np.arange(samples) + 0.5) / rate
    lines: list[float] = []
    for hertz in (_folded(mains * harmonic, rate) for harmonic in (1, 2, 3) for mains in MAINS_HZ):
        if 2 * rules.slow_hz < hertz < _HIGHEST_LINE * rate and all(abs(hertz - line) > 1 for line in lines):
            lines.append(hertz)
    # Each line comes with a ramp as well, which takes up a frequency slightly off the nominal one.
    hum = [wave(2 * np.pi * f * t) * t**ramp for f in lines for wave in (np.sin, np.cos) for ramp in (0, 1)]
    slow = [
        np.cos(np.pi * k * t * rate / samples) for k in range(1, round(2 * rules.slow_hz * samples / rate))
    ]
    orthonormal, _ = np.linalg.qr(np.stack([t**0, t, *hum, *slow], axis=1))

    hann = np.sin(np.pi * t * rate / samples) ** 2 * 8**0.5 / samples
    mains = [
        hann * wave(2 * np.pi * f * t) * (_folded(f, rate) < _HIGHEST_LINE * rate)
        for f in MAINS_HZ
        for wave in (np.cos, np.sin)
    ]
    parts = np.repeat(np.eye(5), [len(mains), 1, len(hum), len(slow), 1], axis=1) / samples
    _, of_drift, of_hum, of_slow, of_all = parts
    rest = of_all - of_drift - of_hum
    most = rules.noisy_uv, min(rules.fast_suspect_uv, rules.fast_noisy_uv), rules.hum_uv, rules.swing_uv
    return (
        np.full(samples, 1 / samples),
        np.column_stack([*mains, orthonormal[:, 1:], np.zeros(samples)]),
        np.array([rest, rest - of_slow, of_hum, of_drift + of_slow]),
        np.square(most)[:, None],
    )


def _folded(hertz: float, rate: float) -> float:
    return abs(hertz - rate * round(hertz / rate))
