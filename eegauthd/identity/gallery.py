"""The people who are enrolled on one headset, its guests, and how each owner is told from a stranger."""

import math
from bisect import bisect_left
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from eegauthd.control import MIN_OTHERS
from eegauthd.encoders.bundle import Calibration
from eegauthd.errors import UserError
from eegauthd.identity.enrolment import MOST_BLOCKS
from eegauthd.identity.evidence import evenly, mean_of, variation
from eegauthd.identity.model import Model
from eegauthd.identity.scoring import NOTHING_SHARED, Cohort, Comparison, Reference, near
from eegauthd.identity.setup_fit import fits_cohort
from eegauthd.identity.template import EMBEDDING_TYPE, FINGERPRINT_TYPE, Enrolment, Template

_PREPARED = 8  # owners; the others are made ready when they are first the nearest


@dataclass(eq=False)
class Person:
    """Their `summarise`d wearings, oldest first. Those of a `rough` person cannot admit them."""

    name: str
    guest: bool
    rough: bool = False
    features: list[np.ndarray] = field(default_factory=list)
    embeddings: list[np.ndarray] = field(default_factory=list)

    @cached_property
    def mean(self) -> np.ndarray:
        return mean_of([wearing[0] for wearing in self.features])


class Verifier(NamedTuple):
    """How one owner is compared. Without a `calibration`, a probe can only resemble them."""

    reference: Reference
    by_embeddings: bool
    calibration: Calibration | None


class Match(NamedTuple):
    """`chance` is that of a stranger's scoring as high in a wearing, or 1 if EEG cannot admit this owner."""

    name: str
    score: float
    chance: float
    resembles: bool
    calibrated: bool


class Gallery:
    """Keeps those of `templates` that are from the model's headset."""

    def __init__(self, model: Model, templates: Iterable[Template] = ()) -> None:
        self._model, self._rules = model, model.rules.recognition
        self.templates = [template for template in templates if model.channels_in(template) is not None]
        people = _people(model, self.templates)
        self._owners = {person.name: person for person in people if not person.guest}
        self.names, self.guests = list(self._owners), [person for person in people if person.guest]
        self._known = [person for person in [*self.guests, *self._owners.values()] if person.features]
        prints = b"".join(each.fingerprints for template in self.templates for each in template.enrolments)
        self._fingerprints = (
            np.sort(np.frombuffer(prints, FINGERPRINT_TYPE)).astype(np.uint32, copy=False).data
        )
        self._verifiers: dict[str, Verifier] = {}
        prepared = [self.verifier(name).calibration for name in self.names[:_PREPARED]]
        ready = model.cohort is not None or len(self.guests) >= MIN_OTHERS
        self.calibrated = any(prepared) if prepared else ready
        self._index = (
            _Index(model, list(self._owners.values())) if len(self.names) > self._rules.shortlist else None
        )

    def __len__(self) -> int:
        return len(self.names)

    def match(self, features: np.ndarray, embedding: np.ndarray | None, seconds: int) -> Match:
        """The likeliest owner of a probe's mean features and mean embedding."""
        names = self.names if self._index is None else self._index.nearest(features)
        matches = (self._match(name, features, embedding, seconds) for name in names)
        return min(matches, key=lambda match: (min(match.chance, 0.1), not match.resembles, -match.score))

    def compare(
        self, name: str, features: np.ndarray, embeddings: np.ndarray | None, seconds: np.ndarray | float
    ) -> Comparison:
        """(probes, features) and (probes, dimensions) against one owner."""
        reference, by_embeddings, _ = self.verifier(name)
        if by_embeddings and embeddings is None:
            embeddings = np.full((len(features), len(reference.mean)), np.nan, np.float32)
        return reference.compare(features if embeddings is None or not by_embeddings else embeddings, seconds)

    def verifier(self, name: str) -> Verifier:
        if name not in self._verifiers:
            owner = self._owners[name]
            self._verifiers[name] = self._by_bundle(owner) or self._by_people_here(owner)
        return self._verifiers[name]

    def notes(self) -> list[str]:
        """Why some owners cannot be admitted by EEG, where the number of guests does not say."""
        rough = [name for name, owner in self._owners.items() if owner.rough]
        trained = self._model.cohort is not None
        unfit = [n for n, v in self._verifiers.items() if trained and not v.calibration and n not in rough]
        return [
            f"{', '.join(names[:3])}{' and others' * (len(names) > 3)}: {why}"
            for names, why in (
                (rough, "enrolled with version 0.1; enrol again, or vouch and wear it for a minute"),
                (unfit, f"the signal is unlike that which {self._model.name} was trained on; add guests"),
            )
            if names
        ]

    def has_seen(self, fingerprint: int) -> bool:
        """Whether it comes from somebody's enrolment."""
        place = bisect_left(self._fingerprints, fingerprint)
        return place < len(self._fingerprints) and self._fingerprints[place] == fingerprint

    def same_person(self, enrolment: Enrolment) -> Person | None:
        """Whoever here is so near to a wearing that it is surely theirs."""
        if not self._known or enrolment.features is None:
            return None
        mean = self._model.features_of(self.template("", enrolment), enrolment.features)[0].astype(np.float32)
        nearness = self._near(mean, self._known)
        return self._known[nearness.argmax()] if nearness.max() > self._rules.same_person else None

    def check_new(self, enrolment: Enrolment, *, guest: bool) -> None:
        """Refuse a recording that is here already, and a guest who is."""
        prints = np.frombuffer(enrolment.fingerprints, FINGERPRINT_TYPE)
        copies = (each.features == enrolment.features for t in self.templates for each in t.enrolments)
        seen, rules = sum(map(self.has_seen, prints.tolist())), self._model.rules.wearing.replay
        if (seen >= rules.matches and seen > rules.same_recording * len(prints)) or any(copies):
            raise UserError("this recording is enrolled already")
        if guest and (person := self.same_person(enrolment)):
            who = "a guest who is here already" if person.guest else person.name
            raise UserError(f"this wearer seems to be {who}; a guest must be somebody else")

    def check_learnt(self, name: str, enrolment: Enrolment) -> None:
        """Refuse a wearing that is surely somebody else's: a vouch names whoever wears the headset."""
        self.check_new(enrolment, guest=False)
        if (person := self.same_person(enrolment)) and (person.guest or person.name != name):
            raise UserError(
                f"the wearer seems to be {'a guest' if person.guest else person.name}, not {name}"
            )

    def template(self, name: str, enrolment: Enrolment, *, guest: bool = False) -> Template:
        model = self._model
        return Template(name, model.id, model.montage, (enrolment,), guest, model.features.chosen)

    def _match(self, name: str, features: np.ndarray, embedding: np.ndarray | None, seconds: int) -> Match:
        rules, (reference, _, calibration) = self._rules, self.verifier(name)
        found = self.compare(name, features[None], None if embedding is None else embedding[None], seconds)
        nearness, distinct, score, raw_score, nearest = (values.item() for values in found)
        chance = 1.0
        if calibration and nearest and nearness > calibration.least_near and distinct > rules.least_distinct:
            chance = calibration.chance(score, raw_score)
        alike = (
            score > rules.resembles_among_others if reference.cohort.people else nearness > rules.resembles
        )
        return Match(name, score, chance, nearest and alike, calibration is not None)

    def _by_bundle(self, owner: Person) -> Verifier | None:
        """With the bundle's cohort, unless the owner's set-up seems to be another than theirs."""
        model, rules = self._model, self._rules
        wearings, cohort = (
            (owner.embeddings, model.embedding_cohort) if model.embeds else (owner.features, model.cohort)
        )
        if cohort is None or not wearings:
            return None
        mean = mean_of([wearing[0] for wearing in wearings])
        calibration = model.bundle.description.calibration
        if calibration is None and not model.embeds:
            calibration = replace(guests_calibration(model, cohort.people), raw_margin=rules.raw_margin)
        if owner.rough:
            calibration = None
            if owner.features and not fits_cohort(model, owner.mean):
                return None
        elif (
            calibration is None
            or not fits_cohort(model, owner.mean)
            or cohort.outlying(mean) > rules.outlying
        ):
            return None
        others = [
            own
            for person in self._others(owner)
            if (own := person.embeddings if model.embeds else person.features)
        ]
        rivals = np.array([own[-1][0] for own in others], np.float32).reshape(-1, len(mean))
        return Verifier(self._reference(wearings, cohort, rivals), model.embeds, calibration)

    def _by_people_here(self, owner: Person) -> Verifier:
        model, others = self._model, [person for person in self._others(owner) if not person.rough]
        means = np.array([person.mean for person in others], np.float32).reshape(-1, model.features.size)
        cohort, calibration = model.alone, None
        if len(others) >= MIN_OTHERS:
            cohort = Cohort(self._local.whitening, means, len(others), self._rules)
            calibration = None if owner.rough else guests_calibration(model, len(others))
        return Verifier(self._reference(owner.features, cohort, means), False, calibration)

    def _reference(self, wearings: list[np.ndarray], cohort: Cohort, rivals: np.ndarray) -> Reference:
        model, rules = self._model, self._rules
        blocks = min(MOST_BLOCKS, sum(len(wearing) - 1 for wearing in wearings))
        minutes = max(1.0, blocks * model.rules.block_s / 60)
        allowance = rules.many_wearings * math.log(len(wearings)) + rules.many_blocks * math.log(minutes)
        mean, weight = mean_of([wearing[0] for wearing in wearings]), model.rules.whitening.owner_weight
        return Reference(mean, variation(wearings, MOST_BLOCKS), weight, cohort, rivals, allowance)

    def _others(self, owner: Person) -> list[Person]:
        """Some of the people here, none of whom is the owner, or another of them, under a second name."""
        if not owner.features:
            return []
        candidates = [person for person in self._distinct if person is not owner]
        nearness = self._near(owner.mean, candidates) if candidates else ()
        return [
            person for person, n in zip(candidates, nearness, strict=True) if n <= self._rules.same_person
        ]

    @cached_property
    def _distinct(self) -> list[Person]:
        kept: list[Person] = []
        for person in self._known[: 2 * self._rules.most_others]:
            if person.guest or not kept or self._near(person.mean, kept).max() <= self._rules.same_person:
                kept.append(person)  # a guest was checked when they were added
        return kept[: self._rules.most_others + 1]

    @cached_property
    def _local(self) -> Cohort:
        people = [person for person in self._distinct if not person.rough][: self._rules.most_varying]
        latest = (person.features[-self._rules.their_wearings :] for person in people)
        rows = np.concatenate([variation(own, MOST_BLOCKS // 2) for own in latest])
        return self._model.cohort_of(
            self._model.whitening, rows[:0], rows / math.sqrt(len(people)), len(people)
        )

    def _near(self, mean: np.ndarray, people: list[Person]) -> np.ndarray:
        rules, differences = self._rules, mean - np.array([person.mean for person in people])
        count = np.maximum((~np.isnan(differences)).sum(axis=1), 1)
        found = near(self._model.whitening, differences, rules.softness, rules.least_shared)
        return found - rules.same_few_features / np.sqrt(count)


class _Index:
    """Finds the few owners whose features are nearest to a probe's, by plain distance."""

    def __init__(self, model: Model, owners: list[Person]) -> None:
        self._whitening, self._count = model.whitening, model.rules.recognition.shortlist
        self._names = [owner.name for owner in owners if owner.features]
        self._always = [owner.name for owner in owners if not owner.features]
        means = np.array([owner.mean for owner in owners if owner.features]).reshape(-1, model.features.size)
        self._centre = mean_of(evenly(means, 64)) if len(means) else np.zeros(model.features.size, np.float32)
        self._points = self._point(means)
        self._sizes = np.vecdot(self._points, self._points)

    def nearest(self, features: np.ndarray) -> list[str]:
        distances = self._sizes - 2 * (self._points @ self._point(features[None])[0])
        return [self._names[k] for k in distances.argsort()[: self._count]] + self._always

    def _point(self, rows: np.ndarray) -> np.ndarray:
        return np.arcsinh(self._whitening(rows - self._centre))


def guests_calibration(model: Model, people: int) -> Calibration:
    """For a set-up on which no thresholds were set. The margin shrinks as other people are added."""
    rules = model.rules.recognition
    margin = float(np.interp(people, [n for n, _ in rules.margins], [m for _, m in rules.margins]))
    counted, size = min(rules.most_features, model.features.size), model.features.size
    margin *= (1 + rules.few_features / counted**0.5) / (1 + rules.few_features / size**0.5)
    return Calibration(margin, NOTHING_SHARED, rules.per_decade, rules.least_near)


def _people(model: Model, templates: list[Template]) -> list[Person]:
    wearings: dict[tuple[str, bool], list[tuple[Enrolment, Template]]] = {}
    for template in templates:
        wearings.setdefault((template.name, template.guest), []).extend(
            (each, template) for each in template.enrolments
        )
    people = []
    for (name, guest), own in wearings.items():
        exact = [pair for pair in own if pair[0].origin != "rough"]
        person = Person(name, guest, rough=not exact)
        dated = sorted(exact or own, key=lambda pair: pair[0].created)
        for enrolment, template in dated[-model.rules.recognition.latest_wearings :]:
            if enrolment.features:
                person.features.append(model.features_of(template, enrolment.features))
            if enrolment.embeddings and template.model == model.id:
                person.embeddings.append(enrolment.embeddings.array(EMBEDDING_TYPE))
        if person.features or person.embeddings:
            people.append(person)
    return people
