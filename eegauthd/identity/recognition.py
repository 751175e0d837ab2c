"""The attempts to name a wearer by EEG, within a budget of false accepts for the whole wearing."""

from collections import deque
from typing import NamedTuple

from eegauthd.config import Decision
from eegauthd.encoders.rules import RecognitionRules
from eegauthd.events import Reason, State
from eegauthd.identity.backoff import Backoff
from eegauthd.identity.evidence import Second, probe_of
from eegauthd.identity.gallery import Gallery, Match


class AttemptResult(NamedTuple):
    state: State
    reason: Reason
    name: str | None = None  # the user if authenticated, or else whom the wearer resembles


class Recognition:
    """For one wearing. Where EEG can admit nobody, there are no attempts, only a look every few seconds."""

    def __init__(self, rules: RecognitionRules, settings: Decision, backoff: Backoff) -> None:
        self._rules, self._settings, self._backoff = rules, settings, backoff
        self.probe: deque[Second] = deque(maxlen=rules.looks_s[-1])
        self._attempts = self._seconds = 0
        self._charged = False
        self._resembles: str | None = None

    @property
    def waiting(self) -> bool:
        """Whether the back-off is running, rather than an attempt."""
        return not self._charged

    def step(self, gallery: Gallery, second: Second | None) -> AttemptResult | None:
        """None while the back-off lasts."""
        attempts = gallery.calibrated or self._settings.admit_uncalibrated
        if self._backoff.remaining and not self._charged:
            return None
        if not gallery:
            return AttemptResult("verifying", "nobody_enrolled")
        if second is not None:
            self.probe.append(second)
            self._seconds += 1
            last = self._rules.looks_s[-1]
            due = self._seconds in self._rules.looks_s or (self._seconds > last and self._seconds % 2 == 0)
            if due and second.frame.confirmed:
                match = gallery.match(*probe_of(self.probe), len(self.probe))
                self._resembles = match.name if match.resembles and not match.calibrated else None
                if attempts and (result := self._judge(match, len(gallery))):
                    return result
        calibrated = gallery.calibrated and self._resembles is None
        return AttemptResult("verifying", "collecting" if calibrated else "uncalibrated", self._resembles)

    def abandon(self) -> None:
        """Drop the attempt under way. One that has been looked at has failed."""
        if self._charged:
            self._backoff.restart()
        self.probe.clear()
        self._seconds, self._charged, self._resembles = 0, False, None

    def _judge(self, match: Match, people: int) -> AttemptResult | None:
        rules = self._rules
        if not self._charged:  # and cleared by a match, so that breaking off is no free try
            self._attempts, self._charged = self._attempts + 1, True
            self._backoff.fail()
        if match.chance < self._settings.false_accept_rate * budget_share(self._attempts, rules) / people:
            return AttemptResult("authenticated", "match", match.name)
        patient = self._seconds < rules.first_rejection_s
        if self._resembles and self._settings.admit_uncalibrated and not patient:
            return AttemptResult("authenticated", "uncalibrated", match.name)
        if self._seconds >= rules.looks_s[-1]:
            return AttemptResult("unrecognized", "timeout", self._resembles)
        if not patient and match.calibrated and match.score < rules.reject:
            return AttemptResult("unrecognized", "no_match")
        return None


def budget_share(attempt: int, rules: RecognitionRules) -> float:
    """Margins cover some minutes of attempts, so the first n share most of the budget. Attempt k after them
    gets n / (k (k - 1)) of the rest, which sums to all of it however many follow."""
    if attempt <= rules.early_attempts:
        return rules.early_share
    return (1 - rules.early_share) * rules.early_attempts / (attempt * (attempt - 1))
