"""From a corpus to a bundle: fit the encoder, whiten its output, keep a cohort, set thresholds."""

from collections.abc import Callable, Collection, Iterator, Mapping

import msgspec
import numpy as np
import torch

from eegauthd.config import Decision
from eegauthd.encoders.base import Encoder
from eegauthd.encoders.bundle import Bundle, Description, collect
from eegauthd.encoders.trainer import Trainer
from eegauthd.encoders.whitening import Whitener
from eegauthd.errors import UserError
from eegauthd.identity.cohort import CohortScorer
from eegauthd.identity.model import Embedder
from eegauthd.identity.offline import Observation, seconds_of, trace
from eegauthd.identity.scoring import unit
from eegauthd.recordings.manifest import Entry
from eegauthd.training.calibrate import calibration, extrapolation_note
from eegauthd.training.corpus import Corpus
from eegauthd.training.recipe import Recipe
from eegauthd.training.splits import training_set
from eegauthd.training.trials import Take, Trials

FEWEST_PEOPLE, FEWEST_TO_CALIBRATE = 3, 6
_MOST_FOLDS, _PEOPLE_TRACED = 6, 150
_FIT_HOP = 1.0

Traces = Mapping[Entry, list[Observation]]


def train(
    corpus: Corpus,
    recipe: Recipe,
    trainer: Trainer,
    *,
    name: str,
    calibrate: bool = True,
    notify: Callable[[str], None] = lambda _: None,
) -> Bundle:
    """Thresholds must come from people who gave no weights.

    With fixed features, the whitening is refitted on many subsets of the people, and the bundle learns from
    all. A network is trained once, so a third of the people are kept from it.
    """
    people, fewest = corpus.people, FEWEST_TO_CALIBRATE if calibrate else FEWEST_PEOPLE
    if len(people) < fewest:
        raise UserError(f"training needs {fewest} people or more, and has {len(people)}")
    encoder = recipe.build(corpus.shape()).eval()
    # Few are held out at a time, or the models that set the thresholds would be far worse than the final one.
    folds = min(len(people) // 2, _MOST_FOLDS) if encoder.fixed_features else 3
    splits = list(_splits(people, folds, trainer.seed)) if calibrate else []
    hop = Decision().hop if calibrate and encoder.fixed_features else _FIT_HOP
    if not encoder.fixed_features:
        splits = splits[:1]
        people = splits[0][0] if calibrate else people
        seen = corpus.only(people)
        data = training_set(seen, encoder.signal, recipe.samples_per_person)
        encoder = trainer.fit(lambda: recipe.build(seen.shape()), data)

    montage = corpus.montage
    embedder = Embedder(montage, montage, encoder.signal, encoder.for_inference(), encoder.fixed_features)
    traces = {entry: trace(embedder, corpus.samples(entry), hop) for entry in corpus.entries}
    backend = _Backend(encoder, traces, hop, recipe.samples_per_person)
    for person in backend.unusable:
        notify(f"{person} is left out: no window is usable (`eegauthd doctor --source file:PATH` says why)")
    trials = Trials()
    for index, (learners, strangers) in enumerate(splits):
        backend.fit(learners)
        takes = backend.takes(strangers)
        trials.add_strangers(backend.scorer, takes)
        if index < folds:
            trials.add_wearings(backend.scorer, takes)
    backend.fit(people)

    description = Description(
        name=name,
        arch=recipe.arch,
        options=msgspec.to_builtins(recipe.options),
        heads=encoder.shape.heads,
        montage=montage,
        window=encoder.signal.window,
        calibration=calibration(trials) if calibrate else None,
        notes=(extrapolation_note(trials),) if calibrate else (),
    )
    for note in description.notes:
        notify(note)
    weights = collect(encoder=encoder, whitener=backend.whitener) | {
        "cohort": torch.from_numpy(backend.cohort)
    }
    return Bundle(description, weights)


def _splits(people: list[str], folds: int, seed: int) -> Iterator[tuple[list[str], list[str]]]:
    """People to learn from, and people to stand in for strangers. Small cohorts are shuffled more often."""
    random = np.random.default_rng(seed)
    for _ in range(min(folds, 1 + _PEOPLE_TRACED // len(people))):
        order = random.permutation(people).tolist()
        for fold in range(folds):
            yield sorted(set(people) - set(order[fold::folds])), order[fold::folds]


class _Backend:
    """The whitening and the cohort, fitted on some of the traced people."""

    def __init__(self, encoder: Encoder, traces: Traces, hop: float, seconds_a_person: int | None) -> None:
        self.whitener, self._encoder = Whitener(), encoder
        self._traces, self._hop = traces, hop
        self._runs: dict[str, list[torch.Tensor]] = {}
        for entry, observations in traces.items():
            usable = [e for _, e in observations[:: round(_FIT_HOP / hop)] if e is not None]
            runs = self._runs.setdefault(entry.person, [])
            if seconds_a_person is not None:
                usable = usable[: seconds_a_person - sum(map(len, runs))]
            if usable:
                runs.append(torch.from_numpy(np.stack(usable)))
        self.unusable = [person for person, runs in self._runs.items() if not runs]

    def fit(self, people: Collection[str]) -> None:
        runs = [self._runs[person] for person in people if self._runs[person]]
        if len(runs) < 2:
            raise UserError(f"too few people have usable signal; there is none of {', '.join(self.unusable)}")
        self.whitener.fit(runs, self._encoder.prior)
        self.cohort = np.stack([unit(self.whitener(run).numpy()).mean(axis=0) for own in runs for run in own])
        self.scorer = CohortScorer(self.whitener, self._encoder.channel_map(), self.cohort)

    def takes(self, people: Collection[str]) -> list[Take]:
        takes = []
        for entry, observations in self._traces.items():
            usable = [(frame, e) for frame, e in observations if e is not None and entry.person in people]
            if usable:
                frames, embeddings = zip(*usable, strict=True)
                whitened = self.whitener(torch.from_numpy(np.stack(embeddings))).numpy()
                seconds = seconds_of(self.scorer, zip(frames, whitened, strict=True), self._hop)
                takes.append(Take(entry.person, entry.session, seconds))
        return takes
