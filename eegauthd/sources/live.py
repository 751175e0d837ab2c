"""What LSL and BrainFlow sources share: noticing a stall or a wrong rate."""

import time
from abc import abstractmethod

import numpy as np

from eegauthd.dsp.montage import Montage
from eegauthd.sources.base import STALL_S, Source, SourceError
from eegauthd.sources.rate import RateMeter

_LONGEST_WAIT_S = 0.25  # how exactly the start of a stall is known


class LiveSource(Source):
    live = True
    rate_confirmed = False

    def __init__(self, title: str) -> None:
        self.title = title

    @abstractmethod
    def _connect(self) -> Montage:
        """Start the stream. `close` is called if this fails."""

    @abstractmethod
    def _pull(self, timeout: float, at_least: int) -> np.ndarray:
        """Like `read`, but it may return early."""

    def open(self) -> Montage:
        self.measured_rate, self.rate_confirmed = None, False
        try:
            montage = self._connect()
        except BaseException:
            self.close()
            raise
        self._meter = RateMeter(montage.rate)
        self._silence = 0.0
        self._checked = time.monotonic()
        return montage

    def read(self, timeout: float, at_least: int = 1) -> np.ndarray:
        now = time.monotonic()
        deadline = now + timeout
        parts = []
        while True:
            parts.append(self._pull(min(deadline - now, _LONGEST_WAIT_S), max(at_least, 1)))
            now = time.monotonic()
            self._watch(len(parts[-1]), now)
            at_least -= len(parts[-1])
            if at_least <= 0 or now >= deadline:
                return parts[0] if len(parts) == 1 else np.concatenate(parts)

    def _watch(self, count: int, now: float) -> None:
        # Time for which this process was paused is not the stream's silence.
        self._silence = 0.0 if count else self._silence + min(now - self._checked, 2 * _LONGEST_WAIT_S)
        self._checked = now
        if self._silence >= STALL_S:
            raise SourceError("no_samples", f"{self.title} has stopped sending samples")
        if not count:
            return
        meter = self._meter
        meter.add(count, now)
        self.measured_rate, self.rate_confirmed = meter.measured, meter.confirmed
        if meter.wrong:
            raise SourceError(
                "rate_mismatch",
                f"{self.title} declares {meter.declared:g} Hz but delivers {meter.measured:.0f} Hz",
            )
