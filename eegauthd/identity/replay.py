"""Recognises signal that has been seen before, from fingerprints that hold no EEG.

A fingerprint is a hash of the signs of a channel's curvature around a landmark, the sharpest bend within
half a second. Landmarks move with the signal, and signs ignore offset and gain, so a copy gives the same
fingerprints wherever it starts and however it is scaled.
"""

from collections import deque
from collections.abc import Callable
from typing import Self

import numpy as np

from eegauthd.dsp.frame import Frame
from eegauthd.dsp.spectrum import HANN_BINS, Spectrum
from eegauthd.identity.model import Model

_MOST_CHANNELS = 4
_BITS, _BIT_HZ, _LANDMARK_S = 48, 64.0, 0.3
_BIT_VALUES = np.uint64(1) << np.arange(_BITS, dtype=np.uint64)
_SLOT_BITS = 19
_MIXER = 0x9E3779B97F4A7C15  # Fibonacci hashing


class Fingerprinter:
    def __init__(self, model: Model) -> None:
        rate, channels = model.features.signal.rate, model.features.channels
        self._tonal_share, self._notches = (
            model.rules.contact.head.tonal_share,
            model.rules.wearing.replay.notches,
        )
        self._rate, self._lag = rate, max(1, round(rate / _BIT_HZ))
        self._channels = np.unique(np.linspace(0, channels - 1, _MOST_CHANNELS).round().astype(int))
        self._offsets = (np.arange(_BITS) - _BITS // 2) * self._lag
        self._reach = round(_LANDMARK_S * rate)
        self._margin = max(int(-self._offsets[0]), self._reach)
        self._covered = 0  # in samples since the stream began

    def take(self, frame: Frame) -> tuple[list[int], list[int]]:
        """The 32-bit fingerprints in a usable frame that no earlier call covered, and their channels."""
        assert frame.setup is not None
        channels = self._channels[frame.good[self._channels]]
        signal, lag = frame.windows[0][channels], self._lag
        bend = signal[:, 2 * lag :] - 2 * signal[:, lag:-lag] + signal[:, : -2 * lag]
        if np.count_nonzero(tonal := frame.setup.tonal[channels]):
            bend[tonal] = self._without_tones(bend[tonal])
        size, origin = np.abs(bend), round(frame.time * self._rate) - bend.shape[1]
        first, end = max(self._margin, self._covered - origin), bend.shape[1] - self._margin
        self._covered = origin + end + 2  # rounding must never show one landmark twice
        highest = _running_maximum(size[:, first - self._reach : end + self._reach], 2 * self._reach + 1)
        rows, at = ((size[:, first:end] == highest) & (highest > 0)).nonzero()
        around = bend[rows[:, None], first + at[:, None] + self._offsets]
        signs = around * around[:, _BITS // 2, None] > 0
        return [bits * _MIXER % 2**64 >> 32 for bits in (signs @ _BIT_VALUES).tolist()], channels[
            rows
        ].tolist()

    def _without_tones(self, bends: np.ndarray) -> np.ndarray:
        """A tone repeats itself, and would pass for a replay. A row that notches cannot free of them is zero.

        The notch at the angle w a sample is x(t - 1) - 2 cos(w) x(t) + x(t + 1).
        """
        power = Spectrum.of(bends, self._rate).power
        cosines = 2 * np.cos(2 * np.pi * np.fft.rfftfreq(bends.shape[1]))
        for own, spectrum in zip(bends, power, strict=True):
            for _ in range(self._notches):
                notch = cosines[spectrum.argmax()]
                own[1:-1], own[[0, -1]] = own[:-2] - notch * own[1:-1] + own[2:], 0
                spectrum *= (cosines - notch) ** 2
                if HANN_BINS * spectrum.max() < self._tonal_share * spectrum.sum():
                    break
            else:
                own[:] = 0
        return bends


def _running_maximum(values: np.ndarray, width: int) -> np.ndarray:
    """Of each `width` neighbours in a row. Doubling the span takes a third of SciPy's time."""
    span = 1
    while step := min(span, width - span):
        values, span = np.maximum(values[:, :-step], values[:, step:]), span + step
    return values


class ReplayMemory:
    """A table of 1 MiB. New fingerprints overwrite old ones at random, half of them in about 16 hours."""

    def __init__(self) -> None:
        self._tags = np.zeros(1 << _SLOT_BITS, "<u2")

    def swap(self, fingerprint: int) -> bool:
        """Remember it, and say whether it was known."""
        slot, tag = fingerprint >> (32 - _SLOT_BITS), fingerprint & 0x7FFF | 0x8000
        known, self._tags[slot] = self._tags.item(slot) == tag, tag
        return known

    def to_bytes(self) -> bytes:
        return self._tags.tobytes()

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        """Raises `ValueError` if `data` is not what `to_bytes` gave."""
        memory = cls()
        memory._tags[:] = np.frombuffer(data, "<u2").reshape(memory._tags.shape)
        return memory


class ReplayCheck:
    """`found` holds while several recent fingerprints were known, on two channels if there are two.

    One channel alone may repeat itself: a loose electrode on a Muse picks up a steady tone.
    """

    def __init__(self, model: Model, memory: ReplayMemory) -> None:
        self.found, self._rules = False, model.rules.wearing.replay
        self._fingerprinter, self._memory = Fingerprinter(model), memory
        self._windows: deque[tuple[list[int], list[int]]] = deque(maxlen=self._rules.recent_s)

    def add(self, frame: Frame, enrolled: Callable[[int], bool]) -> list[int]:
        """Take a usable frame, and give its fingerprints. `enrolled` says if one was seen at an enrolment."""
        prints, channels = self._fingerprinter.take(frame)
        known = [
            c for each, c in zip(prints, channels, strict=True) if self._memory.swap(each) or enrolled(each)
        ]
        self._windows.append((known, channels))
        matched = [channel for window in self._windows for channel in window[0]]
        seen = {channel for window in self._windows for channel in window[1]}
        rules = self._rules
        self.found = len(matched) >= rules.matches and len(set(matched)) >= min(rules.channels, len(seen))
        return prints
