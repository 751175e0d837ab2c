"""Puts a row of NaN in place of each lost sample, by a board's packet counter and by this machine's clock."""

from collections import deque

import numpy as np

from eegauthd.recordings.timing import with_gaps
from eegauthd.sources.profiles import CounterSpec

DROPOUT_S = 0.4  # the least that the clock alone shows to be lost

_MOST_LOST_PACKETS = 256
_MOST_RESENT = 32  # packets
_CATCH_UP_S = 0.25  # a backlog that has not shrunk for this long is not coming
_JITTER_S = 0.02
_WRAP_TOLERANCE_S = 0.15
_LONGEST_FILL_S = 15.0
_ARRIVALS = 10


class CounterGaps:
    """Where each sample is numbered, a counter that stands still or steps back a little marks packets that
    were sent again, and those are dropped. Should it really have gone almost all the way round, `ClockGaps`
    finds the missing time."""

    def __init__(self, counter: CounterSpec) -> None:
        self._counter = counter
        self._last: int | None = None
        self._position = 0  # of the last packet, counted from the furthest one so far

    def fill(self, samples: np.ndarray, counts: np.ndarray) -> np.ndarray:
        if not len(samples):
            return samples
        counter, counts = self._counter, counts.astype(np.int64)
        numbered = counter.samples == 1  # or else a packet's samples share its number
        back = min(_MOST_RESENT, counter.modulus // 4) if numbered else 0
        last = counts[0] - counter.step if self._last is None else self._last
        steps = counts - np.concatenate([[last], counts[:-1]])
        if numbered and not self._position and not np.count_nonzero(steps % counter.modulus - counter.step):
            self._last = counts[-1]  # each follows the one before, as nearly always
            return samples
        positions = self._position + np.cumsum(((steps + back) % counter.modulus - back) // counter.step)
        furthest = np.maximum.accumulate(np.concatenate([[0], positions]))
        self._last, self._position = counts[-1], positions[-1] - furthest[-1]
        advance = positions - furthest[:-1]
        new = advance >= int(numbered)
        return with_gaps(samples[new], np.clip(advance[new] - 1, 0, _MOST_LOST_PACKETS) * counter.samples)


class ClockGaps:
    """Finds the dropouts that a counter or timestamps may hide.

    A stream's lag is the time of arrival less the duration of all its samples so far. A delay and a dropout
    both make that jump, but only a delay is followed by the backlog. So from a jump on, samples are held
    until the lag is back, or has stopped falling. In that case they follow NaN for the time that is missing.

    `wrap` is how many samples a packet counter takes to go round, if its gaps are already filled.
    """

    def __init__(self, rate: float, wrap: int | None = None) -> None:
        self._rate, self._wrap = rate, wrap
        self._count = 0
        self._lags: deque[float] = deque(maxlen=_ARRIVALS)  # of the arrivals that were passed on
        self._held: list[np.ndarray] = []
        self._usual = 0.0  # the lag before the jump
        self._lag, self._lag_since = 0.0, 0.0  # the lag after it

    @property
    def holding(self) -> bool:
        return bool(self._held)

    def fill(self, samples: np.ndarray, now: float) -> np.ndarray:
        if len(samples):
            self._count += len(samples)
            lag = now - self._count / self._rate
            if not self._held:
                self._usual = self._usual_lag(lag)
            if lag - self._usual < DROPOUT_S:
                self._lags.append(lag)
                return self._release(samples)
            if not self._held or not -_JITTER_S < lag - self._lag < DROPOUT_S:
                self._lag, self._lag_since = lag, now
            self._held.append(samples)
        if not self._held or now - self._lag_since < _CATCH_UP_S:
            return samples[:0]
        lost = self._lost()
        self._count += lost
        self._lags.append(self._lag - lost / self._rate)
        gap = np.full((min(lost, round(_LONGEST_FILL_S * self._rate)), samples.shape[1]), np.nan)
        return np.concatenate([gap, self._release(samples[:0])])

    def _usual_lag(self, lag: float) -> float:
        """The last arrival may have been read late, so the one before it counts too. That one is moved on
        by the usual drift, or a stream that is slower than it declares would pass for a lossy one."""
        lags = self._lags
        if len(lags) < 2 or lag - lags[-2] < DROPOUT_S:
            return lags[-1] if lags else lag
        return min(lags[-1], lags[-2] + max(0.0, float(np.median(np.diff(lags)))))

    def _lost(self) -> int:
        lost = round((self._lag - self._usual) * self._rate)
        wraps = round(lost / self._wrap) * self._wrap if self._wrap else lost
        return wraps if abs(wraps - lost) < _WRAP_TOLERANCE_S * self._rate else lost

    def _release(self, samples: np.ndarray) -> np.ndarray:
        held, self._held = self._held, []
        return np.concatenate([*held, samples]) if held else samples
