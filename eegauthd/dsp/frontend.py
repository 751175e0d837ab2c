"""The one path from raw samples to graded frames and windows."""

import math
from collections.abc import Sequence

import numpy as np

from eegauthd.dsp.contact import Contact, ContactRules
from eegauthd.dsp.filters import GapFiller
from eegauthd.dsp.frame import Frame, Setup
from eegauthd.dsp.head import HeadCheck
from eegauthd.dsp.lines import LineFinder, ToneFinder
from eegauthd.dsp.loss import Losses
from eegauthd.dsp.montage import Montage
from eegauthd.dsp.quality import LONGEST_REPEAT_S, STRETCH_S, WORDS, Grade, Grading, grade
from eegauthd.dsp.ring import Ring
from eegauthd.dsp.seating import Seating
from eegauthd.dsp.signal_spec import SignalSpec
from eegauthd.dsp.spectrum import Spectrum
from eegauthd.dsp.windows import Windows

_PIECE_VALUES = 20_000  # bounds the buffers, however much is pushed at once


class Frontend:
    """Gives a frame for every `hop` seconds of samples, however they are chunked.

    `columns` picks the montage's sites from the pushed samples. A window of `signal` is usable with up to
    half of its channels bad. A `network` gets a window of its own signal too.
    """

    def __init__(
        self,
        montage: Montage,
        signal: SignalSpec,
        hop: float,
        *,
        network: SignalSpec | None = None,
        columns: Sequence[int] | None = None,
        rules: ContactRules = ContactRules(),  # noqa: B008 (frozen)
    ) -> None:
        channels, rate = len(montage.sites), montage.rate
        self._montage, self._step, self._rules = montage, hop * rate, rules
        self._columns = np.arange(channels) if columns is None else np.array(columns)
        specs = (signal, network) if network else (signal,)
        self._span, self._longest_span = (round(s * rate) for s in (signal.window, specs[-1].window))
        self._stretch = round(max(STRETCH_S, hop) * rate)
        self._history = self._stretch + round(LONGEST_REPEAT_S * rate)
        self._piece = max(_PIECE_VALUES // channels, math.ceil(self._step))
        self._signal, self._gaps = signal, GapFiller(channels)
        self._raw = Ring(channels, self._piece + math.ceil(self._step) + self._history, np.float64)
        self._windows = [Windows(rate, channels, spec) for spec in specs]
        self._losses = Losses(rate, self._span, self._step, rules)
        self._contact = Contact(channels, rate, signal.band[0], rules)
        self._seating = Seating(hop, rules.seating)
        self._head = HeadCheck(channels, signal, rules.head)
        self._lines = LineFinder(np.fft.rfftfreq(signal.samples, 1 / signal.rate), rules.lines)
        self._tones = ToneFinder(signal, rules.head)
        self._waiting: list[np.ndarray] = []  # less than a hop
        self._pushed = self._frames = self._seconds = self._off_since = 0
        self._all_good, self._no_fault = np.ones(channels, bool), (WORDS[Grade.GOOD],) * channels

    @property
    def needed(self) -> int:
        """How many more samples complete the next frame."""
        return round((self._frames + 1) * self._step) - self._pushed

    def push(self, samples: np.ndarray) -> list[Frame]:
        """Take (n, columns) microvolts, in which a lost sample is NaN."""
        frames = []
        for start in range(0, len(samples), self._piece):
            self._waiting.append(samples[start : start + self._piece].take(self._columns, 1))
            self._pushed += len(self._waiting[-1])
            if self.needed <= 0:
                self._store(np.concatenate(self._waiting, dtype=np.float64))
                self._waiting = []
                frames += self._due_frames()
        return frames

    def _store(self, samples: np.ndarray) -> None:
        filled, levelled = self._gaps.process(samples)
        if filled is not samples:
            self._losses.add(self._raw.written, samples)
        self._raw.write(filled.T)
        for windows in self._windows:
            windows.add(levelled)

    def _due_frames(self) -> list[Frame]:
        ends = []
        while self.needed <= 0:
            self._frames += 1
            ends.append(round(self._frames * self._step))
        stretches = [self._raw.ending(end, self._history) for end in ends]
        raw = np.array(stretches) if len(ends) > 1 else stretches[0][None]
        gradings = grade(raw, self._stretch, self._montage, self._rules.quality)
        return [self._frame(end, found) for end, found in zip(ends, gradings, strict=True)]

    def _frame(self, end: int, found: Grading) -> Frame:
        time, second = end / self._montage.rate, int((end + 0.5) / self._montage.rate)
        due, self._seconds = second > self._seconds, second
        windows = [each.cut(end) for each in self._windows] if due else []
        loss, fault = self._losses.in_window(end)
        frame = Frame(time, "settling", self._no_fault, self._all_good, loss, due)
        if end < self._stretch:
            return frame
        # A gap is filled with a flat line, which says nothing of the electrodes.
        filled = fault is not None and len(self._losses.before(end, self._stretch)) > self._stretch / 4
        off = self._contact.add(end, found, self._head.off) if found.troubled else None
        frame.fault = fault if filled else off or fault or ("settling" if end < self._span else None)
        frame.moved = not filled and self._seating.stepped(found, due)
        if self._contact.all_sound_from > end - self._span:
            frame.good = self._contact.sound_since(end - self._span)
        if due and frame.fault is None:
            self._inspect(frame, end, found, windows)
        self._forget_head_after_break(frame, end)
        if found.troubled or self._head.off_count or frame.good is not self._all_good:
            self._leave_out(frame, found.grades)
        frame.confirmed = self._head.confirmed
        if frame.fault is None and self._head.synthetic:
            frame.fault = "not_eeg"
        if frame.fault or frame.moved:
            frame.windows, frame.setup = (), None
        return frame

    def _inspect(self, frame: Frame, end: int, found: Grading, windows: list[np.ndarray]) -> None:
        """Look for a head and for lines in the first window, and give the frame those that are usable."""
        spectrum = Spectrum.of(windows[0], self._signal.rate)
        if 2 * np.count_nonzero(frame.good) >= len(frame.good):
            self._head.add(spectrum, frame.good)
            self._lines.add(spectrum.log_power[frame.good])
            tonal, lined = self._tones.find(spectrum.power)
            frame.setup = Setup(found.offset, np.sqrt(found.powers[2]), tonal, lined, self._lines.discounted)
            frame.windows = (windows[0],)
            if len(windows) > 1 and self._losses.whole_from <= (start := end - self._longest_span):
                frame.windows += (windows[1],)
                frame.good_for_network = self._contact.sound_since(start) & ~self._head.off
        else:
            self._head.add_noisy(spectrum, found.grades < Grade.HUM)
        frame.moved |= self._head.parted

    def _forget_head_after_break(self, frame: Frame, end: int) -> None:
        if not (frame.moved or frame.fault in ("no_contact", "wrong_units")):
            self._off_since = 0
            return
        self._off_since = self._off_since or end
        longest = self._rules.break_off(len(frame.good)) * self._montage.rate - self._step
        if frame.moved or end - self._off_since >= longest:
            self._head.reset()

    def _leave_out(self, frame: Frame, grades: np.ndarray) -> None:
        """Name the electrodes that are bad or off the head, and see whether enough remain."""
        if off := self._head.off_count:
            frame.good = frame.good & ~self._head.off
            grades = np.where(self._head.off & (grades == Grade.GOOD), Grade.FLAT, grades)
        frame.quality = tuple(WORDS[g] for g in grades.tolist())
        if frame.fault is None and 2 * np.count_nonzero(frame.good) < len(grades):
            dead = (grades >= Grade.HUM).any()
            frame.fault = "no_contact" if 2 * off > len(grades) else "bad_channels" if dead else "noisy"
