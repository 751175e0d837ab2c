"""Plays recordings to a session whose wearer is vouched for, and counts the locks."""

import copy
from dataclasses import dataclass

import numpy as np

from eegauthd.config import Decision
from eegauthd.evaluation.metrics import poisson_interval
from eegauthd.identity.model import Model
from eegauthd.identity.session import Session

WEARER = "wearer"


def trusted(session: Session, samples: np.ndarray, *, vouch: bool = False) -> np.ndarray:
    """Whether each event is `authenticated`. `vouch` is done at the first good signal."""
    return np.array([event.user is not None for event in session.play([samples], WEARER if vouch else None)])


def vouched_for(model: Model, settings: Decision, samples: np.ndarray) -> Session | None:
    """A session that has been through these samples, if it still trusts their wearer."""
    session = Session.of(model, settings=settings)
    return session if trusted(session, samples, vouch=True)[-1] else None


def fork(session: Session) -> Session:
    """A copy that can go on in another way."""
    seconds = session.wearing.trust.tracker.latest if session.wearing.trust else ()
    shared = (session.model, session.gallery, *seconds)  # none of which ever changes
    return copy.deepcopy(session, {id(each): each for each in shared})


@dataclass
class FalseLocks:
    """A lock is a loss of `authenticated` that does not mend within `mend_s`. A vouch follows each."""

    mend_s: float
    locks: int = 0
    trusted: float = 0.0  # hours
    total: float = 0.0

    def add(self, model: Model, settings: Decision, samples: np.ndarray) -> None:
        wearing, hours = Session.of(model, settings=settings).wearing, settings.hop / 3600
        lost_at, wanted = None, True
        for frame, second in model.trace(samples, settings.hop):
            verdict = wearing.step(frame, second)
            if verdict.user:
                lost_at = None
            elif not wanted:
                lost_at = frame.time if lost_at is None else lost_at
                if verdict.resumable_for is None or frame.time - lost_at >= self.mend_s:
                    self.locks, lost_at, wanted = self.locks + 1, None, True
            if wanted and wearing.refusal() is None:
                wearing.vouch(WEARER, learns=False)
                wanted = False
            self.trusted += hours * (wearing.verdict.user is not None)
            self.total += hours

    def figures(self, suffix: str = "") -> dict[str, object]:
        hours = max(self.trusted, 1e-9)
        return {
            f"false_locks{suffix}": self.locks,
            f"false_locks_per_hour{suffix}": self.locks / hours,
            f"false_locks_per_hour{suffix}_interval": poisson_interval(self.locks, hours),
            f"coverage{suffix}": self.trusted / self.total,
            f"hours{suffix}": self.total,
        }
