"""Puts a row of NaN in place of each sample that an LSL stream has lost."""

from collections import deque

import numpy as np

from eegauthd.dsp.montage import Montage
from eegauthd.recordings.timing import USUAL_RATES, with_gaps
from eegauthd.sources.gaps import ClockGaps
from eegauthd.sources.muselsl import MuselslGaps

_LONGEST_FILL_S = 5.0
_LATE_S = 0.1
_HOLD_S = 0.6  # longer than the pause between a dongle's bursts
_MEMORY_S = 5.0
_LARGEST_STAMP = 1e15  # beyond any clock; arithmetic on more could overflow


class LslGaps:
    """Every way to find a loss, in turn: each sees only what the earlier ones have left."""

    def __init__(self, montage: Montage) -> None:
        self._muselsl = MuselslGaps(montage.rate) if montage.device == "muse" else None
        self._clock = ClockGaps(montage.rate)
        self._timestamps = TimestampGaps(montage.rate, len(montage.sites))

    @property
    def holding(self) -> bool:
        return self._clock.holding

    def fill(self, samples: np.ndarray, stamps: np.ndarray, now: float) -> np.ndarray:
        rows = np.concatenate([stamps[:, None], samples], axis=1)
        if self._muselsl and len(rows):
            rows = with_gaps(rows, self._muselsl.lost_before(_plausible(stamps)))
        rows = self._clock.fill(rows, now)
        if self._muselsl and self._muselsl.diverged:
            return self._muselsl.fill_by_clock(rows[:, 1:], now)
        return self._timestamps.fill(rows[:, 1:], rows[:, 0], now)


class TimestampGaps:
    """LSL has no counter, and its timestamps may jitter, bunch or step. So they only say where samples
    went missing. That any did is decided by this machine's clock: the stream falls behind and stays behind.

    Samples pass straight through unless they are late and their timestamps jump. Those are held for a
    moment, to see whether the stream catches up.
    """

    def __init__(self, rate: float, channels: int) -> None:
        self._rate = rate
        self._count = 0
        self._last_stamp = np.nan
        self._lags: deque[tuple[float, float]] = deque()  # (time, lag), both rising; the first is the least
        self._stamps: deque[tuple[float, float, np.ndarray]] = deque()  # (time, the stamp before, stamps)
        self._nothing = np.empty((0, channels))
        self._held: list[tuple[np.ndarray, np.ndarray]] = []
        self._held_since = 0.0
        self._behind = 0.0

    def fill(self, samples: np.ndarray, stamps: np.ndarray, now: float) -> np.ndarray:
        if len(samples):
            before = self._note_stamps(stamps, now)
            self._behind = self._note_arrival(len(samples), now)
            if not self._held and self._behind < _LATE_S:
                return samples
            steps = self._steps(before, stamps)
            if not self._held:
                if not steps.max() > 0.5 or not self._is_losing():
                    return samples
                self._held_since = now
            self._held.append((samples, steps))
        if not self._held or (self._behind >= _LATE_S and now - self._held_since < _HOLD_S):
            return self._nothing
        return self._release(now)

    def _note_stamps(self, stamps: np.ndarray, now: float) -> float:
        """Give the stamp that came before these."""
        before, self._last_stamp = self._last_stamp, stamps[-1]
        self._stamps.append((now, before, stamps))
        while self._stamps[0][0] < now - _MEMORY_S:
            self._stamps.popleft()
        return before

    def _steps(self, before: float, stamps: np.ndarray) -> np.ndarray:
        """Each stamp's distance from the one before, in samples, less one. A filled gap has no stamps."""
        return np.nan_to_num(np.diff(_plausible(np.r_[before, stamps])) * self._rate - 1)

    def _note_arrival(self, count: int, now: float) -> float:
        """How many seconds later the stream runs than at its recent best."""
        self._count += count
        lag = now - self._count / self._rate
        while self._lags and self._lags[-1][1] >= lag:
            self._lags.pop()
        self._lags.append((now, lag))
        while self._lags[0][0] < now - _MEMORY_S:
            self._lags.popleft()
        return lag - self._lags[0][1]

    def _is_losing(self) -> bool:
        stamps = np.concatenate([own for *_, own in self._stamps])
        return _looks_like_loss(self._steps(self._stamps[0][1], stamps), self._rate)

    def _release(self, now: float) -> np.ndarray:
        samples, steps = map(np.concatenate, zip(*self._held, strict=True))
        self._held = []
        if self._behind < _LATE_S or not self._is_losing():
            return samples
        lasting = np.minimum.accumulate(np.cumsum(steps)[::-1])[::-1]
        lost = np.clip(lasting, 0, min(self._behind, _LONGEST_FILL_S) * self._rate).round().astype(int)
        self._count += lost[-1]
        self._behind = self._note_arrival(0, now)
        return with_gaps(samples, np.diff(lost, prepend=0))


def _plausible(stamps: np.ndarray) -> np.ndarray:
    return np.where(np.abs(stamps) < _LARGEST_STAMP, stamps, np.nan)


def _looks_like_loss(steps: np.ndarray, rate: float) -> bool:
    """Whether a stream that falls behind is losing packets, rather than running slower than it declares.

    Within a chunk liblsl makes the `steps` zero, so only the boundaries between chunks tell. A slow stream
    falls behind at each of them. A lossy one skips whole samples on an exact grid, or keeps time at many and
    jumps far at the rest.
    """
    boundaries = np.flatnonzero(np.abs(steps) > 0.01)
    if not len(boundaries):
        return False
    jumps, lengths = steps[boundaries], np.diff(boundaries, append=len(steps))
    if np.abs(jumps - jumps.round()).max() < 0.05:
        even = len(boundaries) > 1 and np.ptp(jumps) < 0.5 and np.ptp(lengths[:-1]) == 0
        slower = rate * lengths[0] / (lengths[0] + abs(jumps[0]))
        return not (even and any(abs(usual / slower - 1) < 0.01 for usual in USUAL_RATES))
    keeps_time = np.quantile(jumps / lengths, 0.3) < 0.5 * steps.mean()
    beyond_jitter = jumps > np.maximum(-3 * np.quantile(jumps, 0.1), 0.6 * lengths)
    return bool(keeps_time and abs(jumps[~beyond_jitter].sum()) < 0.3 * steps.sum())
