"""The one path from raw samples to graded windows."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from eegauthd.dsp.filters import Conditioner, present
from eegauthd.dsp.montage import Montage
from eegauthd.dsp.quality import STRETCH_S, WORDS, Grade, grade
from eegauthd.dsp.ring import Ring
from eegauthd.dsp.signal_spec import SignalSpec
from eegauthd.events import Quality

Fault = Literal["settling", "noisy", "bad_channels", "packet_loss", "no_contact", "wrong_units"]

CONTEXT_S = 2.0  # the least filtered signal that a frame carries, whatever the model's window
MAX_LOSS = 0.15  # of a window's samples
MAX_GAP_S = 0.1
_PIECE_S = 20.0  # bounds the buffers, however much is pushed at once


@dataclass(slots=True)
class Frame:
    """The signal as it stands at the end of one hop.

    `good` marks the channels that were sound all through the window. `context` is the filtered signal,
    (channels, samples), whose end is the `window`. Both are None unless the frame is usable.
    """

    time: float
    fault: Fault | None
    quality: tuple[Quality, ...]
    good: np.ndarray
    loss: float
    window: np.ndarray | None = None
    context: np.ndarray | None = None


class Frontend:
    """Gives a frame for every `hop` seconds of samples, however they are chunked.

    `columns` picks the montage's sites from the pushed samples. A window is still usable with `spare`
    bad channels.
    """

    def __init__(
        self,
        montage: Montage,
        spec: SignalSpec,
        hop: float,
        *,
        columns: Sequence[int] | None = None,
        spare: int = 0,
    ) -> None:
        channels, rate = len(montage.sites), montage.rate
        self._montage, self._spec, self._step, self._spare = montage, spec, hop * rate, spare
        self._columns = np.arange(channels) if columns is None else np.array(columns)
        self._conditioner = Conditioner(rate, channels, spec)
        self._stretch = round(max(STRETCH_S, hop) * rate)
        self._span = round(spec.window * rate)
        self._context = max(spec.samples, round(CONTEXT_S * spec.rate))
        self._piece = round(_PIECE_S * rate)
        self._raw = Ring(channels, self._piece + self._stretch, np.float64)
        self._filtered = Ring(channels, round((_PIECE_S + 1) * spec.rate) + self._context)
        self._lost = np.zeros(0, int)  # the indices of the samples lost within the last window
        self._spoilt_until = np.zeros(channels, int)  # a channel's windows that end before this hold a fault
        self._frames = 0

    @property
    def needed(self) -> int:
        """How many more samples complete the next frame."""
        return round((self._frames + 1) * self._step) - self._raw.written

    def push(self, samples: np.ndarray) -> list[Frame]:
        """Take (n, columns) microvolts, in which a lost sample is NaN."""
        frames = []
        for start in range(0, len(samples), self._piece):
            self._store(samples[start : start + self._piece, self._columns])
            if self.needed <= 0:
                frames += self._due_frames()
        return frames

    def _store(self, samples: np.ndarray) -> None:
        filled, levelled = self._conditioner.gaps.process(samples)
        self._filtered.write(self._conditioner.filter(levelled))
        if len(self._lost) or filled is not samples:
            recent = self._lost[self._lost >= self._raw.written - self._span]
            self._lost = np.r_[recent, self._raw.written + np.flatnonzero(~present(samples).any(axis=1))]
        self._raw.write(filled.T)

    def _due_frames(self) -> list[Frame]:
        ends = []
        while self.needed <= 0:
            self._frames += 1
            ends.append(round(self._frames * self._step))
        stretches = np.array([self._raw.ending(end, self._stretch) for end in ends])
        grades = grade(stretches, self._montage.rate, self._montage.rails)
        return [self._frame(end, own) for end, own in zip(ends, grades, strict=True)]

    def _frame(self, end: int, grades: np.ndarray) -> Frame:
        if end < self._stretch:
            grades = np.zeros_like(grades)
        elif grades.any():
            # The notches remove hum, so it spoils no later window.
            self._spoilt_until[(grades != Grade.GOOD) & (grades != Grade.HUM)] = end + self._span
        good = (self._spoilt_until <= end) & (grades == 0)
        loss, broken = self._loss(end)
        now = grades.tolist()
        fault = self._fault(end, now, len(now) - int(np.count_nonzero(good)), broken)
        frame = Frame(end / self._montage.rate, fault, tuple(WORDS[g] for g in now), good, loss)
        if fault is None:
            stop = min(int(frame.time * self._spec.rate + 1e-6), self._filtered.written)
            frame.context = self._filtered.ending(stop, self._context).copy()
            frame.window = frame.context[:, -self._spec.samples :]
        return frame

    def _loss(self, end: int) -> tuple[float, bool]:
        """The share of the window's samples that were lost, and whether that breaks the window."""
        if not len(self._lost):
            return 0.0, False
        lost = self._lost[(self._lost >= end - self._span) & (self._lost < end)]
        loss, gap = len(lost) / min(end, self._span), round(MAX_GAP_S * self._montage.rate)
        return loss, loss > MAX_LOSS or bool((lost[gap:] - lost[:-gap] == gap).any())

    def _fault(self, end: int, grades: list[int], bad: int, broken: bool) -> Fault | None:
        dead = sum(g >= Grade.HUM for g in grades)
        if 2 * dead > len(grades):
            return "wrong_units" if 2 * grades.count(Grade.TINY) > len(grades) else "no_contact"
        if end < self._span:
            return "settling"
        if broken:
            return "packet_loss"
        if bad > self._spare:
            return "bad_channels" if dead else "noisy"
        return None
