"""Sets a model's thresholds from whole recordings of people whom it never saw."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from eegauthd.encoders.bundle import Calibration
from eegauthd.errors import UserError
from eegauthd.identity.admission import FIRST_LOOK_S, LONGEST_ATTEMPT_S, STEPS_A_DECADE
from eegauthd.identity.scoring import Scorer
from eegauthd.identity.tracker import SUDDEN, TESTS, History

ENROLMENT_S = 60
CHANCES = 10 ** -(1 + np.arange(11 * STEPS_A_DECADE + 1) / STEPS_A_DECADE)
_MARGIN = 0.3  # standard deviations of the tail, over the square root of the people behind it
_SHOWN_BY, _TAIL_SPAN = (
    4,
    8,
)  # a chance is shown once so many values exceed it; the slope is taken over this factor
_FEWEST_EPISODES = 2
_LOCKS_AN_HOUR = 0.8  # summed over tests that mostly fire together, on models weaker than the final one
_EPISODE_S = 60  # the worst moment of each such stretch counts as one chance of a false lock


@dataclass(frozen=True)
class Take:
    """One recording as a decider would gather it: (seconds, evidence)."""

    person: str
    session: str
    seconds: np.ndarray


@dataclass
class Trials:
    """What a scorer made of people whom it never saw. Several scorers' trials may be pooled."""

    people: set[str]
    peaks: list[float]  # a stranger's best score over a whole recording, for each enrolled person
    scores: list[float]  # and their median
    lows: list[list[float]]  # for each test of the tracker, a wearer's lowest likeness in each episode
    likenesses: list[list[float]]  # and their median

    @classmethod
    def empty(cls) -> "Trials":
        return cls(set(), [], [], [[] for _ in TESTS], [[] for _ in TESTS])

    def add_wearings(self, scorer: Scorer, takes: Sequence[Take]) -> None:
        takes = [take for take in takes if len(take.seconds)]
        sittings = defaultdict(list)
        for take in takes:
            sittings[take.person, take.session].append(take.seconds)
            self._add_wearing(scorer, take.seconds, range(len(SUDDEN)))
        # The join of two runs is a step that no wearing has, but only joined runs show slow drift.
        for runs in sittings.values():
            self._add_wearing(scorer, np.concatenate(runs), range(len(SUDDEN), len(TESTS)))

    def add_strangers(self, scorer: Scorer, takes: Sequence[Take]) -> None:
        takes = [take for take in takes if len(take.seconds) >= FIRST_LOOK_S]
        self.people |= {take.person for take in takes}
        firsts = {take.person: take for take in reversed(takes)}
        if len(firsts) < 2:
            return
        matcher = scorer.matcher(
            np.stack([take.seconds[:ENROLMENT_S].mean(axis=0) for take in firsts.values()])
        )
        for take in takes:
            scores = matcher.scores(np.concatenate(list(_looks(take.seconds))))
            scores = scores[:, [person != take.person for person in firsts]]
            self.peaks += scores.max(axis=0).tolist()
            self.scores += np.median(scores, axis=0).tolist()

    def _add_wearing(self, scorer: Scorer, seconds: np.ndarray, tests: range) -> None:
        history, stretches = History(), defaultdict(list)
        for second in seconds:
            history.add(second)
            ready, means = history.stretches()
            for row, test in enumerate(ready):
                if test in tests:
                    stretches[test].append(means[row])
        for test, pairs in stretches.items():
            likeness = scorer.likeness(np.stack(pairs))
            episodes = np.array_split(likeness, max(1, round(len(likeness) / _EPISODE_S)))
            self.lows[test] += [float(episode.min()) for episode in episodes]
            self.likenesses[test] += [float(np.median(episode)) for episode in episodes]


def _looks(seconds: np.ndarray) -> Iterator[np.ndarray]:
    """The probes of attempts made back to back, at every other second."""
    for start in range(0, len(seconds) - FIRST_LOOK_S + 1, LONGEST_ATTEMPT_S):
        attempt = seconds[start : start + LONGEST_ATTEMPT_S]
        means = attempt.cumsum(axis=0) / np.arange(1, len(attempt) + 1, dtype=np.float32)[:, None]
        yield means[FIRST_LOOK_S - 1 :: 2]


def _upper_bound(
    values: Sequence[float], independent: float, chances: np.ndarray
) -> tuple[np.ndarray, float]:
    """The levels that `values` exceed with these chances, and the spread of their tail.

    As far as so many `independent` values can show, the levels are quantiles. Beyond, the tail is continued
    as a normal one with the slope that it has there.
    """
    edge = float(np.clip(_SHOWN_BY / independent, 0.002, 0.1))
    inner = min(_TAIL_SPAN * edge, 0.5)
    low, high = np.quantile(values, [1 - inner, 1 - edge])
    spread = (high - low) / (ndtri(inner) - ndtri(edge))
    continued = high + spread * (ndtri(edge) - ndtri(chances))
    return np.where(chances < edge, continued, np.quantile(values, 1 - chances)), float(spread)


def admission_thresholds(trials: Trials) -> np.ndarray:
    """For each of `CHANCES`, with a margin that shrinks as people are added."""
    people = len(trials.people)
    if len(trials.peaks) < 2:
        raise UserError(f"thresholds need more people with {FIRST_LOOK_S} s of usable signal")
    levels, spread = _upper_bound(trials.peaks, people * (people - 1) / 2, CHANCES)
    levels = np.maximum(levels, np.quantile(trials.peaks, 1 - CHANCES))
    return levels + _MARGIN * spread * -ndtri(CHANCES) / np.sqrt(people)


def lock_thresholds(trials: Trials, locks_an_hour: float) -> tuple[list[float], list[float]]:
    """For each test, the likeness that ends trust and the usual one.

    A test that the recordings are too short for borrows the figures of the one before it.
    """
    locks: list[float] = []
    usual: list[float] = []
    for test, lows, medians in zip(TESTS, trials.lows, trials.likenesses, strict=True):
        if len(lows) >= _FEWEST_EPISODES:
            chance = np.array([test.share * locks_an_hour * _EPISODE_S / 3600])
            lock = -float(_upper_bound([-low for low in lows], len(lows), chance)[0][0])
            locks.append(lock)
            usual.append(max(float(np.median(medians)), lock + 1e-3))
        elif locks:
            locks.append(locks[-1])
            usual.append(usual[-1])
        else:
            raise UserError("thresholds need more recordings with 15 s of usable signal or more")
    return locks, usual


def calibration(trials: Trials) -> Calibration:
    locks, usual = lock_thresholds(trials, _LOCKS_AN_HOUR)
    admit = admission_thresholds(trials).tolist()
    return Calibration(tuple(admit), float(np.median(trials.scores)), tuple(locks), tuple(usual))


def extrapolation_note(trials: Trials) -> str:
    """Says which false-accept rates the people can show. Three chances are needed to see one, at least."""
    people = len(trials.people)
    shown = min(1.0, 3 / max(1, people * (people - 1) / 2))
    return (
        f"thresholds come from {people} people, who can show a false-accept rate down to about {shown:.1%}; "
        "below that the tail is extrapolated, with a margin"
    )
