"""The open-set protocol: 10-s probes of people whom the model never saw, against each one's template."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from eegauthd.config import Decision
from eegauthd.errors import UserError
from eegauthd.evaluation.folds import Fold, divide, enrol
from eegauthd.evaluation.scores import Probe, Scores
from eegauthd.identity.gallery import matcher_of
from eegauthd.identity.model import Model
from eegauthd.identity.offline import trace
from eegauthd.identity.scoring import Matcher
from eegauthd.recordings.manifest import Entry

PROBE_S = 10
_NETWORK_HOP = 1.0  # a deep network's windows cost too much to take five a second


class Trial(NamedTuple):
    enrolled: str
    person: str
    path: str
    start_s: int
    score: float  # NaN if the probe or the enrolment had no usable signal


@dataclass
class OpenSet:
    """`embeddings` and their `people` are the first fold's probes: each fold has a space of its own."""

    trials: list[Trial] = field(default_factory=list)
    embeddings: np.ndarray = field(default_factory=lambda: np.zeros((0, 0)))
    people: list[str] = field(default_factory=list)

    def scores(self) -> Scores:
        return Scores.of_trials(
            [(t.enrolled, Probe(t.person, t.path, t.start_s), t.score) for t in self.trials]
        )


def open_set(folds: Iterable[Fold], *, enrol_days: int = 1) -> OpenSet:
    result = OpenSet()
    for model, corpus in folds:
        hop = Decision().hop if model.spectral else _NETWORK_HOP
        templates = [t for t in enrol(model, corpus, enrol_days, hop) if t.enrolments]
        if not templates:
            raise UserError("nobody has usable signal to enrol on")
        names, matcher = [template.name for template in templates], matcher_of(model, templates)
        mapped: list[tuple[str, np.ndarray]] = []
        for entry in (e for person in corpus.people for e in divide(corpus, person, enrol_days)[1]):
            blocks = dict(_probes(model, corpus.samples(entry), hop))
            result.trials += _trials(entry, blocks, corpus.people, names, matcher)
            mapped += [(entry.person, probe) for probe in blocks.values() if probe is not None]
        if mapped and not result.people:
            result.people = [person for person, _ in mapped]
            result.embeddings = np.stack([probe for _, probe in mapped])
    return result


def _trials(
    entry: Entry,
    blocks: dict[int, np.ndarray | None],
    people: list[str],
    enrolled: list[str],
    matcher: Matcher,
) -> Iterator[Trial]:
    """Each block of one recording against each of `people`, of whom `matcher` knows the `enrolled`."""
    usable = {start: probe for start, probe in blocks.items() if probe is not None}
    rows = dict(zip(usable, matcher.scores(np.stack([*usable.values()])), strict=True)) if usable else {}
    for start in blocks:
        scores = dict(zip(enrolled, rows.get(start, ()), strict=False))
        for name in people:
            yield Trial(name, entry.person, entry.listed, start, float(scores.get(name, np.nan)))


def _probes(model: Model, samples: np.ndarray, hop: float) -> Iterator[tuple[int, np.ndarray | None]]:
    """Each block's start, and the mean evidence of the usable windows that lie wholly within it."""
    blocks: list[list[np.ndarray]] = [[] for _ in range(int(len(samples) / model.montage.rate / PROBE_S))]
    for frame, embedding in trace(model, samples, hop):
        block = int((frame.time - model.signal.window + 1e-6) // PROBE_S)
        if embedding is not None and block < len(blocks) and frame.time <= (block + 1) * PROBE_S + 1e-6:
            blocks[block].append(model.scorer.evidence(embedding, frame.good))
    for block, windows in enumerate(blocks):
        yield block * PROBE_S, np.mean(windows, axis=0) if windows else None
