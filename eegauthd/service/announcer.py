"""From verdicts to events, for the daemon and for `verify` alike."""

import itertools
import secrets
from collections import Counter
from typing import TYPE_CHECKING

from eegauthd.dsp.montage import Montage
from eegauthd.events import LEASE_S, VERSION, Event, Quality, Reason, State, Via

if TYPE_CHECKING:
    import numpy as np

    from eegauthd.dsp.frontend import Frame
    from eegauthd.identity.decider import Verdict
    from eegauthd.identity.model import Model


class Run:
    """One start of the daemon. Its events are numbered in one sequence."""

    def __init__(self, labels: bool = False) -> None:
        self.id = secrets.token_hex(4)
        self.sequence = itertools.count()
        self.wearings: Counter[str] = Counter()
        self.labels = labels


class Announcer:
    """Makes one stream's events. `time` is always that of the evidence, for the lease runs from it."""

    def __init__(self, run: Run, stream: str, live: bool) -> None:
        self._run, self._stream, self._live = run, stream, live
        self._wearing: int | None = None  # as the decider counts them; a new decider starts anew
        self.rows: dict[str, int] = {}  # where each site is in a frame
        self._last: tuple[State, str | None] | None = None

    def absence(self, time: float, reason: Reason, detail: str | None = None) -> Event:
        self._wearing = None
        return self._event(time, "no_signal", reason, detail=detail)

    def use(self, model: "Model", montage: Montage) -> None:
        """Name channels as the headset does, and in its order, whatever the model's."""
        self._model = model
        self.rows = {montage.sites[column]: model.columns.index(column) for column in sorted(model.columns)}

    def decision(
        self, time: float, verdict: "Verdict", frame: "Frame", embedding: "np.ndarray | None" = None
    ) -> Event:
        if verdict.state != "no_signal" and verdict.wearing != self._wearing:
            self._wearing = verdict.wearing
            self._run.wearings[self._stream] += 1
        quality = {site: frame.quality[row] for site, row in self.rows.items()}
        labels = self._model.labels(embedding) if self._run.labels and embedding is not None else None
        return self._event(
            time,
            verdict.state,
            verdict.reason,
            user=verdict.user,
            via=verdict.via,
            trust=round(float(verdict.trust), 3),
            quality=quality,
            detail=_explain(verdict.reason, frame, quality),
            labels=labels or None,
        )

    def _event(
        self,
        time: float,
        state: State,
        reason: Reason,
        *,
        user: str | None = None,
        via: Via | None = None,
        trust: float = 0.0,
        quality: dict[str, Quality] | None = None,
        detail: str | None = None,
        labels: dict[str, str] | None = None,
    ) -> Event:
        last, self._last = self._last, (state, user)
        return Event(
            v=VERSION,
            run=self._run.id,
            seq=next(self._run.sequence),
            time=round(time, 6),
            valid_for=LEASE_S,
            stream=self._stream,
            live=self._live,
            wearing=self._run.wearings[self._stream],
            state=state,
            user=user,
            via=via,
            reason=reason,
            trust=trust,
            changed=last != self._last,
            quality=quality or {},
            detail=detail,
            labels=labels,
        )


def _explain(reason: Reason, frame: "Frame", quality: dict[str, Quality]) -> str | None:
    match reason:
        case "packet_loss":
            return f"{frame.loss:.0%} of the samples are lost"
        case "bad_channels" | "no_contact":
            return ", ".join(f"{site} {grade}" for site, grade in quality.items() if grade != "good") or None
        case "wrong_units":
            return "the samples do not look like microvolts; `eegauthd doctor` says more"
        case "overloaded":
            return "the worker fell behind and dropped this window"
    return None
