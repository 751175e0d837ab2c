"""One stream as the worker sees it: messages from its feed come in, and events go out."""

import dataclasses
import logging
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Executor, Future
from functools import partial

import numpy as np
from msgspec.structs import replace

from eegauthd import config
from eegauthd.control import MIN_ENROLMENT_S, MIN_GUEST_S, StreamStatus
from eegauthd.dsp.montage import Montage
from eegauthd.errors import UserError
from eegauthd.events import Event
from eegauthd.identity.announcer import Announcer, Run
from eegauthd.identity.enrolment import Enroller
from eegauthd.identity.session import Session
from eegauthd.identity.template import Enrolment
from eegauthd.identity.wearing import Verdict
from eegauthd.service import clock
from eegauthd.service.enrolling import LiveEnrolment, NextSeconds, VouchedSeconds
from eegauthd.service.feed import Connected, Delivery, Feed, Lost, Message
from eegauthd.service.memory import StreamMemory
from eegauthd.service.publisher import Publisher
from eegauthd.service.recognisers import Recogniser, RecogniserKey, Recognisers
from eegauthd.service.signal_view import view_of
from eegauthd.sources.base import STALL_S, Source
from eegauthd.sources.simulator import SimSource

_HEARTBEAT_S = 0.4
_LATE_S = 0.6  # after a long hop; a silence must be announced before the last lease runs out
_SILENT = Lost("no_samples", "the source has stopped delivering")

log = logging.getLogger(__name__)


@dataclasses.dataclass(frozen=True)
class Services:
    """What all headsets share."""

    run: Run
    recognisers: Recognisers
    publisher: Publisher
    disk: Executor
    post: Callable[["Headset", Message], None]


class Headset:
    """Only the worker calls it, but for `status`, which changes nothing."""

    def __init__(
        self,
        settings: config.Stream,
        decision: config.Decision,
        source: Source,
        memory: StreamMemory,
        services: Services,
    ) -> None:
        self.name, self.settings, self.decision = settings.name, settings, decision
        self.feed = Feed(
            source, decision.hop, self._prepare, services.recognisers, partial(services.post, self)
        )
        self.connection: Connected | None = None  # the latest, even if it has been lost
        self._memory, self._services = memory, services
        self._announcer = Announcer(services.run, self.name, source.live)
        self._absence = Lost("starting", "the daemon is starting")
        self.event = self._announcer.absence(
            time.time(), Verdict("no_signal", "starting"), self._absence.detail
        )
        self._published = clock.now() - _HEARTBEAT_S
        self._session: Session | None = None
        self._last: Delivery | None = None  # None while no frames come
        self._window: np.ndarray | None = None
        self._enrolment: LiveEnrolment | None = None
        self._merely_resembled = False  # how the last event with a user was won
        self._dropped, self._latency = 0, 0.0
        self._throttle = clock.Throttle()

    @property
    def recogniser(self) -> Recogniser | None:
        return self.connection and self._services.recognisers.current[self.connection.key]

    def receive(self, message: Message, rows: Sequence[np.ndarray]) -> None:
        """`rows` is what the embedders made of a delivery's windows, or nothing if they were dropped."""
        self.feed.taken += 1
        match message:
            case Delivery():
                if self._session is not None:
                    self._decide(self._session, message, rows)
            case Connected():
                self._connect(message)
            case Lost():
                self._lose(message)

    def tick(self) -> None:
        """Keep events coming while frames do not. Only `no_signal` is ever repeated with a new lease."""
        if self._last is None:
            if clock.now() - self._published >= _HEARTBEAT_S:
                self._announce_absence()
        elif clock.now() - self.feed.last_delivery > max(STALL_S, self.decision.hop + _LATE_S):
            self._lose(_SILENT)
        if self._enrolment is not None:
            self._enrolment.check_time(self.event)

    def restart(self, why: Lost) -> None:
        """Give up the session, whose state is in doubt, and connect again."""
        self._session = None
        self._lose(why)
        self.feed.reconnect()

    def close(self) -> None:
        self.feed.stop()
        self._lose(Lost("stopped", "the daemon no longer serves this headset"))
        self._memory.save(final=True)

    def vouch(self, name: str, *, learn: bool, may_enrol: bool) -> None:
        session, last = self._session, self._last
        if session is None or last is None:
            raise UserError(f"there is no signal to vouch for: {self._absence.detail}")
        if not last.rate_confirmed:
            raise UserError("the headset's sampling rate is still being checked; try again in a few seconds")
        if learn:
            self._check_free()
        trust = session.wearing.trust
        if not (learn and trust and trust.user == name and trust.learning):  # or keep the wearing so far
            session.vouch(name, learn=learn or (None if may_enrol and self.feed.source.live else False))
            self._publish(session.announce(last.time, last.frame))
            self._memory.save()
        if learn and (trust := session.wearing.trust):
            self._enrolment = VouchedSeconds(partial(self._save, session, name), trust)

    def give_up(self, name: str | None) -> None:
        """With a `name`, only that person's trust."""
        session, last = self._session, self._last
        if session is None or session.wearing.trust is None or name not in (None, session.wearing.trust.user):
            raise UserError(f"{name} is not authenticated" if name else "nobody is authenticated")
        session.wearing.give_up()
        if last is None:
            self._announce_absence()
        else:
            self._publish(session.announce(last.time, last.frame))

    def enrol(self, name: str | None, seconds: float) -> None:
        """Without a `name`, as a guest."""
        if self._session is None or self._last is None:
            raise UserError(f"there is no signal to enrol: {self._absence.detail}")
        self._check_free()
        if name is None and self.event.user:
            raise UserError(f"{self.event.user} is wearing the headset; a guest must be somebody else")
        enroller = Enroller(self._session.model, MIN_ENROLMENT_S if name else MIN_GUEST_S)
        self._enrolment = NextSeconds(name or "", seconds, partial(self._save, self._session, name), enroller)

    def cancel(self) -> None:
        if self._enrolment is not None:
            self._enrolment.fail("the enrolment was cancelled")

    def status(self, signal: bool) -> StreamStatus:
        event, current, last, enrolment = self.event, self.recogniser, self._last, self._enrolment
        status = StreamStatus(
            event=event,
            source=self.settings.source or "",
            settings=self.settings,
            dropped_windows=self._dropped,
            backoff=self._memory.backoff.remaining if event.state == "unrecognized" else 0.0,
            enrolment=enrolment.status(event.quality) if enrolment else None,
        )
        if current is None:
            return status
        model, window = current.model, self._window if signal and last and not last.frame.fault else None
        working = sum(word in ("good", "noisy") for word in event.quality.values()) or len(model.columns)
        return replace(
            status,
            device=model.source.device,
            rate=model.source.rate,
            model=model.name,
            enrolled=len(current.gallery),
            guests=len(current.gallery.guests),
            calibrated=current.gallery.calibrated and not (event.user and self._merely_resembled),
            sees_removal=working >= model.rules.wearing.fewest_to_see_removal,
            notes=list(current.notes),
            measured_rate=self.feed.source.measured_rate if last else None,
            loss=float(last.frame.loss) if last else 0.0,
            latency_ms=round(1000 * self._latency, 2) if last else None,
            signal=None
            if window is None
            else view_of(window, self._announcer.rows, model.features.signal.rate),
        )

    def _prepare(self, montage: Montage) -> RecogniserKey:
        """The slow part of connecting, which the feed's thread does."""
        key = RecogniserKey(self.settings.model, montage, isinstance(self.feed.source, SimSource))
        self._services.recognisers.prepare(key)
        if self.feed.source.live:
            self._memory.load_replay()
        return key

    def _connect(self, connection: Connected) -> None:
        earlier, self.connection = self.connection, connection
        model, memory = connection.recogniser.model, self._memory
        self._session = session = Session.of(
            model,
            connection.recogniser.gallery,
            self.decision,
            announcer=self._announcer,
            backoff=memory.backoff,
            replay=memory.replay,
            on_learnt=lambda name, enrolment: self._save(session, name, enrolment).add_done_callback(_report),
        )
        if earlier is None or earlier.key != connection.key:
            log.info("%s: %s, model %s", self.name, model.source, model.name)
        if self._absence.reason in ("starting", "not_found") or self._absence is _SILENT:
            self._absence = Lost("starting", "waiting for the first samples")

    def _decide(self, session: Session, delivery: Delivery, rows: Sequence[np.ndarray]) -> None:
        frame, current = delivery.frame, self.recogniser
        if current and current.gallery is not session.gallery and current.model is session.model:
            session.set_gallery(current.gallery)
        if self._last is None and self._absence is not _SILENT:  # or else the gap comes as lost samples
            self._memory.backoff.wait(self._memory.elapsed())
        self._last = delivery
        second = session.model.second(frame, rows) if rows else None
        self._publish(session.step(delivery.time, frame, second))
        self._latency = clock.now() - delivery.arrived
        self._memory.after_signal()
        if self._enrolment is not None and self._enrolment.collecting:
            self._enrolment.add(frame, second, self.event)
        if frame.windows:
            self._window = frame.windows[0]
            self._dropped += second is None
            if second is None and self._throttle.allows("dropped"):
                log.warning("%s: the worker is behind; %d windows dropped so far", self.name, self._dropped)

    def _lose(self, why: Lost) -> None:
        self._absence, self._last = why, None
        if self._enrolment is not None:
            self._enrolment.fail(f"the signal was lost: {why.detail}")
        if self._session is not None and why is not _SILENT:
            self._memory.backoff.wait(self._memory.elapsed())
            self._session.wearing.end(why.reason)
        self._announce_absence()
        self._memory.save()

    def _announce_absence(self) -> None:
        verdict = Verdict("no_signal", self._absence.reason)
        if self._session is not None and self._absence is _SILENT:
            verdict = self._session.wearing.pause(clock.now() - self.feed.last_delivery)
        self._publish(self._announcer.absence(time.time(), verdict, self._absence.detail))

    def _publish(self, event: Event) -> None:
        if event.user and self._session and (trust := self._session.wearing.trust):
            self._merely_resembled = trust.uncalibrated
        earlier, self.event, self._published = self.event, event, clock.now()
        self._services.publisher.publish(event, earlier)

    def _check_free(self) -> None:
        if self._enrolment is not None and self._enrolment.collecting:
            raise UserError(f"{self._enrolment.name or 'a guest'} is being enrolled on this headset")

    def _save(self, session: Session, name: str | None, enrolment: Enrolment) -> Future[None]:
        assert self.connection is not None
        enrol = self._services.recognisers.enrol
        return self._services.disk.submit(enrol, self.connection.key, session.model, name, enrolment)


def _report(saving: Future[None]) -> None:
    if error := saving.exception():
        log.warning("a vouched wearing was not learnt: %s", error)
