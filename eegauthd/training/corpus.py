"""Recordings of many people on one montage, ready to learn from or to test on."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import msgspec
import numpy as np

from eegauthd.config import Stream
from eegauthd.dsp.filters import Conditioner, present
from eegauthd.dsp.montage import Montage, columns_of
from eegauthd.dsp.signal_spec import SignalSpec
from eegauthd.encoders.base import IDENTITY, Segment, Shape
from eegauthd.errors import UserError
from eegauthd.paths import Paths
from eegauthd.recordings.entry import Entry
from eegauthd.recordings.manifest import load_manifest
from eegauthd.recordings.reader import errors_of
from eegauthd.sources.layout import recording_layout

LONGEST_BRIDGE_S = 0.1  # a longer run of lost samples ends a segment


@dataclass(frozen=True)
class Excerpt(Segment):
    """A segment that knows how many seconds into its recording it starts."""

    start: float

    def part(self, first: int, end: int | None, rate: float) -> Self:
        return replace(self, signal=self.signal[:, first:end], start=self.start + first / rate)

    def windows(self, spec: SignalSpec, step: int) -> list[Self]:
        firsts = range(0, self.signal.shape[1] - spec.samples + 1, step)
        return [self.part(first, first + spec.samples, spec.rate) for first in firsts]


@dataclass(frozen=True)
class Corpus:
    """`columns` says where the montage's sites are in each entry's file, by the name it is listed under."""

    montage: Montage
    entries: tuple[Entry, ...]
    columns: Mapping[str, Sequence[int]]

    @property
    def people(self) -> list[str]:
        return sorted({entry.person for entry in self.entries})

    def where(self, keep: Callable[[Entry], bool]) -> Self:
        return replace(self, entries=tuple(filter(keep, self.entries)))

    def only(self, people: Collection[str]) -> Self:
        return self.where(lambda entry: entry.person in people)

    def with_sites(self, sites: Sequence[str]) -> Self:
        """The same recordings with only these electrodes."""
        kept = columns_of(sites, self.montage.sites)
        montage = msgspec.structs.replace(self.montage, sites=tuple(self.montage.sites[k] for k in kept))
        columns = {name: [columns[k] for k in kept] for name, columns in self.columns.items()}
        return replace(self, montage=montage, columns=columns)

    def sessions(self, person: str) -> list[str]:
        """A person's sessions, earliest first."""
        return list(dict.fromkeys(entry.session for entry in self.entries if entry.person == person))

    def samples(self, entry: Entry) -> np.ndarray:
        """(samples, channels) microvolts, in the montage's order."""
        return entry.open().read()[:, self.columns[entry.listed]]

    def shape(self) -> Shape:
        """Besides identity, each label column with two values or more is a head."""
        values: dict[str, set[str]] = {}
        for entry in self.entries:
            for column, value in entry.labels.items():
                values.setdefault(column, set()).add(value)
        heads = {column: tuple(sorted(seen)) for column, seen in values.items() if len(seen) > 1}
        return Shape(len(self.montage.sites), self.montage.rate, heads | {IDENTITY: tuple(self.people)})

    def segments(self, spec: SignalSpec) -> list[Excerpt]:
        """Each unbroken stretch of one window or more, filtered as the daemon would, in recorded order."""
        heads, rate, segments = self.shape().heads, self.montage.rate, []
        for index, entry in enumerate(self.entries):
            given = entry.labels | {IDENTITY: entry.person}
            labels = {head: names.index(given[head]) for head, names in heads.items() if head in given}
            samples = self.samples(entry)
            for first, end in _unbroken(samples, round(LONGEST_BRIDGE_S * rate)):
                signal = Conditioner(rate, samples.shape[1], spec).process(samples[first:end])
                if signal.shape[1] >= spec.samples:
                    segments.append(Excerpt(signal, labels, entry.session, index, first / rate))
        if missing := set(range(len(heads[IDENTITY]))) - {s.labels[IDENTITY] for s in segments}:
            raise UserError(f"{heads[IDENTITY][min(missing)]} has no {spec.window:g} s of unbroken signal")
        return segments


def _unbroken(samples: np.ndarray, longest_gap: int) -> list[tuple[int, int]]:
    rows = np.flatnonzero(present(samples).any(axis=1))
    runs = np.split(rows, np.flatnonzero(np.diff(rows) > longest_gap + 1) + 1)
    return [(int(run[0]), int(run[-1]) + 1) for run in runs if len(run)]


def load_corpus(
    path: Path,
    *,
    channels: Sequence[str] | None = None,
    tasks: Sequence[str] | None = None,
    min_people: int = 2,
) -> Corpus:
    """Read a manifest or a published data set's folder, keeping only `channels` and `tasks` if given."""
    entries = load_manifest(path, min_people=min_people)
    if tasks is not None:
        entries = _with_tasks(entries, tasks, path)
        if (people := len({entry.person for entry in entries})) < min_people:
            raise UserError(f"{path}: {people} did {', '.join(tasks)}, but {min_people} people are needed")
    stream, paths = Stream(channels=None if channels is None else tuple(channels)), Paths.from_environment()
    montage, columns = None, {}
    for entry in entries:
        with errors_of(path), errors_of(entry):
            own, taken = recording_layout(entry.open(), stream, paths, entry.device or None)
            montage = montage or own
            if (own.device, own.rate) != (montage.device, montage.rate):
                raise UserError(f"it is from {own}, but the first recording is from {montage}")
            columns[entry.listed] = [taken[k] for k in columns_of(montage.sites, own.sites)]
    assert montage is not None
    return Corpus(montage, tuple(entries), columns)


def _with_tasks(entries: list[Entry], tasks: Sequence[str], path: Path) -> list[Entry]:
    known = {entry.task.casefold(): entry.task for entry in entries}
    for task in tasks:
        if task.casefold() not in known:
            raise UserError(f"{path} has no task {task!r}; it has {', '.join(known.values())}")
    wanted = {task.casefold() for task in tasks}
    return [entry for entry in entries if entry.task.casefold() in wanted]
