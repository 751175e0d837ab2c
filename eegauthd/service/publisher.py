"""Where events go: to subscribers, and the notable ones to the log and the audit log."""

import logging
from concurrent.futures import Executor

import msgspec
import zmq

from eegauthd.control import summary
from eegauthd.events import Event, topic
from eegauthd.service import clock
from eegauthd.store.audit import AuditLog

_MORE = int(zmq.SNDMORE)  # an enum is slow to test
_ABOUT_PEOPLE = ("authenticated", "unrecognized")

log = logging.getLogger(__name__)


class Publisher:
    def __init__(self, socket: zmq.Socket, audit: AuditLog, disk: Executor) -> None:
        self._socket, self._audit, self._disk = socket, audit, disk
        self._encode = msgspec.json.Encoder().encode
        self._throttle = clock.Throttle()

    def publish(self, event: Event, earlier: Event) -> None:
        """It never waits: ZeroMQ drops what a slow subscriber has no room for, and `disk` does the rest."""
        self._socket.send(topic(event.stream), _MORE)
        self._socket.send(self._encode(event))
        if event.changed or (event.state == "no_signal" and event.reason != earlier.reason):
            # A failing device may change state every second, and would push all else out of both logs.
            personal = event.state in _ABOUT_PEOPLE or earlier.state in _ABOUT_PEOPLE
            if personal or self._throttle.allows((event.stream, event.state, event.reason)):
                self._disk.submit(self._record, event)

    def _record(self, event: Event) -> None:
        log.info("%s", summary(event))
        if event.changed:
            fields = ("stream", "live", "state", "user", "via", "reason")
            self._audit.record("change", event.time, **{field: getattr(event, field) for field in fields})
