"""The papers' protocol: the same people, and the same recordings, in training and test."""

import numpy as np

from eegauthd.encoders.base import IDENTITY
from eegauthd.evaluation.identification import Identified, Learner, identify
from eegauthd.evaluation.metrics import share
from eegauthd.evaluation.outcome import SAME_VISIT, Outcome
from eegauthd.evaluation.scores import Scores
from eegauthd.training.corpus import Corpus
from eegauthd.training.splits import random_split, time_split

_FLATTERS = "a random split tests on signal beside what was trained on, so the figure flatters"


def closed_set(corpus: Corpus, learner: Learner, *, shuffle_seed: int | None = None) -> Outcome:
    """Split each recording in time or, given a seed, at random."""
    spec, shuffled = learner.signal, shuffle_seed is not None
    segments = corpus.segments(spec)
    parts = time_split(segments, spec) if shuffle_seed is None else random_split(segments, spec, shuffle_seed)
    found = identify(corpus, learner, *parts)
    return Outcome(
        label=SAME_VISIT,
        warning=_FLATTERS if shuffled else None,
        figures={
            "split": "random" if shuffled else "time",
            "decided_by": "classifier" if IDENTITY in found.heads else "cosine",
            "test_windows": len(found.windows),
            **accuracy(found.decisions),
            **_auxiliary(found),
            **found.cosines.verification(),
        },
        similarity=found.cosines,
        identification=found.decisions,
        embeddings=found.embeddings,
        embedded_people=[probe.person for probe in found.cosines.probes],
        attention=found.attention,
    )


def accuracy(decisions: Scores) -> dict[str, object]:
    ranks, people = decisions.ranks, decisions.owners
    return share("top1", ranks <= 1, people) | share("top5", ranks <= 5, people)


def _auxiliary(found: Identified) -> dict[str, object]:
    """The accuracy of each other head, on the windows that have its label."""
    figures: dict[str, object] = {}
    for head, scores in found.heads.items():
        if head != IDENTITY:
            truth = np.array([window.labels.get(head, -1) for window in found.windows])
            hits, labelled = scores.argmax(axis=1) == truth, truth >= 0
            figures |= share(head, hits[labelled], found.cosines.owners[labelled])
    return figures
