"""Puts a row of NaN in place of each lost sample, by a board's packet counter or by LSL's timestamps."""

from collections import deque

import numpy as np

from eegauthd.recordings.timing import USUAL_RATES, with_gaps
from eegauthd.sources.profiles import Counter

_MOST_LOST_PACKETS = 256
_LONGEST_FILL_S = 5.0
_LATE_S = 0.1
_PATIENCE_S = 0.6  # longer than the pause between a dongle's bursts
_MEMORY_S = 5.0


class CounterGaps:
    def __init__(self, counter: Counter) -> None:
        self._counter = counter
        self._last: int | None = None

    def fill(self, samples: np.ndarray, counts: np.ndarray) -> np.ndarray:
        if not len(samples):
            return samples
        counter, counts = self._counter, counts.astype(np.int64)
        packets = np.diff(counts, prepend=counts[0] - counter.step if self._last is None else self._last)
        packets = packets % counter.modulus // counter.step
        self._last = counts[-1]
        return with_gaps(samples, np.clip(packets - 1, 0, _MOST_LOST_PACKETS) * counter.samples)


class TimestampGaps:
    """LSL has no counter, and its timestamps may jitter, bunch or step. So they only say where samples
    went missing. That any did is decided by this machine's clock: the stream falls behind and stays behind.

    Samples pass straight through unless they are late and their timestamps jump. Those are held for a
    moment, to see whether the stream catches up.
    """

    def __init__(self, rate: float, channels: int) -> None:
        self._rate = rate
        self._count = 0
        self._last_stamp: float | None = None
        self._lags: deque[tuple[float, float]] = deque()  # (time, lag), both rising; the first is the least
        self._steps: deque[tuple[float, np.ndarray]] = deque()  # (time, timestamp steps beyond one sample)
        self._nothing = np.empty((0, channels))
        self._held: list[tuple[np.ndarray, np.ndarray]] = []
        self._held_since = 0.0
        self._behind = 0.0

    def fill(self, samples: np.ndarray, stamps: np.ndarray, now: float) -> np.ndarray:
        if len(samples):
            steps = self._note_steps(stamps, now)
            self._behind = self._note_arrival(len(samples), now)
            if not self._held:
                if self._behind < _LATE_S or not steps.max() > 0.5 or not self._is_losing():
                    return samples
                self._held_since = now
            self._held.append((samples, steps))
        if not self._held or (self._behind >= _LATE_S and now - self._held_since < _PATIENCE_S):
            return self._nothing
        return self._release(now)

    def _note_steps(self, stamps: np.ndarray, now: float) -> np.ndarray:
        steps = np.empty(len(stamps))
        steps[0] = 1 / self._rate if self._last_stamp is None else stamps[0] - self._last_stamp
        steps[1:] = stamps[1:] - stamps[:-1]
        steps = steps * self._rate - 1
        self._last_stamp = stamps[-1]
        self._steps.append((now, steps))
        while self._steps[0][0] < now - _MEMORY_S:
            self._steps.popleft()
        return steps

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
        return _looks_like_loss(np.concatenate([steps for _, steps in self._steps]), self._rate)

    def _release(self, now: float) -> np.ndarray:
        samples, steps = map(np.concatenate, zip(*self._held, strict=True))
        self._held = []
        if self._behind < _LATE_S or not self._is_losing():
            return samples
        lasting = np.minimum.accumulate(np.cumsum(np.nan_to_num(steps))[::-1])[::-1]
        lost = np.clip(lasting, 0, min(self._behind, _LONGEST_FILL_S) * self._rate).round().astype(int)
        self._count += lost[-1]
        self._behind = self._note_arrival(0, now)
        return with_gaps(samples, np.diff(lost, prepend=0))


def _looks_like_loss(steps: np.ndarray, rate: float) -> bool:
    """Whether a stream that falls behind is losing packets, rather than running slower than it declares.

    `steps` is each timestamp's distance from the one before, in samples, less one. Within a chunk liblsl
    makes that zero, so only the seams between chunks tell. A slow stream falls behind at every seam. A
    lossy one skips whole samples on an exact grid, or keeps time at many seams and jumps far at the rest.
    """
    seams = np.flatnonzero(np.abs(steps) > 0.01)
    if not len(seams):
        return False
    jumps, lengths = steps[seams], np.diff(seams, append=len(steps))
    if np.abs(jumps - jumps.round()).max() < 0.05:
        even = len(seams) > 1 and np.ptp(jumps) < 0.5 and np.ptp(lengths[:-1]) == 0
        slower = rate * lengths[0] / (lengths[0] + abs(jumps[0]))
        return not (even and any(abs(usual / slower - 1) < 0.01 for usual in USUAL_RATES))
    keeps_time = np.quantile(jumps / lengths, 0.3) < 0.5 * steps.mean()
    beyond_jitter = jumps > np.maximum(-3 * np.quantile(jumps, 0.1), 0.6 * lengths)
    return bool(keeps_time and abs(jumps[~beyond_jitter].sum()) < 0.3 * steps.sum())
