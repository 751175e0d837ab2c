"""Turns some seconds of a wearer's signal into what is kept of them."""

from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np

from eegauthd.advice import ADVICE
from eegauthd.control import MIN_ENROLMENT_S
from eegauthd.dsp.frame import Frame
from eegauthd.errors import UserError
from eegauthd.events import Reason
from eegauthd.identity.evidence import Second, embeddings_of, summarise
from eegauthd.identity.model import Model, Observation
from eegauthd.identity.replay import Fingerprinter
from eegauthd.identity.template import EMBEDDING_TYPE, FEATURE_TYPE, FINGERPRINT_TYPE, Enrolment, Rows

MOST_BLOCKS = 32
_MOST_FINGERPRINTS = 4096
_LONGEST_DOUBT_S = 15


def explain(fault: Reason) -> str:
    """Its sentence and its next step, to follow a colon."""
    advice = str(ADVICE[fault])
    return advice[0].lower() + advice[1:]


def make_enrolment(model: Model, seconds: Sequence[Second], fingerprints: Sequence[int] = ()) -> Enrolment:
    def rows(values: list[np.ndarray], kind: str) -> Rows | None:
        return Rows.of(summarise(values, model.rules.block_s, MOST_BLOCKS), kind) if values else None

    return Enrolment(
        features=rows([second.features for second in seconds], FEATURE_TYPE),
        embeddings=rows(embeddings_of(seconds), EMBEDDING_TYPE),
        seconds=len(seconds) + model.features.signal.window - 1,
        fingerprints=np.array(fingerprints[:_MOST_FINGERPRINTS], FINGERPRINT_TYPE).tobytes(),
    )


class Enroller:
    """Gathers usable seconds. They count once the front end has confirmed that they come from a head."""

    def __init__(self, model: Model, least: float = MIN_ENROLMENT_S) -> None:
        self._model, self._least = model, least
        self._fingerprinter = Fingerprinter(model)
        self._seconds: list[Second] = []
        self._confirmed = 0
        self._fingerprints: list[int] = []
        self._faults: Counter[Reason] = Counter()

    @property
    def seconds(self) -> float:
        """Of usable signal so far. The first window covers more than a second."""
        return self._confirmed + self._model.features.signal.window - 1 if self._confirmed else 0.0

    def add(self, frame: Frame, second: Second | None) -> None:
        if frame.fault in ("no_contact", "wrong_units", "not_eeg") or frame.moved:
            del self._seconds[self._confirmed :]
        if second is None:
            if frame.due and frame.fault not in (None, "settling"):
                self._faults[frame.fault] += 1
                if self._faults["not_eeg"] > max(_LONGEST_DOUBT_S, self._confirmed):
                    raise UserError(f"cannot enrol: {explain('not_eeg')}")
            return
        if frame.windows:
            self._fingerprints += self._fingerprinter.take(frame)[0]
        self._seconds.append(second._replace(frame=frame.without_windows()))
        if frame.confirmed:
            self._confirmed = len(self._seconds)
        else:
            self._faults["no_contact"] += len(self._seconds) - self._confirmed > self._least / 2

    def finish(self) -> Enrolment:
        if round(self.seconds) < self._least:
            cause = "".join(f": {explain(fault)}" for fault, count in self._faults.most_common(1) if count)
            raise UserError(
                f"enrolment needs {self._least:g} s of usable signal and got {self.seconds:.0f} s{cause}"
            )
        return make_enrolment(self._model, self._seconds[: self._confirmed], self._fingerprints)

    def take(self, observations: Iterable[Observation], seconds: float = np.inf) -> Enrolment:
        """From the first usable `seconds` of a recording."""
        for frame, second in observations:
            self.add(frame, second)
            if round(self.seconds) >= seconds:
                break
        return self.finish()
