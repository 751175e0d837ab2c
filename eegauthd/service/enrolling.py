"""A live enrolment, from the request to the saved template."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from concurrent.futures import Future

from msgspec.structs import replace

from eegauthd.control import MIN_ENROLMENT_S, EnrolmentState, EnrolmentStatus
from eegauthd.dsp.frame import Frame
from eegauthd.errors import UserError
from eegauthd.events import Event, Quality
from eegauthd.identity.enrolment import Enroller, explain
from eegauthd.identity.evidence import Second
from eegauthd.identity.template import Enrolment
from eegauthd.identity.trust import Trust
from eegauthd.service import clock

_PATIENCE_S = 20.0  # and three more for each usable second; later, somebody else may be sitting there

Save = Callable[[Enrolment], Future[None]]


class LiveEnrolment(ABC):
    """Collects one person's signal in one wearing. A guest's `name` is empty. Only the worker calls it."""

    def __init__(self, name: str, needed: float, save: Save) -> None:
        self.name, self.needed, self.seconds = name, needed, 0.0
        self._save = save
        self._asked = clock.now()
        self._saving: Future[None] | None = None
        self._error: str | None = None

    @property
    def collecting(self) -> bool:
        return self._saving is None and self._error is None

    def add(self, frame: Frame, second: Second | None, event: Event) -> None:
        try:
            if enrolment := self._collect(frame, second, event):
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
    def _collect(self, frame: Frame, second: Second | None, event: Event) -> Enrolment | None:
        """The enrolment, once there is enough."""


class NextSeconds(LiveEnrolment):
    """`enroll`: the next usable seconds. It waits for the headset to be put on."""

    def __init__(self, name: str, needed: float, save: Save, enroller: Enroller) -> None:
        super().__init__(name, needed, save)
        self._enroller = enroller

    def _collect(self, frame: Frame, second: Second | None, event: Event) -> Enrolment | None:
        if self.seconds and event.state == "no_signal":
            raise UserError(f"the signal was lost ({event.detail or event.reason})")
        if self.seconds and frame.moved:
            raise UserError("the headset was moved or taken off")
        if event.reason == "replay":
            raise UserError(explain("replay"))
        self._enroller.add(frame, second)
        self.seconds = self._enroller.seconds
        return self._enroller.finish() if round(self.seconds) >= self.needed else None


class VouchedSeconds(LiveEnrolment):
    """`vouch --learn`: the vouched wearing, once enough of it has been tested for a change of wearer."""

    def __init__(self, save: Save, trust: Trust) -> None:
        super().__init__(trust.user, MIN_ENROLMENT_S + trust.untested_s, save)
        self._trust = trust

    def fail(self, why: str) -> None:
        if self.collecting:
            self._trust.discard_learning()  # or it would be saved at the next break after all
        super().fail(why)

    def _collect(self, frame: Frame, second: Second | None, event: Event) -> Enrolment | None:
        if not self._trust.learning:
            why = "the wearer's signal changed too much" if event.user else event.reason
            raise UserError(f"the vouched wearing ended too soon ({why})")
        self.seconds = min(self._trust.tracker.seconds, self.needed)
        enrolment = (
            self._trust.take_enrolment(MIN_ENROLMENT_S) if self._trust.tested >= MIN_ENROLMENT_S else None
        )
        return enrolment and replace(enrolment, origin="enrolled")
