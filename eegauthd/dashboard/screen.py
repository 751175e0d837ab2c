"""Lays the panels out for a terminal of a given size."""

import textwrap
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice

from rich.console import Group
from rich.text import Text

from eegauthd.client.guards import GuardStatus, describe
from eegauthd.client.leases import current
from eegauthd.control import Reply, StreamStatus
from eegauthd.dashboard import panels
from eegauthd.dashboard.history import History
from eegauthd.events import Event
from eegauthd.text import printable

MOST_IN_DETAIL = 4  # with more headsets than this, there is only the list
_FIXED_ROWS = 6  # three titles, the threshold, band power and the link
_MOST_CHANNEL_COLUMNS = 8
_MOST_REMARKS = 5  # rows
_MOST_ON_GUARDS = 4


@dataclass(frozen=True)
class Screen:
    history: History
    width: int
    height: int
    guards: Sequence[GuardStatus] | None = None  # None to say nothing of them

    def draw(self, reply: Reply | str, caption: str = "", turn: int = 0) -> Group:
        """`reply` is the daemon's status, or why there is none. Several headsets take turns."""
        lines = self._wrapped(caption, "bold") + self._guarded()
        if isinstance(reply, str):
            lines += [Text("eegauthd  waiting for the daemon", "bold"), *self._wrapped(reply)]
        elif len(reply.streams) > MOST_IN_DETAIL:
            lines += self._overview(reply.streams, self.height - len(lines) - 5, turn)
        elif reply.streams:
            focus = reply.streams[turn % len(reply.streams)]
            lines += [self._listed(status, focus) for status in reply.streams if len(reply.streams) > 1]
            lines += self._detail(focus, reply.compute, self.height - len(lines))
        recent = islice(self.history.changes, max(0, self.height - len(lines) - 1))
        lines += panels.changes(recent, self.width, name_streams=len(self.history.latest) > 1)
        return Group(Text("\n", no_wrap=True, overflow="crop").join(lines[: self.height]))

    def _guarded(self) -> list[Text]:
        if self.guards is None:
            return []
        colour = "green" if self.guards and all(guard.state == "armed" for guard in self.guards) else "yellow"
        return [line for text in describe(self.guards) for line in self._wrapped(text, colour)][
            :_MOST_ON_GUARDS
        ]

    def _detail(self, status: StreamStatus, compute: str, height: int) -> list[Text]:
        event = self._event(status)
        lines = [panels.header(status, compute), panels.verdict(event)]
        lines += [line for text in panels.remarks(status, event) for line in self._wrapped(text)][
            :_MOST_REMARKS
        ]
        free = height - len(lines) - _FIXED_ROWS
        fewest = -(-len(event.quality) // _MOST_CHANNEL_COLUMNS)
        grid = panels.channels(event.quality, status.signal, self.width, max(1, fewest, free - 6))
        chart = panels.trust(self.history, event, self.width, min(max(1, (free - len(grid) + 1) // 2), 6))
        return [*lines, *chart, *grid, panels.band_power(status.signal, self.width), panels.link(status)]

    def _overview(self, streams: list[StreamStatus], height: int, turn: int) -> list[Text]:
        rows = max(1, height - 1)
        pages = -(-len(streams) // rows)
        states = Counter(self._event(status).state for status in streams)
        counts = ", ".join(f"{count} {state}" for state, count in states.most_common())
        title = f"{len(streams)} headsets, page {turn % pages + 1} of {pages}; --stream shows one in full"
        page = streams[turn % pages * rows :][:rows]
        return [Text(counts, "bold"), panels.rule(title, self.width), *(self._listed(s, None) for s in page)]

    def _listed(self, status: StreamStatus, focus: StreamStatus | None) -> Text:
        return panels.headset(status, self._event(status), self.history, self.width, focused=status is focus)

    def _event(self, status: StreamStatus) -> Event:
        """The subscriber's view, in which a lease that has run out says `no_signal`."""
        return self.history.latest.get(status.event.stream) or current(status.event)

    def _wrapped(self, text: str, style: str = "") -> list[Text]:
        return [Text(line, style) for line in textwrap.wrap(printable(text), self.width)]
