"""The daemon as a process: signals, logs, and systemd's readiness, reload and watchdog."""

import gc
import logging
import os
import queue
import signal
import sys
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack
from logging.handlers import MemoryHandler

from eegauthd.config import Config
from eegauthd.errors import UserError
from eegauthd.paths import Paths
from eegauthd.service import systemd
from eegauthd.service.daemon import Daemon
from eegauthd.text import printable

_PRIORITIES = {logging.INFO: 6, logging.WARNING: 4}  # of syslog; anything else is an error

Display = Callable[[threading.Event], None]  # shows the daemon until the event is set or the user quits

log = logging.getLogger(__name__)


class LineFormatter(logging.Formatter):
    """One line a record. The journal has its own times, and reads a priority from the line's start."""

    def __init__(self, journal: bool) -> None:
        super().__init__(datefmt="%Y-%m-%d %H:%M:%S")
        self._journal = journal

    def format(self, record: logging.LogRecord) -> str:
        lines = [record.getMessage()]
        if record.exc_info:
            lines += self.formatException(record.exc_info).splitlines()
        if self._journal:
            prefix = f"<{_PRIORITIES.get(record.levelno, 3)}>"
        else:
            prefix = f"{self.formatTime(record, self.datefmt)} {record.levelname.lower()}: "
        return "\n".join(prefix + printable(line) for line in lines)


def serve(read_config: Callable[[], Config], paths: Paths, display: Display | None = None) -> None:
    """Run until SIGINT or SIGTERM. SIGHUP reads the config again."""
    news: queue.SimpleQueue[int | Exception] = queue.SimpleQueue()  # safe to use in a signal handler
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda received, _: news.put(received))
    start_logging = _hold_logs(silent=display is not None)
    on_terminal = os.isatty(2)
    gc.disable()  # starting makes many objects and no garbage
    with Daemon(read_config(), paths, on_failure=news.put) as daemon, ExitStack() as stack:
        gc.freeze()  # or each full collection would walk them all, and hold a decision up
        gc.enable()
        log.info("ready; events are at %s", paths.events_endpoint)
        start_logging()
        systemd.notify("READY=1")
        stack.callback(systemd.notify, "STOPPING=1")
        if display is not None:
            _show(display, stack, on_exit=lambda: news.put(signal.SIGINT))
        while (item := _next(news, daemon)) == signal.SIGHUP and on_terminal == os.isatty(2):
            _reload(daemon, read_config)  # but a SIGHUP from a terminal that has gone ends the daemon
        if isinstance(item, Exception):
            raise item


def _hold_logs(silent: bool) -> Callable[[], None]:
    """Keep records back until the function returned is called, so a failed start prints just its cause."""
    root = logging.getLogger()
    held = MemoryHandler(capacity=sys.maxsize, flushLevel=sys.maxsize, flushOnClose=False)
    output = logging.NullHandler() if silent else logging.StreamHandler()
    output.setFormatter(LineFormatter(journal="JOURNAL_STREAM" in os.environ and not os.isatty(2)))
    root.addHandler(held)
    logging.getLogger("eegauthd").setLevel(logging.INFO)

    def release() -> None:
        held.setTarget(output)
        held.capacity = 1
        held.flush()

    return release


def _show(display: Display, stack: ExitStack, on_exit: Callable[[], None]) -> None:
    stop = threading.Event()

    def show() -> None:
        try:
            display(stop)
        finally:
            on_exit()

    thread = threading.Thread(target=show, name="dashboard")
    thread.start()
    stack.callback(thread.join)
    stack.callback(stop.set)


def _next(news: "queue.SimpleQueue[int | Exception]", daemon: Daemon) -> int | Exception:
    """The next signal or failure. Meanwhile the watchdog is fed, but only while the worker responds."""
    interval = systemd.watchdog_interval()
    while True:
        if interval is not None and daemon.responds(interval):
            systemd.notify("WATCHDOG=1")
        try:
            return news.get(timeout=interval or 1.0)  # a signal that reaches another thread wakes nobody
        except queue.Empty:
            continue


def _reload(daemon: Daemon, read_config: Callable[[], Config]) -> None:
    systemd.notify(f"RELOADING=1\nMONOTONIC_USEC={time.monotonic_ns() // 1000}")
    try:
        daemon.reload(read_config())
        log.info("the config was reloaded")
    except (UserError, OSError) as error:
        log.error("the old config stays: %s", error)
    systemd.notify("READY=1")
