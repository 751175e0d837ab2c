"""Leave-one-day-out identification of known people, and how far apart their days lie."""

from collections.abc import Callable, Sequence

import numpy as np
from scipy.stats import wilcoxon

from eegauthd.errors import UserError
from eegauthd.evaluation.closed_set import accuracy
from eegauthd.evaluation.identification import Learner, identify
from eegauthd.evaluation.outcome import ANOTHER_DAY, Outcome
from eegauthd.evaluation.scores import Scores
from eegauthd.training.corpus import Corpus


def cross_day(corpus: Corpus, learner: Learner, notify: Callable[[str], None]) -> Outcome:
    """Round k tests each person's kth session. Someone with only one session is learnt but never tested."""
    sessions = {person: corpus.sessions(person) for person in corpus.people}
    if sum(len(own) > 1 for own in sessions.values()) < 2:
        raise UserError("cross-day needs two people or more with two sessions each")
    day_of = [sessions[e.person].index(e.session) if sessions[e.person][1:] else -1 for e in corpus.entries]
    segments, rounds = corpus.segments(learner.signal), []
    for day in range(max(day_of) + 1):
        notify(f"leaving out day {day + 1} of {max(day_of) + 1}")
        known = [part for part in segments if day_of[part.recording] != day]
        rounds.append(identify(corpus, learner, known, [p for p in segments if day_of[p.recording] == day]))
    cosines, decisions = _joined([r.cosines for r in rounds]), _joined([r.decisions for r in rounds])
    days = [
        {"day": day, **accuracy(found.decisions), **distances(found.cosines)}
        for day, found in enumerate(rounds, 1)
    ]
    figures = accuracy(decisions) | distances(cosines) | cosines.verification()
    return Outcome(
        label=ANOTHER_DAY,
        figures={"test_windows": len(cosines.probes), **figures, "days": days},
        similarity=cosines,
        identification=decisions,
        embeddings=rounds[0].embeddings,
        embedded_people=[probe.person for probe in rounds[0].cosines.probes],
        attention=rounds[0].attention,
    )


def distances(cosines: Scores) -> dict[str, object]:
    """Mean cosine distance to one's own other days and to other people's, with one pair for each person.

    The Wilcoxon signed-rank test is one-sided: is the first smaller?
    """
    distance = 1 - cosines.values.astype(float)
    own = distance[cosines.genuine]
    others = (distance.sum(axis=1) - own) / (len(cosines.people) - 1)
    tested = [cosines.owners == owner for owner in np.unique(cosines.owners)]
    same, different = np.array([(own[rows].mean(), others[rows].mean()) for rows in tested]).T
    return {
        "same_person_distance": float(same.mean()),
        "different_person_distance": float(different.mean()),
        "wilcoxon_p": float(wilcoxon(same, different, alternative="less").pvalue),
    }


def _joined(parts: Sequence[Scores]) -> Scores:
    probes = [probe for part in parts for probe in part.probes]
    return Scores.of_all_pairs(parts[0].people, probes, np.concatenate([part.values for part in parts]))
