"""Tells the user what the guard does: in its log, and by the Desktop Notifications Specification."""

import asyncio
import html
import logging

from jeepney import DBusAddress, new_method_call

from eegauthd.guard import session_bus
from eegauthd.text import printable

_NAME = "org.freedesktop.Notifications"
_SERVER = DBusAddress("/org/freedesktop/Notifications", _NAME, _NAME)
_NORMAL, _CRITICAL = 1, 2  # a critical one stays until it is dismissed or replaced
_BACKLOG = 8

log = logging.getLogger(__name__)


class Notifier:
    """Nothing waits for the desktop. A notification replaces the last one of its topic."""

    def __init__(self) -> None:
        self._queue: asyncio.Queue[tuple[str, str, str, bool]] = asyncio.Queue(_BACKLOG)

    def tell(self, title: str, text: str, *, urgent: bool = False, topic: str = "state") -> None:
        title, text = printable(title), printable(text)
        log.log(logging.WARNING if urgent else logging.INFO, "%s. %s", title, text)
        if self._queue.full():
            self._queue.get_nowait()
        self._queue.put_nowait((topic, title, text, urgent))

    async def deliver(self) -> None:
        shown: dict[str, int] = {}
        while True:
            topic, title, text, urgent = await self._queue.get()
            body = html.escape(text, quote=False)  # it is read as markup, and the title is not
            hints = {"urgency": ("y", _CRITICAL if urgent else _NORMAL)}
            icon = "dialog-warning" if urgent else "security-high"
            arguments: tuple[object, ...] = (
                "eegauthd",
                shown.get(topic, 0),
                icon,
                title,
                body,
                [],
                hints,
                -1,
            )
            request = new_method_call(_SERVER, "Notify", "susssasa{sv}i", arguments)
            shown[topic] = await session_bus.call(request) or 0
