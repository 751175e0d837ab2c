"""Who is tested with which model, and which of their recordings enrol and which probe."""

from collections.abc import Callable, Iterator

import numpy as np

from eegauthd.control import MAX_ENROLMENT_S
from eegauthd.identity.enrolment import make_enrolment
from eegauthd.identity.model import Model
from eegauthd.identity.offline import Observation, seconds_of, trace
from eegauthd.identity.template import Enrolment, Template
from eegauthd.recordings.manifest import Entry
from eegauthd.training.corpus import Corpus

FOLDS = 3

Fold = tuple[Model, Corpus]


def held_out(corpus: Corpus, model: Callable[[Corpus], Model] | Model) -> Iterator[Fold]:
    """A fixed model is tested on everybody. Otherwise fold k tests `people[k::3]` and trains on the rest."""
    if isinstance(model, Model):
        yield model, corpus
        return
    for fold in range(FOLDS):
        tested = corpus.people[fold::FOLDS]
        yield model(corpus.only(set(corpus.people) - set(tested))), corpus.only(tested)


def divide(corpus: Corpus, person: str, enrol_days: int) -> tuple[list[Entry], list[Entry]]:
    """The first recording of each of the first sessions enrols. Later sessions probe.

    A person with a single session is probed by its other recordings.
    """
    own, sessions = corpus.only([person]).entries, corpus.sessions(person)
    enrolling = [next(entry for entry in own if entry.session == day) for day in sessions[:enrol_days]]
    if len(sessions) == 1 and enrol_days == 1:
        return enrolling, list(own[1:])
    return enrolling, [entry for entry in own if entry.session in sessions[enrol_days:]]


def enrol(model: Model, corpus: Corpus, enrol_days: int, hop: float) -> list[Template]:
    """Everybody's template. Somebody without usable signal gets one with no enrolments."""
    templates = []
    for person in corpus.people:
        heads = (
            corpus.samples(entry)[: round(MAX_ENROLMENT_S * corpus.montage.rate)]
            for entry in divide(corpus, person, enrol_days)[0]
        )
        enrolments = (summary(model, trace(model, samples, hop), hop) for samples in heads)
        templates.append(Template(person, model.id, model.montage, tuple(filter(None, enrolments))))
    return templates


def summary(model: Model, observations: list[Observation], hop: float) -> Enrolment | None:
    seconds = seconds_of(model.scorer, observations, hop)
    return make_enrolment(np.mean(seconds, axis=0), len(seconds)) if len(seconds) else None
