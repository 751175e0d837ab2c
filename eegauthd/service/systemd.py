"""The service manager's notification protocol; see sd_notify(3). Without systemd it does nothing."""

import os
import socket
from contextlib import suppress


def notify(message: str) -> None:
    """Send `READY=1`, `WATCHDOG=1` or the like. It never blocks or raises."""
    if address := os.environ.get("NOTIFY_SOCKET"):
        with suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
            manager.setblocking(False)
            manager.sendto(message.encode(), "\0" + address[1:] if address[0] == "@" else address)


def watchdog_interval() -> float | None:
    """Seconds between `WATCHDOG=1` messages, a third of the limit, if this process is watched."""
    limit = os.environ.get("WATCHDOG_USEC", "")
    watched = os.environ.get("WATCHDOG_PID") in (None, str(os.getpid()))
    return int(limit) / 3e6 if watched and limit.isdecimal() and int(limit) else None
