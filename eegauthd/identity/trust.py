"""A name that is bound to the wearer, and what can be learnt of them while it holds."""

from collections.abc import Sequence

import msgspec

from eegauthd.config import Decision
from eegauthd.events import Reason, Via
from eegauthd.identity.enrolment import make_enrolment
from eegauthd.identity.evidence import Second, probe_of
from eegauthd.identity.gallery import Gallery
from eegauthd.identity.model import Model
from eegauthd.identity.resumption import Resumption
from eegauthd.identity.template import Enrolment
from eegauthd.identity.tracker import Tracker


class Trust:
    """`level` falls from 1 to 0, where the wearer has changed.

    With `learns`, it gathers the wearing's seconds until the strict tests first doubt the wearer, whatever
    the setting for locks. A second is `tested` once a later block has matched the signal before it.
    """

    def __init__(
        self,
        model: Model,
        gallery: Gallery,
        settings: Decision,
        user: str,
        via: Via,
        reason: Reason,
        seed: Sequence[Second],
        learns: bool,
    ) -> None:
        self.user, self.via, self.reason, self.level = user, via, reason, 1.0
        self.tracker, self._model, self._rules = Tracker(model, seed), model, model.rules.wearing
        tracker = self._rules.tracker
        self._tests = {"patient": tracker.patient, "strict": tracker.strict, "off": {}}[settings.tracking]
        self.learning, self.tested, self.uncalibrated = learns, 0, reason == "uncalibrated"
        self.untested_s = tracker.strict["swap"].recent_s + tracker.strict["swap"].gap_s
        self._seconds = list(seed) if learns else []
        self._gallery, self._vouched_s = gallery, max(len(seed), model.rules.block_s)
        self._fingerprints: list[int] = []

    def add(self, second: Second, fingerprints: Sequence[int] = ()) -> None:
        if self.learning:
            self._seconds.append(second)
            self._fingerprints += fingerprints
            count, rules = len(self._seconds), self._rules.learning
            if count in rules.checks_s and not self._is_user(rules.least_margin):
                # The stretch before may have passed with a stranger in a part of it.
                self.learning, self.tested = False, max(0, min(self.tested, count - 2 * rules.checked_s))
        if not self.tracker.add(second):
            return
        level = self.tracker.trust(self._tests.values())
        self.level = 1.0 if level is None else level
        if self.learning:
            strict = self._rules.tracker.strict
            doubt = self.tracker.trust(strict.values())
            rules, count = self._rules.learning, len(self._seconds)
            first, last = rules.first_check_s
            doubted = self.level <= 0 or (doubt is not None and doubt <= 0)
            if doubted or self.tested >= rules.most_s or (count > last and not self.tested):
                self.learning = False
            elif self.tested or (count >= first and self._is_user(rules.first_margin)):
                self.tested = count - self.untested_s

    def take_enrolment(self, least: float) -> Enrolment | None:
        """Stop learning, and give the tested seconds if there are enough."""
        seconds, fingerprints = self._seconds[: self.tested], self._fingerprints
        self.discard_learning()
        if len(seconds) < max(1, least):
            return None
        return msgspec.structs.replace(make_enrolment(self._model, seconds, fingerprints), origin="learnt")

    def discard_learning(self) -> None:
        self.learning, self.tested, self._seconds, self._fingerprints = False, 0, [], []

    def _is_user(self, least: float) -> bool:
        """The tracker has too few blocks to notice a swap just after a vouch, and follows the stranger.

        So the seconds before the vouch must resume the latest, backwards in time, unless these resemble
        the user's template.
        """
        latest = self._seconds[-self._rules.learning.checked_s :]
        resumption = Resumption(self._model, latest[::-1], reseated=False)
        for second in self._seconds[: self._vouched_s][::-1]:
            resumption.probe.append(second)
            enough = len(resumption.probe) >= self._rules.resume.fewest_s
            if enough and resumption.margin(with_cohort=False) > least:
                return True
        if self.user not in self._gallery.names:
            return False
        match = self._gallery.match(*probe_of(latest), len(latest))
        return match.name == self.user and match.resembles
