"""A corpus as a session would see it: the usable seconds of each recording."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np

from eegauthd.config import Decision
from eegauthd.identity.evidence import Second
from eegauthd.identity.model import Model
from eegauthd.training.corpus import Corpus

_REPORTS = 10


class RecordedWearing(NamedTuple):
    person: str
    seconds: list[Second]

    def rows(self, embeddings: bool) -> list[np.ndarray]:
        rows = (second.embedding if embeddings else second.features for second in self.seconds)
        return [row for row in rows if row is not None]


def read_wearings(model: Model, corpus: Corpus, notify: Callable[[str], None]) -> list[RecordedWearing]:
    """Those of a block or more."""
    wearings, count = [], len(corpus.entries)
    for number, entry in enumerate(corpus.entries, 1):
        seconds = [second for _, second in model.trace(corpus.samples(entry), Decision().hop) if second]
        if len(seconds) > model.rules.block_s:
            wearings.append(RecordedWearing(entry.person, seconds))
        if number % -(-count // _REPORTS) == 0 or number == count:
            notify(f"read {number} of {count} recordings")
    for person in sorted(set(corpus.people) - {wearing.person for wearing in wearings}):
        notify(f"{person} is left out: no window is usable (`eegauthd doctor --source file:PATH` says why)")
    return wearings


def by_person(wearings: Iterable[RecordedWearing]) -> dict[str, list[RecordedWearing]]:
    people: dict[str, list[RecordedWearing]] = {}
    for wearing in wearings:
        people.setdefault(wearing.person, []).append(wearing)
    return people
