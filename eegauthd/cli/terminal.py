"""What commands show on the terminal, and hear from it."""

import signal
import sys
import threading
from collections.abc import Iterator, Sequence

from eegauthd.errors import printable


def notify(line: str) -> None:
    """A line beside the command's output."""
    print(printable(line), file=sys.stderr, flush=True)


def aligned(rows: Sequence[Sequence[str]]) -> Iterator[str]:
    """The lines of a table."""
    cells = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return ("  ".join(map(str.ljust, row, widths)).rstrip() for row in cells)


def stop_on_signals() -> threading.Event:
    """An event that Ctrl-C or SIGTERM sets."""
    stop = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stop.set())
    return stop
