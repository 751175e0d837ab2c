"""One stream as the worker sees it: messages from its feed come in, and events go out."""

import dataclasses
import logging
import time
from collections.abc import Callable
from concurrent.futures import Executor
from functools import partial
from typing import TYPE_CHECKING, Any

from msgspec.structs import replace

from eegauthd import config
from eegauthd.control import StreamStatus
from eegauthd.dsp.montage import Montage
from eegauthd.errors import UserError
from eegauthd.events import Event
from eegauthd.service import clock
from eegauthd.service.announcer import Announcer, Run
from eegauthd.service.enrolling import FreshSitting, Save, Sitting, VouchedSitting
from eegauthd.service.feed import Connected, Delivery, Feed, Lost, Message
from eegauthd.service.memory import StreamMemory
from eegauthd.service.publisher import Publisher
from eegauthd.service.roster import Roster, Slot
from eegauthd.service.signal_view import view_of
from eegauthd.sources.base import STALL_S, Source

if TYPE_CHECKING:
    import numpy as np

    from eegauthd.identity.decider import Decider, Verdict
    from eegauthd.identity.gallery import Gallery

_HEARTBEAT_S = 0.4
_UNDECIDED: dict[str, Any] = {
    "state": "verifying",
    "reason": "collecting",
    "user": None,
    "via": None,
    "trust": 0.0,
}

log = logging.getLogger(__name__)


@dataclasses.dataclass(frozen=True)
class Services:
    """What all headsets share."""

    run: Run
    roster: Roster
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
        self.feed = Feed(source, decision.hop, self._prepare, partial(services.post, self))
        self.connection: Connected | None = None  # the latest, even if it has been lost
        self._memory, self._services = memory, services
        self._announcer = Announcer(services.run, self.name, source.live)
        self._absence = Lost("starting", "the daemon is starting")
        self.event = self._announcer.absence(time.time(), "starting", self._absence.detail)
        self._published = clock.now() - _HEARTBEAT_S
        self._decider: Decider | None = None
        self._gallery: Gallery | None = None
        self._last: Delivery | None = None  # None while no frames come
        self._sitting: Sitting | None = None
        self._dropped, self._latency = 0, 0.0
        self._throttle = clock.Throttle()

    def receive(self, message: Message, embedding: "np.ndarray | None") -> None:
        self.feed.taken += 1
        match message:
            case Delivery():
                if self._decider is not None:
                    self._decide(self._decider, message, embedding)
            case Connected():
                self._connect(message)
            case Lost():
                self._lose(message)

    def tick(self) -> None:
        """Keep events coming while frames do not. Only `no_signal` is ever repeated with a new lease."""
        if self._last is None:
            if clock.now() - self._published >= _HEARTBEAT_S:
                self._announce_absence()
        elif clock.now() - self.feed.last_delivery > STALL_S + self.decision.hop:
            self._lose(Lost("no_samples", "the source has stopped delivering"))
        if self._sitting is not None:
            self._sitting.check_time(self.event)

    def restart(self, why: Lost) -> None:
        """Give up the decider, whose state is in doubt, and connect again."""
        self._decider = None
        self._lose(why)
        self.feed.reconnect()

    def close(self) -> None:
        self.feed.stop()
        self._lose(Lost("stopped", "the daemon no longer serves this headset"))
        self._memory.save(final=True)

    def vouch(self, name: str, learn: bool) -> None:
        decider, last = self._decider, self._last
        if decider is None or last is None:
            raise UserError(f"there is no signal to vouch for: {self._absence.detail}")
        if not last.rate_confirmed:
            raise UserError("the headset's sampling rate is still being checked; try again in a few seconds")
        if learn:
            self._check_free()
        if not (learn and (self.event.user, self.event.via) == (name, "vouch")):  # keep the wearing so far
            self._announce(decider.vouch(name), last)
            self._memory.save()
        if learn:
            self._sitting = VouchedSitting(name, self._saver(name, last), decider)

    def enrol(self, name: str, seconds: float) -> None:
        if self._last is None:
            raise UserError(f"there is no signal to enrol: {self._absence.detail}")
        from eegauthd.identity.enrolment import Enroller

        self._check_free()
        enroller = Enroller(self._last.recogniser.model, self.decision.hop)
        self._sitting = FreshSitting(name, seconds, self._saver(name, self._last), enroller)

    def cancel(self) -> None:
        if self._sitting is not None:
            self._sitting.fail("the enrolment was cancelled")

    def status(self, signal: bool) -> StreamStatus:
        event, connection, last, sitting = self.event, self.connection, self._last, self._sitting
        status = StreamStatus(
            event=event,
            source=self.settings.source or "",
            settings=self.settings,
            dropped_windows=self._dropped,
            enrolment=sitting.status(event.quality) if sitting else None,
        )
        if connection is not None:
            current = connection.slot.current
            status = replace(
                status,
                device=connection.montage.device,
                rate=connection.montage.rate,
                model=current.model.name,
                enrolled=len(current.gallery),
                notes=list(current.notes),
            )
        if last is not None:
            model, window = last.recogniser.model, last.frame.window if signal else None
            status = replace(
                status,
                measured_rate=self.feed.source.measured_rate,
                loss=float(last.frame.loss),
                latency_ms=round(1000 * self._latency, 2),
                signal=None if window is None else view_of(window, self._announcer.rows, model.signal.rate),
            )
        return status

    def _prepare(self, montage: Montage) -> Slot:
        """The slow part of connecting, which the feed's thread does."""
        slot = self._services.roster.slot(self.settings.model, montage)
        if self.feed.source.live:
            self._memory.load_replay()
        return slot

    def _connect(self, connection: Connected) -> None:
        from eegauthd.identity.decider import Decider

        earlier, self.connection = self.connection, connection
        model, self._gallery = connection.recogniser.model, connection.recogniser.gallery
        self._decider = Decider(
            model, self._gallery, self.decision, self._memory.backoff, self._memory.replay
        )
        self._announcer.use(model, connection.montage)
        if earlier is None or earlier.montage != connection.montage:
            log.info("%s: %s, model %s", self.name, connection.montage, model.name)
        if self._absence.reason in ("starting", "not_found"):
            self._absence = Lost("starting", "waiting for the first samples")

    def _decide(self, decider: "Decider", delivery: Delivery, embedding: "np.ndarray | None") -> None:
        assert self.connection is not None
        current = self.connection.slot.current
        if current.gallery is not self._gallery and current.model is delivery.recogniser.model:
            self._gallery = current.gallery
            decider.set_gallery(current.gallery)
        if self._last is None:
            decider.interrupt("starting", self._memory.elapsed())
        self._last = delivery
        self._announce(decider.step(delivery.frame, embedding), delivery, embedding)
        self._latency = clock.now() - delivery.arrived
        self._memory.after_signal()
        if self._sitting is not None and self._sitting.collecting:
            self._sitting.add(delivery.frame, embedding, self.event)
        if embedding is None and delivery.frame.window is not None:
            self._dropped += 1
            if self._throttle.allows("dropped"):
                log.warning("%s: the worker is behind; %d windows dropped so far", self.name, self._dropped)

    def _announce(
        self, verdict: "Verdict", delivery: Delivery, embedding: "np.ndarray | None" = None
    ) -> None:
        judged = verdict.state in ("authenticated", "unrecognized") and verdict.reason != "backoff"
        if judged and not delivery.rate_confirmed:  # at a wrong rate, anybody may look like somebody else
            verdict = dataclasses.replace(verdict, **_UNDECIDED)
        self._publish(self._announcer.decision(delivery.time, verdict, delivery.frame, embedding))

    def _lose(self, why: Lost) -> None:
        self._absence, self._last = why, None
        self._announce_absence()
        if self._sitting is not None:
            self._sitting.fail(f"the signal was lost: {why.detail}")
        if self._decider is not None:
            self._decider.interrupt(why.reason, self._memory.elapsed())
            self._memory.save()

    def _announce_absence(self) -> None:
        self._publish(self._announcer.absence(time.time(), self._absence.reason, self._absence.detail))

    def _publish(self, event: Event) -> None:
        earlier, self.event, self._published = self.event, event, clock.now()
        self._services.publisher.publish(event, earlier)

    def _check_free(self) -> None:
        if self._sitting is not None and self._sitting.collecting:
            raise UserError(f"{self._sitting.name} is being enrolled on this headset")

    def _saver(self, name: str, delivery: Delivery) -> Save:
        enrol = partial(self._services.roster.enrol, name, delivery.recogniser.model)
        return lambda enrolment: self._services.disk.submit(enrol, enrolment)
