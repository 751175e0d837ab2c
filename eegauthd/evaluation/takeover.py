"""The takeover protocol: vouch for a wearer, then count false locks and the swaps that are caught."""

from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np

from eegauthd.config import Decision
from eegauthd.errors import UserError
from eegauthd.evaluation.folds import Fold
from eegauthd.evaluation.metrics import median, poisson_interval, share
from eegauthd.evaluation.splicing import SEAMLESS_S, join, swap
from eegauthd.identity.backoff import Backoff
from eegauthd.identity.decider import Decider
from eegauthd.identity.gallery import Gallery
from eegauthd.identity.model import Model
from eegauthd.identity.offline import Observation, trace
from eegauthd.training.corpus import Corpus

SHORTEST_S, SWAP_AT_S, WITHIN_S, SWAPS = 110, 90, 30, 6
_LEAD_IN_S = 10  # a swap is filtered from this long before it, by when the filters have forgotten their start
_SETTINGS = Decision()


@dataclass
class _Locks:
    locks: int = 0
    trusted: float = 0.0
    total: float = 0.0

    def add(self, model: Model, observations: list[Observation]) -> None:
        trusted = _wear(_decider(model), observations, vouch=True)
        self.locks += int((trusted[:-1] & ~trusted[1:]).sum())
        self.trusted += trusted.sum() * _SETTINGS.hop / 3600
        self.total += len(trusted) * _SETTINGS.hop / 3600

    def figures(self, suffix: str = "") -> dict[str, object]:
        hours = max(float(self.trusted), 1e-9)
        return {
            f"false_locks_per_hour{suffix}": self.locks / hours,
            f"false_locks_per_hour{suffix}_interval": poisson_interval(self.locks, hours),
            f"coverage{suffix}": float(self.trusted / self.total),
            f"hours{suffix}": self.total,
        }


@dataclass
class _Results:
    single: _Locks = field(default_factory=_Locks)
    joined: _Locks = field(default_factory=_Locks)
    swaps: list[tuple[str, float]] = field(default_factory=list)


def takeover(folds: Iterable[Fold]) -> dict[str, object]:
    results = _Results()
    for model, corpus in folds:
        _test_fold(model, corpus, results)
    if not results.swaps:
        raise UserError(f"takeover needs two test people with usable recordings of {SHORTEST_S} s or more")
    caught = share(
        "caught_within_30s", [time <= WITHIN_S for _, time in results.swaps], [p for p, _ in results.swaps]
    )
    figures = results.single.figures() | results.joined.figures("_joined") | {"swaps": len(results.swaps)}
    return figures | caught | median("seconds_to_catch", results.swaps)


def long_enough(corpus: Corpus) -> Corpus:
    return corpus.where(lambda entry: entry.open().samples >= SHORTEST_S * corpus.montage.rate)


def _test_fold(model: Model, corpus: Corpus, results: _Results) -> None:
    rate, random, entries = corpus.montage.rate, np.random.default_rng(0), long_enough(corpus).entries
    for entry in entries:
        samples = corpus.samples(entry)
        observations = trace(model, samples, _SETTINGS.hop)
        results.single.add(model, observations)
        others = [other for other in entries if other.person != entry.person]
        for index in np.resize(random.permutation(len(others)), SWAPS if others else 0):
            stranger = corpus.samples(others[index])
            start = min(round(SWAP_AT_S * rate), len(stranger) - round((WITHIN_S + 1) * rate))
            trusted = try_swap(model, samples, observations, stranger[start:])
            if trusted is not None:
                results.swaps.append((entry.person, seconds_to_catch(trusted)))
    for person, session in dict.fromkeys((entry.person, entry.session) for entry in entries):
        runs = [
            corpus.samples(entry) for entry in entries if (entry.person, entry.session) == (person, session)
        ]
        results.joined.add(model, trace(model, join(runs, rate), _SETTINGS.hop))


def try_swap(
    model: Model,
    owner: np.ndarray,
    observations: list[Observation],
    stranger: np.ndarray,
    *,
    at: int = SWAP_AT_S,
    fade: float = SEAMLESS_S,
    within: float = WITHIN_S,
) -> np.ndarray | None:
    """Whether each frame is trusted, from the start of a fade `at` so many seconds to `within` of its end.

    `observations` are the owner's. None if the owner was not trusted when the fade began.
    """
    rate, hop, decider = model.montage.rate, _SETTINGS.hop, _decider(model)
    if not _wear(decider, observations[: round(at / hop)], vouch=True)[-1]:
        return None
    swapped = swap(owner[: round((at + fade) * rate)], stranger, rate, fade)
    changing = swapped[round((at - _LEAD_IN_S) * rate) : round((at + round(fade) + within) * rate)]
    return _wear(decider, trace(model, changing, hop)[round(_LEAD_IN_S / hop) :], vouch=False)


def seconds_to_catch(trusted: np.ndarray) -> float:
    return np.inf if trusted.all() else round(float(trusted.argmin() + 1) * _SETTINGS.hop, 3)


def _decider(model: Model) -> Decider:
    return Decider(model, Gallery(model, []), _SETTINGS, Backoff(), None)


def _wear(decider: Decider, observations: list[Observation], vouch: bool) -> np.ndarray:
    """Whether each frame is trusted. With `vouch`, the wearer vouches whenever that is needed and allowed."""
    trusted = []
    for frame, embedding in observations:
        trusted.append(decider.step(frame, embedding).state == "authenticated")
        if vouch and not trusted[-1] and decider.vouch_refusal() is None:
            decider.vouch("wearer")
    return np.array(trusted)
