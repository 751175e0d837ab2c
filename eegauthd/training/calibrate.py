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
_MARGIN = 0.5  # standard deviations of the tail, over the square root of the people behind it
_TAIL_FROM = 0.1  # the share of the values to which a tail is fitted
_LOCKS_AN_HOUR = 0.1  # for each test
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

    def add(self, scorer: Scorer, takes: Sequence[Take]) -> None:
        takes = [take for take in takes if len(take.seconds) >= FIRST_LOOK_S]
        self.people |= {take.person for take in takes}
        self._add_strangers(scorer, takes)
        sittings = defaultdict(list)
        for take in takes:
            sittings[take.person, take.session].append(take.seconds)
            self._add_wearing(scorer, take.seconds, range(len(SUDDEN)))
        # The join of two runs is a step that no wearing has, but only joined runs show slow drift.
        for runs in sittings.values():
            self._add_wearing(scorer, np.concatenate(runs), range(len(SUDDEN), len(TESTS)))

    def _add_strangers(self, scorer: Scorer, takes: Sequence[Take]) -> None:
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
                    stretches[test].append(means[:, row])
        for test, pairs in stretches.items():
            likeness = scorer.likeness(*np.stack(pairs, axis=1))
            episodes = np.array_split(likeness, max(1, round(len(likeness) / _EPISODE_S)))
            self.lows[test] += [float(episode.min()) for episode in episodes]
            self.likenesses[test] += [float(np.median(episode)) for episode in episodes]


def _looks(seconds: np.ndarray) -> Iterator[np.ndarray]:
    """The probes of attempts made back to back, at every other second."""
    for start in range(0, len(seconds) - FIRST_LOOK_S + 1, LONGEST_ATTEMPT_S):
        attempt = seconds[start : start + LONGEST_ATTEMPT_S]
        means = attempt.cumsum(axis=0) / np.arange(1, len(attempt) + 1, dtype=np.float32)[:, None]
        yield means[FIRST_LOOK_S - 1 :: 2]


def admission_thresholds(trials: Trials) -> np.ndarray:
    """For each of `CHANCES`: a normal tail fitted to the strangers' peaks, plus a margin for few people."""
    if len(trials.peaks) < 2:
        raise UserError(f"thresholds need more people with {FIRST_LOOK_S} s of usable signal")
    peaks = np.array(trials.peaks)
    middle, edge = np.quantile(peaks, [0.5, 1 - _TAIL_FROM])
    spread = max((edge - middle) / -ndtri(_TAIL_FROM), peaks.std(ddof=1))
    fitted = middle + spread * -ndtri(CHANCES)
    margin = _MARGIN * spread * -ndtri(CHANCES) / np.sqrt(len(trials.people))
    return np.maximum(fitted, np.quantile(peaks, 1 - CHANCES)) + margin


def lock_thresholds(trials: Trials, locks_an_hour: float = _LOCKS_AN_HOUR) -> tuple[list[float], list[float]]:
    """For each test, the likeness that ends trust and the usual one.

    The lowest likenesses get an exponential tail. A test that the recordings are too short for borrows the
    figures of the one before it.
    """
    locks: list[float] = []
    usual: list[float] = []
    for lows, medians in zip(map(np.array, trials.lows), trials.likenesses, strict=True):
        if len(lows) < 4 and not locks:
            raise UserError("thresholds need more recordings with 10 s of usable signal or more")
        if len(lows) < 4:
            locks.append(locks[-1])
            usual.append(usual[-1])
            continue
        share = max(_TAIL_FROM, 2 / len(lows))
        edge = np.quantile(lows, share)
        depth = (edge - lows[lows <= edge]).mean() + 1e-3
        locks.append(float(edge - depth * np.log(share * 3600 / _EPISODE_S / locks_an_hour)))
        usual.append(max(float(np.median(medians)), float(edge)))
    return locks, usual


def calibration(trials: Trials) -> Calibration:
    locks, usual = lock_thresholds(trials)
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
