"""Runs one protocol, on models trained from a recipe or on one that is given."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from eegauthd.evaluation.closed_set import closed_set
from eegauthd.evaluation.cross_day import cross_day
from eegauthd.evaluation.identification import Learner
from eegauthd.evaluation.metrics import share
from eegauthd.evaluation.outcome import Outcome
from eegauthd.training.corpus import Corpus
from eegauthd.training.loop import Loop
from eegauthd.training.recipe import Recipe


@dataclass(frozen=True, kw_only=True)
class Bench:
    corpus: Corpus
    subject: "Recipe | Model"
    loop: Loop
    notify: Callable[[str], None]

    def run(self, protocol: str, *, shuffle: bool = False, enrol_days: int = 1) -> Outcome:
        if protocol == "closed-set":
            return closed_set(*self._learning(), shuffle_seed=self.loop.seed if shuffle else None)
        return cross_day(*self._learning(), self.notify)

    def summary(self, protocol: str, outcome: Outcome) -> dict[str, Any]:
        """The outcome's figures after what they were measured on. An auxiliary head goes by its own name."""
        montage, subject = self.corpus.montage, self.subject
        summary: dict[str, Any] = {"protocol": protocol, "label": outcome.figures["label"]}
        if isinstance(subject, Recipe):
            summary |= {"arch": subject.arch, "seed": self.loop.seed, "window_s": subject.options.window}
            summary["samples_per_person"] = subject.samples_per_person
        else:
            summary |= {"model": subject.name, "window_s": subject.signal.window}
        summary |= {"device": montage.device, "channels": list(montage.sites), "rate": montage.rate}
        summary |= {"people": len(self.corpus.people), "recordings": len(self.corpus.entries)}
        summary |= outcome.figures
        for head, (hits, people) in outcome.heads.items():
            summary |= share(f"{head}_head" if head in summary else head, hits, people)
        return summary

    def _learning(self) -> tuple[Corpus, Learner]:
        subject, corpus = self.subject, self.corpus
        shape = corpus.shape()
        return corpus, Learner(
            subject.build(shape).signal,
            lambda data: self.loop.fit(lambda: subject.build(shape), data),
            fitted=True,
            samples_per_person=subject.samples_per_person,
        )
