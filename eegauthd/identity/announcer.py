"""From verdicts to events."""

import secrets
from collections import Counter

from eegauthd.dsp.frame import Frame
from eegauthd.events import LEASE_S, VERSION, Event, Quality, Reason, State
from eegauthd.identity.model import Model
from eegauthd.identity.wearing import Verdict


class Run:
    """One start of the daemon. Its events are numbered in one sequence."""

    def __init__(self, labels: bool = False) -> None:
        self.id = secrets.token_hex(4)
        self.events = 0
        self.wearings: Counter[str] = Counter()
        self.labels = labels


class Announcer:
    """Makes one stream's events. `time` is always that of the evidence, for the lease runs from it."""

    def __init__(self, run: Run, stream: str, live: bool) -> None:
        self._run, self._stream, self._live = run, stream, live
        self._wearing: int | None = None  # as a session counts them; a new session starts anew
        self.rows: dict[str, int] = {}  # where each site is in a frame
        self._last: tuple[State, str | None] | None = None
        self._graded: tuple[Quality, ...] = ()
        self._quality: dict[str, Quality] = {}

    @property
    def labels(self) -> bool:
        return self._run.labels

    def use(self, model: Model) -> None:
        """Name channels as the headset does, and in its order, whatever the model's."""
        self.rows = {
            model.source.sites[column]: model.columns.index(column) for column in sorted(model.columns)
        }
        self._wearing, self._graded = None, ()

    def absence(self, time: float, verdict: Verdict, detail: str | None = None) -> Event:
        return self._event(time, verdict, {}, detail, None)

    def decision(
        self, time: float, verdict: Verdict, wearing: int, frame: Frame, labels: dict[str, str] | None = None
    ) -> Event:
        if verdict.state != "no_signal" and wearing != self._wearing:
            self._wearing = wearing
            self._run.wearings[self._stream] += 1
        if frame.quality != self._graded:
            self._graded = frame.quality
            self._quality = {site: frame.quality[row] for site, row in self.rows.items()}
        detail = _explain(verdict.reason, frame, self._quality)
        return self._event(time, verdict, self._quality.copy(), detail, labels or None)

    def _event(
        self,
        time: float,
        verdict: Verdict,
        quality: dict[str, Quality],
        detail: str | None,
        labels: dict[str, str] | None,
    ) -> Event:
        last, self._last = self._last, (verdict.state, verdict.user)
        self._run.events += 1
        return Event(
            v=VERSION,
            run=self._run.id,
            seq=self._run.events - 1,
            time=round(time * 1e6) / 1e6,
            valid_for=LEASE_S,
            stream=self._stream,
            live=self._live,
            wearing=self._run.wearings[self._stream],
            state=verdict.state,
            user=verdict.user,
            via=verdict.via,
            reason=verdict.reason,
            trust=round(verdict.trust * 1e3) / 1e3,
            changed=last != self._last,
            quality=quality,
            detail=detail,
            labels=labels,
            resembles=verdict.resembles,
            resumable_for=verdict.resumable_for,
        )


def _explain(reason: Reason, frame: Frame, quality: dict[str, Quality]) -> str | None:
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
