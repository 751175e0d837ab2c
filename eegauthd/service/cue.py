"""Foresees when a hop's last samples will come, so that the daemon can be awake and rehearsed by then."""

import math
import statistics
from collections import deque

LEAD_S = 0.004  # room for one cold rehearsal and several warm ones
LAST_CALL_S = 0.00045  # one that started later would hold the samples up
_HOPS = 3  # remembered, so that one odd arrival misleads nobody


class Cue:
    """Samples come in chunks, each when its last sample is due or later. A wrong guess only wastes effort."""

    def __init__(self, rate: float) -> None:
        self._rate, self._count = rate, 0
        self._origins: deque[float] = deque(maxlen=_HOPS)  # when sample 0 was due, by each hop's arrival
        self._chunks: deque[int] = deque(maxlen=_HOPS)
        self._due, self._given = -math.inf, False

    def wait(self, now: float) -> float:
        """How long a read may block: until the rehearsals start, not at all during them, for ever after."""
        return max(0.0, self._due - LEAD_S - now) if now < self._due - LAST_CALL_S else math.inf

    def partial(self, count: int, now: float) -> bool:
        """Take a read that ended before the hop did, and say whether to rehearse."""
        self._count += count
        rehearse = self.wait(now) == 0
        self._given |= rehearse
        return rehearse

    def complete(self, count: int, now: float, needed: int) -> None:
        """Take the read that ended a hop, when `needed` more samples will end the next."""
        self._count += count
        self._origins.append(now - self._count / self._rate)
        self._chunks.append(count if self._given else 1)  # after a cue, a read holds just the last chunk
        chunk, self._given = statistics.median_low(self._chunks), False
        self._due = min(self._origins) + (self._count + chunk * math.ceil(needed / chunk)) / self._rate
