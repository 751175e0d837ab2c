"""Finds the frequencies that show the set-up rather than the wearer: steady lines, and emptied bands."""

import msgspec
import numpy as np

from eegauthd.dsp.head_rules import HeadRules
from eegauthd.dsp.signal_spec import SignalSpec
from eegauthd.dsp.spectrum import HANN_BINS


class LineRules(msgspec.Struct, frozen=True, kw_only=True):
    """Ratios of power are in natural logs."""

    memory: float = 0.95  # the weight left to earlier windows by each new one
    line_hz: tuple[float, float] = (14, 46)  # below this, rhythms of the brain are as narrow
    flank_hz: float = 1.5
    line_over_flanks: float = 0.9
    line_doubt: float = 1.5  # added to that, over the root of the windows seen
    line_width_hz: float = 0.5  # discounted on each side
    usual_hz: tuple[float, float] = (8, 26)  # which filters let through
    emptied_below_usual: float = 4.6


class LineFinder:
    """`discounted` marks the bins of a window's spectrum, up to the last that a line is looked for in."""

    def __init__(self, hertz: np.ndarray, rules: LineRules) -> None:
        self._rules, step = rules, hertz[1]
        self._flank, self._width = max(2, round(rules.flank_hz / step)), round(rules.line_width_hz / step)
        self._first, self._end = (int(hertz.searchsorted(edge)) for edge in rules.line_hz)
        self._usual = slice(*hertz.searchsorted(rules.usual_hz))
        self._mean = np.zeros(self._end + self._flank, np.float32)
        self._windows = 0
        self.discounted = np.zeros(self._end, bool)

    def add(self, log_power: np.ndarray) -> None:
        """Of one window, (sound channels, bins)."""
        rules, mean, first, end, flank = self._rules, self._mean, self._first, self._end, self._flank
        self._windows += 1
        step = max(1 / self._windows, 1 - rules.memory)
        mean += step * (log_power[:, : len(mean)].sum(0) / len(log_power) - mean)
        flanks = np.maximum(mean[first - flank : end - flank], mean[first + flank :])
        usual = np.sort(mean[self._usual])
        self.discounted = mean[:end] < usual[len(usual) // 2] - rules.emptied_below_usual
        self.discounted[:2] = False  # the high-pass filter is ours
        for line in (
            mean[first:end] - flanks > rules.line_over_flanks + rules.line_doubt * step**0.5
        ).nonzero()[0]:
            self.discounted[first + line - self._width : first + line + self._width + 1] = True


class ToneFinder:
    """Finds the channels in which one frequency has much of the signal's curvature, or of its slope."""

    def __init__(self, spec: SignalSpec, rules: HeadRules) -> None:
        hertz = np.fft.rfftfreq(spec.samples, 1 / spec.rate)
        angle, lag = np.pi * hertz / spec.rate, max(1, round(spec.rate / 64))
        gains = np.array([np.sin(lag * angle) ** 4, np.sin(angle) ** 2], np.float32)
        self._limits = gains * np.array([[rules.tonal_share], [rules.lined_share]], np.float32)
        gains[1, hertz < rules.band_edges_hz[2]] = 0  # rhythms of the brain
        self._peaks = HANN_BINS * gains[:, None]

    def find(self, power: np.ndarray) -> np.ndarray:
        """From (channels, bins), the `tonal` and the `lined` channels of a `Setup`."""
        return (power * self._peaks).max(-1) > self._limits @ power.T
