"""The state machine: frames and embeddings in, verdicts out, all on sample time."""

from dataclasses import dataclass, field, replace

import numpy as np

from eegauthd.config import Decision
from eegauthd.control import MIN_ENROLMENT_S
from eegauthd.dsp.frontend import Frame
from eegauthd.dsp.quality import STRETCH_S
from eegauthd.errors import UserError
from eegauthd.events import Reason, State, Via
from eegauthd.identity import admission
from eegauthd.identity.backoff import Backoff
from eegauthd.identity.enrolment import explain, make_enrolment
from eegauthd.identity.evidence import Seconds
from eegauthd.identity.gallery import Gallery
from eegauthd.identity.liveness import Liveness
from eegauthd.identity.model import Model
from eegauthd.identity.replay import ReplayMemory
from eegauthd.identity.template import Enrolment
from eegauthd.identity.tracker import SEED_S, Tracker

NO_HEAD_S = 1.5
RIDE_OUT_S = 10.0
_RECOVERY = 2.0  # seconds of unusable signal that one usable second makes up for
_TRUSTED: dict[Via, Reason] = {"eeg": "match", "vouch": "vouched"}


@dataclass(frozen=True, slots=True)
class Verdict:
    state: State
    reason: Reason
    wearing: int
    user: str | None = None
    via: Via | None = None
    trust: float = 0.0


@dataclass
class _Wearing:
    """All that is forgotten when the headset comes off."""

    seconds: Seconds
    liveness: Liveness | None
    attempts: int = 0
    attempt: list[np.ndarray] = field(default_factory=list)  # the seconds of the attempt under way
    recent: list[np.ndarray] = field(default_factory=list)  # the last few unbroken seconds
    tracker: Tracker | None = None


class Decider:
    """Decides who wears one headset. `replay` is None for a source that is not live."""

    def __init__(
        self,
        model: Model,
        gallery: Gallery,
        settings: Decision,
        backoff: Backoff,
        replay: ReplayMemory | None,
    ) -> None:
        self.verdict = Verdict("no_signal", "starting", 0)
        self._model, self._gallery, self._settings = model, gallery, settings
        self._calibration, self._backoff, self._replay = model.calibration, backoff, replay
        # A fault spoils every window that holds part of it, so it shows for longer than it lasts.
        self._patience = RIDE_OUT_S + model.signal.window + STRETCH_S
        self._headless = self._unusable = 0.0
        self._fault: str | None = "settling"
        self._wearing = self._new_wearing()

    def step(self, frame: Frame, embedding: np.ndarray | None) -> Verdict:
        """Take the next frame. A usable one without an embedding was dropped by the worker."""
        hop = self._settings.hop
        if not self._wearing.attempt:
            self._backoff.wait(hop)
        self._fault = frame.fault or ("overloaded" if embedding is None else None)
        headless = frame.fault in ("no_contact", "wrong_units")
        self._headless = (self._headless + hop if self._headless else STRETCH_S) if headless else 0.0
        if frame.fault == "settling":
            return self.verdict
        if frame.fault and headless and (self._headless >= NO_HEAD_S or self.verdict.state == "no_signal"):
            return self.interrupt(frame.fault)
        if embedding is None:
            self._ride_out(frame.fault or "overloaded")
        else:
            self._use(frame, embedding)
        return self.verdict

    def interrupt(self, reason: Reason, elapsed: float = 0.0) -> Verdict:
        """End the wearing. `elapsed` seconds without samples count towards the back-off."""
        self._backoff.wait(elapsed)
        if self.verdict.state != "no_signal" or self._unusable:
            self._end_trust()
            self._wearing, self._unusable = self._new_wearing(), 0.0
        self._fault = reason
        return self._become("no_signal", reason)

    def vouch_refusal(self) -> str | None:
        """The fault that stands in the way of a vouch now."""
        liveness = self._wearing.liveness
        if self._fault or liveness is None:
            return self._fault
        return liveness.fault or (None if liveness.judged else "settling")

    def vouch(self, name: str) -> Verdict:
        """Bind a name to whoever wears the headset now."""
        if fault := self.vouch_refusal():
            raise UserError(f"cannot vouch: {explain(fault)}")
        self._admit(name, "vouch", self._wearing.recent)
        return self.verdict

    def set_gallery(self, gallery: Gallery) -> None:
        self._gallery = gallery
        if self.verdict.via == "eeg" and self.verdict.user not in gallery.names:
            self._end_trust()
            self._backoff.fail()
            self._become("unrecognized", "user_removed")

    def wearing_enrolment(self) -> Enrolment | None:
        """The signal since a vouch, once there is enough of it."""
        tracker = self._wearing.tracker
        if tracker is None or self.verdict.via != "vouch" or tracker.history.seconds < MIN_ENROLMENT_S:
            return None
        history, liveness = tracker.history, self._wearing.liveness
        fingerprints = liveness.fingerprints if liveness else ()
        return make_enrolment(history.means([(0, history.seconds)])[0], history.seconds, fingerprints)

    def _new_wearing(self) -> _Wearing:
        liveness = None if self._replay is None else Liveness(self._model, self._settings.hop, self._replay)
        return _Wearing(Seconds(self._settings.hop), liveness)

    def _become(self, state: State, reason: Reason) -> Verdict:
        if (state, reason) != (self.verdict.state, self.verdict.reason):
            began = self.verdict.state == "no_signal" and state != "no_signal"
            self.verdict = Verdict(state, reason, self.verdict.wearing + began)
        return self.verdict

    def _ride_out(self, fault: Reason) -> None:
        self._unusable += self._settings.hop
        self._wearing.recent = []
        never_usable = self.verdict.state == "no_signal" and fault == "packet_loss"
        if self._unusable > self._patience or self.verdict.state == "poor_signal" or never_usable:
            self._unusable = min(self._unusable, self._patience)
            self._end_trust()
            self._become("poor_signal", fault)
        elif self.verdict.state != "unrecognized":
            self.verdict = replace(self.verdict, reason=fault)

    def _use(self, frame: Frame, embedding: np.ndarray) -> None:
        wearing = self._wearing
        second = wearing.seconds.add(self._model.scorer.evidence(embedding, frame.good))
        if wearing.liveness:
            wearing.liveness.add(frame, self._gallery.has_seen)
        fault = wearing.liveness and wearing.liveness.fault
        if fault == "not_eeg":
            self._ride_out(fault)
            return
        if self.verdict.state == "poor_signal":
            self._unusable = self._patience / 2
        self._unusable = max(0.0, self._unusable - _RECOVERY * self._settings.hop)
        if fault == "replay":
            self._end_trust()
            self._become("unrecognized", fault)
            return
        if second is not None:
            wearing.recent = [*wearing.recent[1 - SEED_S :], second]
        if wearing.tracker is None:
            self._verify(second)
        else:
            self._track(wearing.tracker, second)

    def _verify(self, second: np.ndarray | None) -> None:
        attempt = self._wearing.attempt
        if self._backoff.remaining and not attempt:
            if self.verdict.state != "unrecognized":
                self._become("unrecognized", "backoff")
            return
        self._become("verifying", "collecting" if self._gallery else "nobody_enrolled")
        if second is None or not self._gallery:
            return
        attempt.append(second)
        if len(attempt) == admission.FIRST_LOOK_S:
            # Charged at the first look and cleared by a match, so that breaking off is no free try.
            self._wearing.attempts += 1
            self._backoff.fail()
        if len(attempt) >= admission.FIRST_LOOK_S:
            self._judge(attempt)

    def _judge(self, attempt: list[np.ndarray]) -> None:
        name, score = self._gallery.best(np.mean(attempt, axis=0))
        score += float(admission.head_start(len(attempt)))
        rate, people = self._settings.false_accept_rate, len(self._gallery)
        if score > admission.threshold(self._calibration, rate, people, self._wearing.attempts):
            self._admit(name, "eeg", attempt)
        elif len(attempt) >= admission.LONGEST_ATTEMPT_S:
            self._end_trust()
            self._become("unrecognized", "timeout")
        elif len(attempt) >= admission.FIRST_REJECTION_S and score < self._calibration.reject:
            self._end_trust()
            self._become("unrecognized", "no_match")

    def _admit(self, name: str, via: Via, seconds: list[np.ndarray]) -> None:
        wearing = self._wearing
        wearing.tracker, wearing.attempt = Tracker(self._model.scorer, self._calibration), []
        for second in seconds:
            wearing.tracker.history.add(second)
        self._backoff.clear()
        self.verdict = Verdict("authenticated", _TRUSTED[via], self.verdict.wearing, name, via, 1.0)

    def _track(self, tracker: Tracker, second: np.ndarray | None) -> None:
        assert self.verdict.via is not None
        trust = self.verdict.trust if second is None else tracker.add(second)
        reason = _TRUSTED[self.verdict.via]
        if trust <= 0:
            self._end_trust()
            self._backoff.fail()
            self._become("unrecognized", "wearer_changed")
        elif (trust, reason) != (self.verdict.trust, self.verdict.reason):
            self.verdict = replace(self.verdict, trust=trust, reason=reason)

    def _end_trust(self) -> None:
        """Drop the tracker and the attempt under way. One that has been looked at has failed."""
        if len(self._wearing.attempt) >= admission.FIRST_LOOK_S:
            self._backoff.restart()
        self._wearing.tracker, self._wearing.attempt, self._wearing.recent = None, [], []
