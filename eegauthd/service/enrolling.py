"""A live enrolment, from the request to the saved template."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from concurrent.futures import Future
from typing import TYPE_CHECKING

from eegauthd.control import MIN_ENROLMENT_S, EnrolmentState, EnrolmentStatus
from eegauthd.errors import UserError
from eegauthd.events import Event, Quality
from eegauthd.identity.template import Enrolment
from eegauthd.service import clock

if TYPE_CHECKING:
    import numpy as np

    from eegauthd.dsp.frontend import Frame
    from eegauthd.identity.decider import Decider
    from eegauthd.identity.enrolment import Enroller

_PATIENCE_S = 20.0  # and three more for each usable second; later, somebody else may be sitting there

Save = Callable[[Enrolment], Future[None]]


class Sitting(ABC):
    """Collects one person's signal within one wearing. Only the worker changes it."""

    def __init__(self, name: str, needed: float, save: Save) -> None:
        self.name, self.needed, self.seconds = name, needed, 0.0
        self._save = save
        self._asked = clock.now()
        self._saving: Future[None] | None = None
        self._error: str | None = None

    @property
    def collecting(self) -> bool:
        return self._saving is None and self._error is None

    def add(self, frame: "Frame", embedding: "np.ndarray | None", event: Event) -> None:
        try:
            if enrolment := self._collect(frame, embedding, event):
                self.seconds = enrolment.seconds
                self._saving = self._save(enrolment)
        except UserError as error:
            self.fail(str(error))

    def check_time(self, event: Event) -> None:
        if clock.now() > self._asked + _PATIENCE_S + 3 * self.seconds:
            why = event.detail or event.reason
            self.fail(f"only {self.seconds:.0f} s of the {self.needed:.0f} s needed were usable ({why})")

    def fail(self, why: str) -> None:
        if self.collecting:
            self._error = why

    def status(self, quality: dict[str, Quality]) -> EnrolmentStatus:
        saved = self._saving if self._saving and self._saving.done() else None
        error = str(saved.exception()) if saved and saved.exception() else self._error
        state: EnrolmentState = "failed" if error else "done" if saved else "collecting"
        return EnrolmentStatus(self.name, state, self.seconds, self.needed, quality, error)

    @abstractmethod
    def _collect(self, frame: "Frame", embedding: "np.ndarray | None", event: Event) -> Enrolment | None:
        """The enrolment, once there is enough."""


class FreshSitting(Sitting):
    """`enroll`: the next usable seconds. It waits for the headset to be put on."""

    def __init__(self, name: str, needed: float, save: Save, enroller: "Enroller") -> None:
        super().__init__(name, needed, save)
        self._enroller = enroller

    def _collect(self, frame: "Frame", embedding: "np.ndarray | None", event: Event) -> Enrolment | None:
        if event.state == "no_signal" and self.seconds:
            raise UserError(f"the signal was lost ({event.detail or event.reason})")
        if event.reason == "replay":
            from eegauthd.identity.enrolment import explain

            raise UserError(explain("replay"))
        self._enroller.add(frame, embedding)
        self.seconds = self._enroller.seconds
        return self._enroller.finish() if round(self.seconds) >= self.needed else None


class VouchedSitting(Sitting):
    """`vouch --learn`: the vouched wearing, as soon as it is long enough."""

    def __init__(self, name: str, save: Save, decider: "Decider") -> None:
        super().__init__(name, MIN_ENROLMENT_S, save)
        self._decider = decider
        self._start: float | None = None

    def _collect(self, frame: "Frame", embedding: "np.ndarray | None", event: Event) -> Enrolment | None:
        if (event.user, event.via) != (self.name, "vouch"):
            raise UserError(f"the vouched wearing ended too soon ({event.reason})")
        self._start = frame.time if self._start is None else self._start
        self.seconds = min(frame.time - self._start, self.needed)
        return self._decider.wearing_enrolment()
