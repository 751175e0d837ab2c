"""Who is tested with which model, and which of their recordings enrol and which probe."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from eegauthd.config import Decision
from eegauthd.control import MAX_ENROLMENT_S, MIN_GUEST_S
from eegauthd.errors import UserError
from eegauthd.identity.gallery import Gallery
from eegauthd.identity.model import Model
from eegauthd.identity.session import Session
from eegauthd.identity.template import Enrolment, Template
from eegauthd.recordings.entry import Entry
from eegauthd.training.corpus import Corpus

FOLDS = 3

Fold = tuple[Model, Corpus]


@dataclass(frozen=True, kw_only=True)
class Plan:
    """How owners are enrolled: on the first minute of so many `days`, or on so many whole `wearings`."""

    days: int = 1
    wearings: int | None = None
    guests: int = 0
    settings: Decision = Decision()  # noqa: RUF009 (frozen)
    seed: int = 0

    def divide(self, corpus: Corpus, person: str) -> tuple[list[Entry], list[Entry]]:
        """The recordings that enrol, and those of later sessions, which probe.

        A person with a single session is probed by its other recordings.
        """
        own, sessions, count = (
            corpus.only([person]).entries,
            corpus.sessions(person),
            self.wearings or self.days,
        )
        if len(sessions) == 1 and self.days == 1:
            return list(own[:count]), list(own[count:])
        enrolling = [entry for entry in own if entry.session in sessions[:count]]
        if self.wearings is None:
            enrolling = [next(entry for entry in own if entry.session == day) for day in sessions[:count]]
        return enrolling, [entry for entry in own if entry.session in sessions[count:]]


def held_out(corpus: Corpus, model: Callable[[Corpus], Model] | Model) -> Iterator[Fold]:
    """A fixed model is tested on everybody. Otherwise fold k tests `people[k::3]` and trains on the rest."""
    if isinstance(model, Model):
        yield model, corpus
        return
    for fold in range(FOLDS):
        tested = corpus.people[fold::FOLDS]
        yield model(corpus.only(set(corpus.people) - set(tested))), corpus.only(tested)


class Enrolled:
    """Everybody in a fold who has usable signal, each as an owner and as a possible guest."""

    def __init__(self, model: Model, corpus: Corpus, plan: Plan) -> None:
        self._session, self._corpus, self._plan = Session.of(model, settings=plan.settings), corpus, plan
        self._minutes: dict[Entry, Enrolment | None] = {}
        self.templates: dict[str, list[Template]] = {}
        self.guests_offered = self.guests_refused = 0
        for person in corpus.people:
            made = (
                self._enrolment(e, whole=plan.wearings is not None) for e in plan.divide(corpus, person)[0]
            )
            if own := [self._session.gallery.template(person, each) for each in made if each]:
                self.templates[person] = own

    def gallery(self, owner: str) -> tuple[Gallery, set[str]]:
        """The owner with their guests, and everybody who was asked to be one, and so is no stranger."""
        model, templates, asked = self._session.model, list(self.templates[owner]), set()
        gallery, others = (
            Gallery(model, templates),
            [person for person in self._corpus.people if person != owner],
        )
        random = np.random.default_rng([self._plan.seed, self._corpus.people.index(owner)])
        for person in random.permutation(others).tolist():
            if len(gallery.guests) == self._plan.guests:
                break
            minute = self._enrolment(self._corpus.only([person]).entries[0], whole=False)
            if minute is None or minute.seconds < MIN_GUEST_S:
                continue
            self.guests_offered += 1
            try:
                gallery.check_new(minute, guest=True)
            except UserError:  # they stay a stranger, and a hard one
                self.guests_refused += 1
                continue
            asked.add(person)
            templates.append(gallery.template(person, minute, guest=True))
            gallery = Gallery(model, templates)
        return gallery, asked

    def _enrolment(self, entry: Entry, *, whole: bool) -> Enrolment | None:
        if not whole and entry in self._minutes:
            return self._minutes[entry]
        samples, enrolment = self._corpus.samples(entry), None
        with suppress(UserError):
            end = None if whole else round(MAX_ENROLMENT_S * self._corpus.montage.rate)
            enrolment = self._session.enrolment([samples[:end]])
        if not whole:
            self._minutes[entry] = enrolment
        return enrolment
