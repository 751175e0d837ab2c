"""What a scorer makes of whole recordings of people whom it never saw."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from eegauthd.control import MAX_ENROLMENT_S
from eegauthd.identity.admission import FIRST_LOOK_S, LONGEST_ATTEMPT_S, head_start
from eegauthd.identity.scoring import Scorer
from eegauthd.identity.tracker import SUDDEN, TESTS, History

EPISODE_S = 60  # the worst moment of each such stretch counts as one chance of a false lock
_SWAPS_A_WEARING = 12


@dataclass(frozen=True)
class Take:
    """One recording as a decider would gather it: (seconds, evidence)."""

    person: str
    session: str
    seconds: np.ndarray


@dataclass
class Likenesses:
    """For one of the tracker's tests."""

    lows: list[float] = field(default_factory=list)  # a wearer's lowest in each episode
    medians: list[float] = field(default_factory=list)
    strangers: list[float] = field(default_factory=list)  # of one person's signal to another's reference


@dataclass
class Trials:
    """Several scorers' trials may be pooled."""

    people: set[str] = field(default_factory=set)
    peaks: list[float] = field(default_factory=list)  # a stranger's best score in a recording, by template
    medians: list[float] = field(default_factory=list)
    tests: list[Likenesses] = field(default_factory=lambda: [Likenesses() for _ in TESTS])

    def add_strangers(self, scorer: Scorer, takes: Sequence[Take]) -> None:
        """Enrol each person on their first take, and let every other take try to get in, again and again."""
        takes = [take for take in takes if len(take.seconds) >= FIRST_LOOK_S]
        firsts = {take.person: take for take in reversed(takes)}
        if len(firsts) < 2:
            return
        self.people |= firsts.keys()
        templates = [take.seconds[:MAX_ENROLMENT_S].mean(axis=0) for take in firsts.values()]
        matcher = scorer.matcher(np.stack(templates))
        for take in takes:
            probes, lengths = _looks(take.seconds)
            scores = matcher.scores(probes) + head_start(lengths[:, None])
            scores = scores[:, [person != take.person for person in firsts]]
            self.peaks += scores.max(axis=0).tolist()
            self.medians += np.median(scores, axis=0).tolist()

    def add_wearings(self, scorer: Scorer, takes: Sequence[Take]) -> None:
        takes = [take for take in takes if len(take.seconds)]
        sittings = defaultdict(list)
        for take in takes:
            sittings[take.person, take.session].append(take.seconds)
        self._track(scorer, [(take.person, take.seconds) for take in takes], range(len(SUDDEN)))
        # The join of two runs is a step that no wearing has, but only joined runs show slow drift.
        joined = [(person, np.concatenate(runs)) for (person, _), runs in sittings.items()]
        self._track(scorer, joined, range(len(SUDDEN), len(TESTS)))

    def _track(self, scorer: Scorer, wearings: list[tuple[str, np.ndarray]], tests: range) -> None:
        random = np.random.default_rng(0)
        kept: dict[int, list[tuple[str, np.ndarray]]] = defaultdict(list)
        for person, seconds in wearings:
            for test, pairs in _stretches(seconds, tests).items():
                likeness = scorer.likeness(pairs)
                for episode in np.array_split(likeness, max(1, round(len(likeness) / EPISODE_S))):
                    self.tests[test].lows.append(float(episode.min()))
                    self.tests[test].medians.append(float(np.median(episode)))
                kept[test] += [(person, pair) for pair in random.choice(pairs, _SWAPS_A_WEARING)]
        for test, own in kept.items():
            others = [own[k] for k in random.permutation(len(own))]
            swaps = [(a[0], b[1]) for (one, a), (other, b) in zip(own, others, strict=True) if one != other]
            if swaps:
                self.tests[test].strangers += scorer.likeness(np.array(swaps)).tolist()


def _stretches(seconds: np.ndarray, tests: range) -> dict[int, np.ndarray]:
    """By test, all that it would compare in a wearing: (looks, 2, evidence)."""
    history, compared = History(), defaultdict(list)
    for second in seconds:
        history.add(second)
        for test, pair in zip(*history.stretches(), strict=True):
            if test in tests:
                compared[test].append(pair)
    return {test: np.stack(pairs) for test, pairs in compared.items()}


def _looks(seconds: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The probes of attempts made back to back, at every other second, and their lengths."""
    probes, lengths = [], []
    for start in range(0, len(seconds) - FIRST_LOOK_S + 1, LONGEST_ATTEMPT_S):
        sums = seconds[start : start + LONGEST_ATTEMPT_S].cumsum(axis=0)
        lengths.append(np.arange(FIRST_LOOK_S, len(sums) + 1, 2))
        probes.append(sums[lengths[-1] - 1] / lengths[-1][:, None].astype(np.float32))
    return np.concatenate(probes), np.concatenate(lengths)
