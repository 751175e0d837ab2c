"""The state machine of one headset: frames in, verdicts out, all on sample time.

A headset cannot change heads without leaving one. So it is strict just after a break, and patient otherwise.
"""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from eegauthd.config import Decision
from eegauthd.dsp.frame import Frame
from eegauthd.dsp.quality import STRETCH_S
from eegauthd.errors import UserError
from eegauthd.events import Reason, State, Via
from eegauthd.identity.backoff import Backoff
from eegauthd.identity.enrolment import explain
from eegauthd.identity.evidence import Second
from eegauthd.identity.gallery import Gallery
from eegauthd.identity.model import Model
from eegauthd.identity.recognition import Recognition
from eegauthd.identity.replay import Fingerprinter, ReplayCheck, ReplayMemory
from eegauthd.identity.resumption import Resumption
from eegauthd.identity.template import Enrolment
from eegauthd.identity.trust import Trust

_SLACK_S = 1e-6


class Verdict(NamedTuple):
    state: State
    reason: Reason
    user: str | None = None
    via: Via | None = None
    trust: float = 0.0
    resembles: str | None = None
    resumable_for: float | None = None


@dataclass
class _Break:
    """Trust is withheld. The signal may be `away` for `limit` seconds, then `checked` for a few more."""

    resumption: Resumption
    limit: float
    away: float
    checked: float = 0.0
    clean_from: float = 0.0  # an earlier window holds signal from before the break


class Wearing:
    """`number` counts wearings. `on_learnt` gets each vouched wearing that may be added to a template.

    `replay` is None for a source that is not live.
    """

    def __init__(
        self,
        model: Model,
        gallery: Gallery,
        settings: Decision,
        backoff: Backoff,
        replay: ReplayMemory | None,
        on_learnt: Callable[[str, Enrolment], object],
    ) -> None:
        self.verdict, self.number = Verdict("no_signal", "starting"), 0
        self.trust: Trust | None = None
        self._model, self._gallery, self._settings, self._backoff = model, gallery, settings, backoff
        self._memory, self._on_learnt, self._rules = replay, on_learnt, model.rules.wearing
        # A fault spoils every window that holds part of it, so it shows for longer than it lasts.
        self._patience = self._rules.ride_out_s + model.features.signal.window + STRETCH_S
        self._break_off = model.rules.contact.break_off(len(model.columns))
        self._break: _Break | None = None
        self._off = self._time = 0.0
        self._refusal: Reason | None = "starting"
        self._overloaded = False
        self._recognition = Recognition(model.rules.recognition, settings, backoff)
        self._start_afresh()

    def step(self, frame: Frame, second: Second | None) -> Verdict:
        """Take the next frame. One with windows and no second was dropped by the worker."""
        hop, contact = self._settings.hop, self._model.rules.contact
        self._time = frame.time
        if self._recognition.waiting:
            self._backoff.wait(hop)
        if frame.fault == "settling":
            return self.verdict
        if frame.due:
            self._overloaded = second is None and bool(frame.windows)
        fault: Reason | None = frame.fault or ("overloaded" if self._overloaded else None)
        off = fault in ("no_contact", "wrong_units")
        self._off = min(self._off + hop, self._break_off) if off else max(0.0, self._off - hop / 2)
        self._refusal = fault or (None if frame.confirmed else "collecting")
        gone = off and (self._off >= self._break_off or self.verdict.state == "no_signal")
        if frame.moved and not gone and fault != "no_samples":
            self._reseat()
            gone = off and self._break is not None
        if fault == "no_samples":
            self._leave(fault, self._rules.resume.after_gap_s, contact.break_gap_s)
        elif fault and gone:
            # The signs of a swing outlast it.
            self._leave(fault, self._rules.resume.after_off_s + STRETCH_S + contact.swing_lasts_s, self._off)
        else:
            self._wear(frame, second, fault)
        return self.verdict

    def pause(self, seconds: float) -> Verdict:
        """No samples have come for `seconds` since the last frame. They may yet come, NaN for a gap."""
        self._refusal = "no_samples"
        self._withhold(self._rules.resume.after_gap_s, 0.0)
        self._start_afresh()
        left = self._break.limit - self._break.away - seconds if self._break else 0.0
        if left <= 0:
            self._end_trust()
        self.verdict = Verdict("no_signal", "no_samples", resumable_for=round(left, 3) if left > 0 else None)
        return self.verdict

    def end(self, reason: Reason) -> Verdict:
        """The wearing is over, and cannot be resumed."""
        self._end_trust()
        self._start_afresh()
        self._refusal, self.verdict = reason, Verdict("no_signal", reason)
        return self.verdict

    def refusal(self) -> Reason | None:
        """What stands in the way of a vouch now."""
        return self._refusal or (None if self._recent else "collecting")

    def vouch(self, name: str, *, learns: bool) -> None:
        """Bind a name to whoever wears the headset now."""
        if reason := self.refusal():
            raise UserError(f"cannot vouch: {explain(reason)}")
        self._admit(name, "vouch", "vouched", list(self._recent), learns)

    def give_up(self) -> None:
        if self.trust is None:
            raise UserError("nobody is authenticated")
        self._refuse("vouch_ended")

    def set_gallery(self, gallery: Gallery) -> None:
        removed = (
            self.trust and self.trust.user in self._gallery.names and self.trust.user not in gallery.names
        )
        self._gallery = gallery
        if removed and self.trust:
            self.trust.discard_learning()
            if self.trust.via == "eeg":
                self._refuse("user_removed")

    def _start_afresh(self) -> None:
        self._recognition.abandon()
        self._recognition = Recognition(self._model.rules.recognition, self._settings, self._backoff)
        self._replay = None if self._memory is None else ReplayCheck(self._model, self._memory)
        self._fingerprinter = Fingerprinter(self._model)
        self._recent: deque[Second] = deque(maxlen=self._rules.tracker.seed_s)
        self._unusable = 0.0

    def _leave(self, reason: Reason, limit: float, away: float) -> None:
        """A frame without samples, or without a head."""
        if self.verdict.state != "no_signal":
            self._start_afresh()
        self._stay_away("no_signal", reason, limit, away)

    def _stay_away(self, state: State, reason: Reason, limit: float, away: float) -> None:
        pause = self._withhold(limit, away - self._settings.hop)
        if pause:
            pause.away += self._settings.hop
            if pause.away > pause.limit + _SLACK_S:
                self._end_trust()
        left = round(max(0.0, pause.limit - pause.away), 3) if pause and self._break else None
        self._become(Verdict(state, reason, resumable_for=left))

    def _withhold(self, limit: float, away: float, *, reseated: bool = False) -> _Break | None:
        """Begin a break, or shorten the one under way. Nothing from before this moment can resume it."""
        if self.trust is None:
            return None
        if self._break is None:
            self._submit_learnt()
            before = list(self.trust.tracker.latest)
            if reseated:  # it takes a few windows to see that
                before = before[
                    : max(2, len(before) - len(self._model.rules.contact.head.parting_expected) - 1)
                ]
            if len(before) < 2:
                self._end_trust()
                return None
            self._break = _Break(Resumption(self._model, before, reseated=reseated), limit, away)
        pause = self._break
        pause.limit = min(pause.limit, pause.away - away + limit)
        pause.resumption.probe.clear()
        pause.clean_from = self._time + self._model.features.signal.window - STRETCH_S
        return pause

    def _reseat(self) -> None:
        self._recent.clear()
        if self._break is None:
            self._withhold(self._rules.resume.after_off_s, 0.0, reseated=True)
        if self.trust is None:
            self._recognition.abandon()

    def _wear(self, frame: Frame, second: Second | None, fault: Reason | None) -> None:
        """A frame with the electrodes on, usable or not."""
        hop, fingerprints = self._settings.hop, []
        if second is not None:
            if self._replay:
                fingerprints = self._replay.add(frame, self._gallery.has_seen)
            elif self.trust and self.trust.learning and frame.windows:  # so that a file is learnt only once
                fingerprints = self._fingerprinter.take(frame)[0]
            second = second._replace(frame=frame.without_windows())
            self._recent.append(second)
        if self._replay and self._replay.found and not fault:
            if self.trust:
                self.trust.discard_learning()
            self._end_trust()
            self._refusal = "replay"
            self._become(Verdict("unrecognized", "replay"))
            return
        if fault and self._ride_out(fault):
            return
        if not fault:
            if self.verdict.state == "poor_signal":
                self._unusable = self._patience / 2
            self._unusable = max(0.0, self._unusable - self._rules.recovery * hop)
        if self._break:
            self._resume(self._break, second)
        elif self.trust:
            self._follow(self.trust, second, fingerprints, fault)
        elif not fault:
            self._recognise(second)

    def _ride_out(self, fault: Reason) -> bool:
        """Count unusable signal, and say whether that settles the verdict."""
        self._unusable += self._settings.hop
        self._recent.clear()
        state = self.verdict.state
        never_usable = state == "no_signal" and fault == "packet_loss" and not self._break
        if self._unusable > self._patience or state == "poor_signal" or never_usable:
            self._unusable = min(self._unusable, self._patience)
            self._recognition.abandon()
            self._stay_away("poor_signal", fault, self._rules.resume.after_noise_s, self._settings.hop)
            return True
        if self.trust is None and state != "unrecognized":
            self.verdict = self.verdict._replace(reason=fault, resumable_for=None)
        return self.trust is None

    def _resume(self, pause: _Break, second: Second | None) -> None:
        assert self.trust is not None
        pause.checked += self._settings.hop
        if second is not None and second.frame.time >= pause.clean_from and pause.resumption.matches(second):
            self._break, self.trust.reason = None, "resumed"
            for each in pause.resumption.probe:
                self.trust.tracker.add(each)
            self._follow(self.trust, None, [], None)
        elif (left := self._rules.resume.check_s - pause.checked) < _SLACK_S:
            self.number += 1
            self._refuse("not_resumed")
        else:
            self._become(Verdict("verifying", "resuming", resumable_for=round(left, 3)))

    def _follow(
        self, trust: Trust, second: Second | None, fingerprints: list[int], fault: Reason | None
    ) -> None:
        if second is not None:
            trust.add(second, fingerprints)
            if trust.level <= 0:
                trust.discard_learning()  # when the wearer changed is not known for sure
                self._refuse("wearer_changed")
                return
            if trust.tested and not trust.learning:
                self._submit_learnt()
        self.verdict = Verdict("authenticated", fault or trust.reason, trust.user, trust.via, trust.level)

    def _recognise(self, second: Second | None) -> None:
        result = self._recognition.step(self._gallery, second)
        if result is None:
            if self.verdict.state != "unrecognized":
                self._become(Verdict("unrecognized", "backoff"))
        elif result.state == "authenticated" and result.name:
            self._admit(result.name, "eeg", result.reason, list(self._recognition.probe), learns=False)
        else:
            if result.state == "unrecognized":
                self._recognition.abandon()
            self._become(Verdict(result.state, result.reason, resembles=result.name))

    def _admit(self, name: str, via: Via, reason: Reason, seed: list[Second], learns: bool) -> None:
        self._end_trust()
        self._backoff.clear()
        self.trust = Trust(self._model, self._gallery, self._settings, name, via, reason, seed, learns)
        self._become(Verdict("authenticated", reason, name, via, 1.0))

    def _refuse(self, reason: Reason) -> None:
        self._end_trust()
        self._backoff.fail()
        self._recent.clear()
        if self.verdict.state == "no_signal":
            self.verdict = self.verdict._replace(resumable_for=None)
        else:
            self.verdict = Verdict("unrecognized", reason)

    def _end_trust(self) -> None:
        self._submit_learnt()
        self._recognition.abandon()
        self.trust = self._break = None

    def _submit_learnt(self) -> None:
        if self.trust and (enrolment := self.trust.take_enrolment(self._rules.learning.least_s)):
            self._on_learnt(self.trust.user, enrolment)

    def _become(self, verdict: Verdict) -> None:
        began = self.verdict.state == "no_signal" and verdict.state != "no_signal"
        self.number += began and self._break is None
        self.verdict = verdict
