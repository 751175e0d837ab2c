"""The demo: simulated wearers come and go, and a real daemon has to notice."""

import logging
import queue
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, nullcontext
from functools import partial
from logging.handlers import QueueHandler
from pathlib import Path

from eegauthd.client import Client
from eegauthd.config import Config, Stream
from eegauthd.control import MIN_ENROLMENT_S, Enroll, Status, summary
from eegauthd.dashboard.live import show
from eegauthd.errors import UserError
from eegauthd.events import Event, State
from eegauthd.paths import Paths
from eegauthd.service.daemon import Daemon
from eegauthd.sources.simulator import SimSource

NOTICE = "The daemon is real. The wearers are simulated, and unrealistically distinct."
OWNER, STRANGER = "ada", "stranger"
_STREAM = Stream(name="demo", source="sim:demo", model="any")
_PATIENCE_S = 60.0  # for each thing that has to happen


class Demonstration:
    """Changes who wears the headset, and checks the daemon's events against that."""

    def __init__(self, client: Client, headset: SimSource, tell: Callable[[str], None]) -> None:
        self._client, self._headset, self._tell = client, headset, tell

    def play(self) -> None:
        self._tell(f"1/4 The owner, {OWNER}, is enrolled from {MIN_ENROLMENT_S} s of signal.")
        self._until("verifying", "no signal came")
        self._enrol()
        self._tell("2/4 The daemon has to recognise her by EEG alone.")
        self._until("authenticated", "the owner was not recognised")
        self._hold(20, lambda event: event.user == OWNER, "the owner did not stay authenticated")
        self._tell("3/4 A stranger takes over with no gap. Noticing takes 30 s.")
        self._headset.wear(STRANGER)
        loss = self._until("unrecognized", "the stranger was not refused")
        if loss.reason not in ("wearer_changed", "not_resumed"):
            raise UserError(f"the demo failed: the change of wearer was not noticed; {summary(loss)}")
        self._hold(6, lambda event: event.user is None, "the stranger was admitted")
        self._tell("4/4 The headset comes off.")
        self._headset.wear(None)
        self._until("no_signal", "the headset's removal was not noticed")
        self._hold(2, lambda event: event.state == "no_signal", "a flat line was taken for a wearer")

    def _enrol(self) -> None:
        reply = self._client.request(Enroll(OWNER, MIN_ENROLMENT_S))
        while (enrolment := reply.streams[0].enrolment) and enrolment.state == "collecting":
            time.sleep(0.2)
            reply = self._client.request(Status())
        if enrolment is None or enrolment.error:
            raise UserError(f"the demo failed: the owner was not enrolled ({enrolment and enrolment.error})")
        self._tell(f"    enrolled {OWNER}")

    def _until(self, state: State, failure: str) -> Event:
        event = self._first(lambda event: event.state == state, _PATIENCE_S)
        if event is None:
            raise UserError(f"the demo failed: {failure} within {_PATIENCE_S:.0f} s")
        self._tell(f"    {summary(event)}")
        return event

    def _hold(self, seconds: float, expected: Callable[[Event], bool], failure: str) -> None:
        if event := self._first(lambda event: not expected(event), seconds):
            raise UserError(f"the demo failed: {failure}; {summary(event)}")

    def _first(self, wanted: Callable[[Event], bool], timeout: float) -> Event | None:
        """Among the daemon's own events. A lease that a busy machine lets lapse is not its decision."""
        with closing(self._client.events(timeout)) as events:
            return next((e for e in events if e.reason != "lease_expired" and wanted(e)), None)


def demonstrate(*, dashboard: bool) -> None:
    """Play it on a daemon of its own, whose state and sockets are gone afterwards."""
    print(NOTICE, flush=True)
    headset = SimSource(OWNER)
    with tempfile.TemporaryDirectory(prefix="eegauthd-") as home:
        paths = Paths.under(Path(home))
        with (
            _without_errors(),
            Daemon(Config(streams=(_STREAM,), compute="cpu"), paths, sources={_STREAM.name: headset}),
            _captioned(paths) if dashboard else nullcontext(partial(print, flush=True)) as tell,
        ):
            Demonstration(Client(paths), headset, tell).play()
    print("The owner was admitted, the stranger refused, and the headset's removal noticed.")


@contextmanager
def _without_errors() -> Iterator[None]:
    """The daemon survives a fault of its own, and only logs it. That must not pass for a good demo."""
    errors: queue.SimpleQueue[logging.LogRecord] = queue.SimpleQueue()
    handler, logger = QueueHandler(errors), logging.getLogger("eegauthd")
    handler.setLevel(logging.ERROR)
    logger.addHandler(handler)
    try:
        yield
    finally:
        logger.removeHandler(handler)
        if not errors.empty():
            title, *trace = errors.get().getMessage().splitlines()
            raise UserError(": ".join(["the demo failed: the daemon logged an error", title, *trace[-1:]]))


@contextmanager
def _captioned(paths: Paths) -> Iterator[Callable[[str], None]]:
    """The dashboard, under the title of the present scene. What was told is printed once it closes."""
    told: list[str] = []

    def caption() -> str:
        scene = next((line for line in reversed(told) if not line.startswith(" ")), "")
        return f"Simulated wearers. {scene}"

    stop = threading.Event()
    display = threading.Thread(target=show, args=(paths, stop, caption), name="dashboard")
    display.start()
    try:
        yield told.append
    finally:
        stop.set()
        display.join()
        print(*told, sep="\n")
