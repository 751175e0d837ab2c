"""Acquisition: one thread a headset, which reads, filters, cuts windows and reconnects."""

import logging
import threading
import time
from collections.abc import Callable
from typing import NamedTuple

from eegauthd.dsp.frame import Frame
from eegauthd.dsp.montage import Montage
from eegauthd.errors import UserError
from eegauthd.events import Reason
from eegauthd.service import clock
from eegauthd.service.recognisers import Recogniser, RecogniserKey, Recognisers
from eegauthd.sources.base import STALL_S, Source, SourceError

MAX_BACKLOG = 256  # messages of one headset that may wait for the worker
RETRY_S = (0.25, 4.0)  # the wait before reconnecting doubles from the first to the second
_STEADY_S = 10.0  # signal for this long resets that wait
_READ_SLACK_S = 0.3

# NumPy lets go of the interpreter at each small step, and feeds that all want it spend their time switching.
_frontend_lock = threading.Lock()

log = logging.getLogger(__name__)


class Connected(NamedTuple):
    key: RecogniserKey
    recogniser: Recogniser


class Delivery(NamedTuple):
    frame: Frame
    recogniser: Recogniser
    rate_confirmed: bool
    time: float  # when its last sample was read, on the wall clock
    arrived: float  # the same on `clock.now`


class Lost(NamedTuple):
    reason: Reason
    detail: str
    misfit: bool = False  # the headset and the settings disagree, and waiting is unlikely to help


Message = Connected | Delivery | Lost


class Feed(threading.Thread):
    def __init__(
        self,
        source: Source,
        hop: float,
        prepare: Callable[[Montage], RecogniserKey],
        recognisers: Recognisers,
        post: Callable[[Message], None],
    ) -> None:
        super().__init__(name="feed", daemon=True)
        self.source = source
        self.last_delivery = clock.now()
        self.taken = 0  # messages that the worker has handled; only the worker writes it
        self._posted = 0
        self._hop, self._prepare, self._recognisers, self._send = hop, prepare, recognisers, post
        self._stopping, self._renewing = threading.Event(), threading.Event()
        self._retry = RETRY_S[0]
        self._doubt_rate = False
        self._throttle = clock.Throttle()

    @property
    def backlog(self) -> int:
        return self._posted - self.taken

    def stop(self) -> None:
        self._stopping.set()

    def reconnect(self) -> None:
        self._renewing.set()

    def run(self) -> None:
        while not self._stopping.is_set():
            try:
                self._connection()
            except EOFError:
                self._post(Lost("stopped", "the recording has ended"))
                return
            self._stopping.wait(self._retry)
            self._retry = min(2 * self._retry, RETRY_S[1])

    def _post(self, message: Message) -> None:
        self._posted += 1
        self._send(message)

    def _connection(self) -> None:
        """Open, read until something goes wrong, say what, and close. Closing can take a while."""
        try:
            self._acquire()
        except EOFError:
            raise
        except SourceError as error:
            self._doubt_rate |= error.reason == "rate_mismatch"
            self._post(Lost(error.reason, str(error)))
        except UserError as error:
            self._post(Lost("wrong_montage", str(error), misfit=True))
        except Exception as error:  # a driver's surprise must not end this headset, or any other
            if self._throttle.allows(type(error).__name__):
                log.exception("a source failed")
            self._post(Lost("device_error", f"{type(error).__name__}: {error}"))
        finally:
            self._close()

    def _close(self) -> None:
        try:
            self.source.close()
        except Exception:
            if self._throttle.allows("close"):
                log.exception("a source could not be closed")

    def _acquire(self) -> None:
        self._renewing.clear()
        key = self._prepare(self.source.open())
        recogniser = self._recognisers.current[key]
        frontend = recogniser.model.frontend(self._hop)
        self.last_delivery = clock.now()
        self._post(Connected(key, recogniser))
        timeout = self._hop + _READ_SLACK_S
        pauses = clock.PauseDetector(timeout + STALL_S)
        while not self._stopping.is_set():
            samples = self.source.read(timeout, frontend.needed)
            when, arrived = time.time(), clock.now()
            if pauses.paused():
                self._post(Lost("suspended", "the machine slept, or the daemon was stopped"))
                return  # what the source has buffered meanwhile is old
            if self._renewing.is_set() or self._recognisers.current[key].model is not recogniser.model:
                self._post(Lost("disconnected", "connecting again"))
                return
            with _frontend_lock:
                frames = frontend.push(samples)
            if not self._deliver(frames, recogniser, when, arrived):
                self._post(Lost("overloaded", "the worker has fallen too far behind"))
                return

    def _deliver(self, frames: list[Frame], recogniser: Recogniser, when: float, arrived: float) -> bool:
        """Hand frames to the worker, unless its queue is full."""
        confirmed = self.source.rate_confirmed
        self._doubt_rate &= not confirmed
        if not frames:
            return True
        self.last_delivery = arrived
        if self._doubt_rate:  # stay in `no_signal`, or each reconnect would look like a new wearing
            return True
        if self.backlog + len(frames) > MAX_BACKLOG:
            return False
        for frame in frames:
            frame.confirmed &= confirmed  # at a wrong rate, anybody may look like somebody else
            self._post(Delivery(frame, recogniser, confirmed, when, arrived))
        if frames[-1].time > _STEADY_S:
            self._retry = RETRY_S[0]
        return True
