"""What the dashboard remembers of the events that it has seen."""

import math
from collections import defaultdict, deque

from eegauthd.events import Event

STEP_S = 0.5  # one column of the trust chart
_STEPS = 400
_CHANGES = 50


class History:
    def __init__(self) -> None:
        self.latest: dict[str, Event] = {}
        self.changes: deque[Event] = deque(maxlen=_CHANGES)  # the newest first
        self._trust: defaultdict[str, deque[tuple[int, float]]] = defaultdict(lambda: deque(maxlen=_STEPS))

    def add(self, event: Event) -> None:
        if not event.stream:  # the client's word that no daemon has been heard yet
            return
        last = self.latest.get(event.stream)
        if last is None or (last.state, last.user) != (event.state, event.user):
            self.changes.appendleft(event)
        self.latest[event.stream] = event
        trust, step = self._trust[event.stream], int(event.time / STEP_S)
        if trust and trust[-1][0] == step:
            trust.pop()
        trust.append((step, math.nan if event.state == "no_signal" else event.trust))

    def trust(self, stream: str, steps: int) -> list[float]:
        """The last `steps` values, oldest first. NaN where there was no signal, or nobody was looking."""
        known = dict(self._trust[stream])
        end = self._trust[stream][-1][0] if known else 0
        return [known.get(step, known.get(step - 1, math.nan)) for step in range(end - steps + 1, end + 1)]
