"""Runs one protocol, on models trained from a recipe or on one that is given."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import count
from typing import Any

from eegauthd.encoders.base import IDENTITY
from eegauthd.encoders.bundle import shipped_models
from eegauthd.errors import UserError
from eegauthd.evaluation.closed_set import closed_set
from eegauthd.evaluation.continuous import continuous
from eegauthd.evaluation.cross_day import cross_day
from eegauthd.evaluation.folds import FOLDS, Fold, divide, held_out
from eegauthd.evaluation.identification import Learner
from eegauthd.evaluation.open_set import PROBE_S, open_set
from eegauthd.evaluation.outcome import ANOTHER_DAY, SAME_VISIT, Outcome
from eegauthd.evaluation.takeover import SHORTEST_S, long_enough, takeover
from eegauthd.identity.model import Model
from eegauthd.training.corpus import Corpus
from eegauthd.training.loop import Loop
from eegauthd.training.recipe import Recipe
from eegauthd.training.train import FEWEST_PEOPLE, FEWEST_TO_CALIBRATE, train


def fewest_people(protocol: str, *, trains: bool) -> int:
    """Enough that what remains beside each fold can be trained on."""
    if not trains or protocol in ("closed-set", "cross-day"):
        return 2
    learners = FEWEST_PEOPLE if protocol == "open-set" else FEWEST_TO_CALIBRATE
    return math.ceil(learners * FOLDS / (FOLDS - 1))


@dataclass(frozen=True, kw_only=True)
class Bench:
    corpus: Corpus
    subject: Recipe | Model
    loop: Loop
    notify: Callable[[str], None]
    enrol_days: int = 1
    shuffle: bool = False

    def run(self, protocol: str) -> tuple[dict[str, Any], Outcome]:
        """The figures after what they were measured on, ready for JSON; and the outcome behind them."""
        setting, warning = self._setting(), self._check_unseen()
        outcome = {
            "open-set": self._open_set,
            "continuous": self._continuous,
            "takeover": self._takeover,
            "closed-set": self._closed_set,
            "cross-day": self._cross_day,
        }[protocol]()
        summary = {"protocol": protocol, "label": outcome.label, **setting, **outcome.figures}
        if warnings := list(filter(None, [warning, outcome.warning])):
            summary["warning"] = "; ".join(warnings)
        return summary, outcome

    def _open_set(self) -> Outcome:
        if self._window > PROBE_S:
            raise UserError(f"a window of {self._window:g} s does not fit in a probe of {PROBE_S} s")
        label = self._probes_label()
        found = open_set(self._folds(calibrate=False), enrol_days=self.enrol_days)
        if not found.trials:
            raise UserError("no recording that probes is long enough for one probe")
        scores = found.scores()
        return Outcome(
            label=label,
            figures={"enrol_days": self.enrol_days, **scores.verification()},
            similarity=scores,
            identification=scores,
            embeddings=found.embeddings,
            embedded_people=found.people,
        )

    def _continuous(self) -> Outcome:
        label = self._probes_label()
        figures = continuous(self._folds(calibrate=True), enrol_days=self.enrol_days)
        return Outcome(label=label, figures={"enrol_days": self.enrol_days, **figures})

    def _takeover(self) -> Outcome:
        if len(long_enough(self.corpus).people) < 2:
            raise UserError(f"takeover needs recordings of {SHORTEST_S} s or more, of two people at least")
        return Outcome(label=SAME_VISIT, figures=takeover(self._folds(calibrate=True)))

    def _closed_set(self) -> Outcome:
        return closed_set(*self._learning(), shuffle_seed=self.loop.seed if self.shuffle else None)

    def _cross_day(self) -> Outcome:
        return cross_day(*self._learning(), self.notify)

    def _folds(self, *, calibrate: bool) -> Iterator[Fold]:
        recipe, numbers = self.subject, count(1)
        if isinstance(recipe, Model):
            return held_out(self.corpus, recipe)

        def trained(corpus: Corpus) -> Model:
            self.notify(f"fold {next(numbers)} of {FOLDS}: training on {len(corpus.people)} people")
            bundle = train(corpus, recipe, self.loop, name=recipe.arch, calibrate=calibrate)
            return Model(bundle, corpus.montage)

        return held_out(self.corpus, trained)

    def _learning(self) -> tuple[Corpus, Learner]:
        subject, corpus = self.subject, self.corpus
        if isinstance(subject, Recipe):
            shape = corpus.shape()
            return corpus, Learner(
                subject.build(shape).signal,
                lambda data: self.loop.fit(lambda: subject.build(shape), data),
                subject.samples_per_person,
            )
        if subject.bundle.montage is None:
            raise UserError(f"{subject.name} does not compare by cosine; test it with --protocol open-set")
        return corpus.with_sites(subject.montage.sites), Learner(subject.signal, lambda _: subject.network)

    def _probes_label(self) -> str:
        corpus = self.corpus
        probed = [person for person in corpus.people if divide(corpus, person, self.enrol_days)[1]]
        if not probed:
            needed = "two recordings" if self.enrol_days == 1 else f"{self.enrol_days + 1} sessions"
            raise UserError(f"nobody has {needed}, so nothing is left to probe with after enrolment")
        labels = {ANOTHER_DAY if len(corpus.sessions(person)) > 1 else SAME_VISIT for person in probed}
        return " and ".join(sorted(labels, reverse=True))

    def _check_unseen(self) -> str | None:
        """Refuse a shipped model its own people. For the user's, return a warning to go with the figures."""
        if isinstance(self.subject, Recipe):
            return None
        bundle, people = self.subject.bundle, self.corpus.people
        trained_on = bundle.description.heads.get(
            IDENTITY if bundle.montage else self.corpus.montage.device, ()
        )
        if not (seen := sorted(set(trained_on) & set(people))):
            return None
        fact = f"{bundle.name} was trained on {len(seen)} of these {len(people)} people, such as {seen[0]}"
        if bundle.path in shipped_models().values():
            raise UserError(f"{fact}; leave them out, or use --arch to train without each in turn")
        return f"{fact}, so the figures flatter it"

    @property
    def _window(self) -> float:
        return self.subject.options.window if isinstance(self.subject, Recipe) else self.subject.signal.window

    def _setting(self) -> dict[str, Any]:
        montage, subject = self.corpus.montage, self.subject
        setting: dict[str, Any]
        if isinstance(subject, Recipe):
            setting = {"arch": subject.arch, "seed": self.loop.seed}
            setting["samples_per_person"] = subject.samples_per_person
        else:
            setting = {"model": subject.name}
        setting["window_s"] = self._window
        setting |= {"device": montage.device, "channels": list(montage.sites), "rate": montage.rate}
        return setting | {"people": len(self.corpus.people), "recordings": len(self.corpus.entries)}
