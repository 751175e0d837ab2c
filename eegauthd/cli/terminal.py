"""What commands show on the terminal, and hear from it."""

import signal
import sys
import threading

from eegauthd.text import printable


def notify(line: str) -> None:
    """A line beside the command's output."""
    print(printable(line), file=sys.stderr, flush=True)


def interrupt_on_signals() -> None:
    """Make SIGTERM and a closed terminal raise `KeyboardInterrupt`, so that a command cleans up."""
    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.default_int_handler)


def stop_on_signals() -> threading.Event:
    """An event that Ctrl-C or SIGTERM sets."""
    stop = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stop.set())
    return stop
