"""Turns some seconds of a wearer's signal into what is kept of them."""

from collections import Counter
from collections.abc import Iterable

import numpy as np

from eegauthd.control import MIN_ENROLMENT_S
from eegauthd.dsp.frontend import Frame
from eegauthd.errors import UserError
from eegauthd.identity.evidence import Seconds
from eegauthd.identity.liveness import Liveness
from eegauthd.identity.model import Model
from eegauthd.identity.template import Enrolment

_LONGEST_DOUBT_S = 10

_PROBLEMS = {
    "no_contact": "most electrodes are flat, railed or humming",
    "wrong_units": "the values are far too small for microvolts (volts?)",
    "bad_channels": "too many electrodes are flat, railed or humming",
    "noisy": "the signal is too noisy",
    "packet_loss": "too many samples are lost",
    "not_eeg": "the signal is not EEG: it is white noise or pure tones",
    "replay": "the signal is a replay: it loops, or has been seen before",
}


def explain(fault: str) -> str:
    return _PROBLEMS.get(fault, "there is no usable signal yet")


def make_enrolment(mean: np.ndarray, seconds: float, fingerprints: Iterable[int] = ()) -> Enrolment:
    kept = np.fromiter(fingerprints, "<u4")
    return Enrolment(mean.astype("<f4").tobytes(), seconds, kept.tobytes())


class Enroller:
    def __init__(self, model: Model, hop: float) -> None:
        self._scorer, self._gathered = model.scorer, Seconds(hop)
        self._liveness = Liveness(model, hop, None)  # a live replay is for the decider to find
        self._lead_in = model.signal.window - hop
        self._total: np.ndarray = np.zeros(())
        self._count = 0
        self._faults: Counter[str] = Counter()

    @property
    def seconds(self) -> float:
        """Of usable signal so far. The first window covers more than a hop."""
        return self._count + self._lead_in if self._count else 0.0

    def add(self, frame: Frame, embedding: np.ndarray | None) -> None:
        if embedding is None:
            self._faults[frame.fault or "settling"] += 1
            return
        self._liveness.add(frame)
        second = self._gathered.add(self._scorer.evidence(embedding, frame.good))
        if second is None:
            return
        if fault := self._liveness.fault:
            self._faults[fault] += 1
            if self._faults[fault] > max(_LONGEST_DOUBT_S, self._count):
                raise UserError(f"cannot enrol: {explain(fault)}")
        else:
            self._total, self._count = self._total + second, self._count + 1

    def finish(self) -> Enrolment:
        if round(self.seconds) < MIN_ENROLMENT_S:
            del self._faults["settling"]
            cause = "".join(f": {explain(fault)}" for fault, _ in self._faults.most_common(1))
            raise UserError(
                f"enrolment needs {MIN_ENROLMENT_S} s of usable signal and got {self.seconds:.0f} s{cause}"
            )
        return make_enrolment(self._total / self._count, self.seconds, self._liveness.fingerprints)
