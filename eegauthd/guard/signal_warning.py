"""When to warn a wearer that poor signal is about to cost them their trust."""

import math

from eegauthd.advice import SIGNAL_FAULTS
from eegauthd.events import Event

POOR_FOR_S = 3.0  # a blink or a swallow passes sooner
QUIET_FOR_S = 60.0


class SignalWarning:
    def __init__(self) -> None:
        self._poor_since: dict[str, float] = {}
        self._warned = -math.inf

    def is_due(self, event: Event, now: float) -> bool:
        """Take the next event of a wearing that is trusted or can be resumed."""
        if event.reason not in SIGNAL_FAULTS:
            self._poor_since.pop(event.stream, None)
            return False
        lasted = now - self._poor_since.setdefault(event.stream, now)
        if due := lasted >= POOR_FOR_S and now - self._warned >= QUIET_FOR_S:
            self._warned = now
        return due
