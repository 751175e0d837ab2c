"""Time that keeps running while the machine sleeps, and things timed by it."""

import time
from collections.abc import Hashable

_CLOCK = getattr(time, "CLOCK_BOOTTIME", time.CLOCK_MONOTONIC)  # macOS counts sleep in the latter
_SHORTEST_SLEEP_S = 0.25


def now() -> float:
    return time.clock_gettime(_CLOCK)


class PauseDetector:
    """Notices that the machine slept, or that this process was stopped for more than `limit` seconds."""

    def __init__(self, limit: float) -> None:
        self._limit = limit
        self._last = now(), time.monotonic()

    def paused(self) -> bool:
        """Whether there was a pause since the last call."""
        last, self._last = self._last, (now(), time.monotonic())
        elapsed, awake = self._last[0] - last[0], self._last[1] - last[1]
        return elapsed > self._limit or elapsed - awake > _SHORTEST_SLEEP_S


class Throttle:
    """Lets each kind of message through once in a period, so that a lasting fault cannot flood a log."""

    def __init__(self, period: float = 300.0) -> None:
        self._period = period
        self._next: dict[Hashable, float] = {}

    def allows(self, kind: Hashable) -> bool:
        if now() < self._next.get(kind, 0.0):
            return False
        self._next[kind] = now() + self._period
        return True
