"""Divides segments into training, validation and test parts."""

from collections.abc import Callable

import numpy as np

from eegauthd.dsp.signal_spec import SignalSpec
from eegauthd.encoders.base import IDENTITY, TrainingSet
from eegauthd.training.corpus import Corpus, Excerpt

TEST_SHARE = 0.2
VALIDATION_SHARE = 0.1


def training_set(corpus: Corpus, spec: SignalSpec, samples_per_person: int | None = None) -> TrainingSet:
    """All of a corpus, to learn from."""
    return for_training(corpus.segments(spec), spec, samples_per_person)


def for_training(segments: list[Excerpt], spec: SignalSpec, samples_per_person: int | None) -> TrainingSet:
    """The last tenth of each recording validates.

    A limit keeps only each person's first `samples_per_person` seconds. Nothing validates then, as that
    would be more of their signal to learn from.
    """
    if samples_per_person is not None:
        limit = round(samples_per_person * spec.rate)
        people = _grouped(segments, lambda segment: segment.labels[IDENTITY])
        return TrainingSet([part for own in people for part in _cut(own, limit, spec)[0]])
    train, validation = _hold_out(segments, VALIDATION_SHARE, spec)
    return TrainingSet([*train], [*validation])


def time_split(segments: list[Excerpt], spec: SignalSpec) -> tuple[list[Excerpt], list[Excerpt]]:
    """The start of each recording to learn from, and its last fifth to test on."""
    return _hold_out(segments, TEST_SHARE, spec)


def random_split(segments: list[Excerpt], spec: SignalSpec, seed: int) -> tuple[list[Excerpt], list[Excerpt]]:
    """Half-overlapping windows in random order, a fifth to test on. Training sees the test's samples."""
    windows = [window for segment in segments for window in segment.windows(spec, spec.samples // 2)]
    order = np.random.default_rng(seed).permutation(len(windows))
    return _hold_out([windows[k] for k in order], TEST_SHARE, spec)


def _hold_out(segments: list[Excerpt], share: float, spec: SignalSpec) -> tuple[list[Excerpt], list[Excerpt]]:
    """Cut `share`, or at least one window, off the end of each recording that can spare it."""
    kept, held = [], []
    for parts in _grouped(segments, lambda segment: segment.recording):
        length = sum(part.signal.shape[1] for part in parts)
        before, after = _cut(parts, length - max(round(share * length), spec.samples), spec)
        kept += before or parts
        held += after if before else []
    return kept, held


def _cut(segments: list[Excerpt], at: int, spec: SignalSpec) -> tuple[list[Excerpt], list[Excerpt]]:
    """What lies before and after `at` samples of the joined segments, less any piece under a window."""
    before, after = [], []
    for segment in segments:
        cut = max(at, 0)
        before.append(segment.part(0, cut, spec.rate))
        after.append(segment.part(cut, None, spec.rate))
        at -= segment.signal.shape[1]
    return _usable(before, spec), _usable(after, spec)


def _usable(segments: list[Excerpt], spec: SignalSpec) -> list[Excerpt]:
    return [segment for segment in segments if segment.signal.shape[1] >= spec.samples]


def _grouped(segments: list[Excerpt], key: Callable[[Excerpt], int]) -> list[list[Excerpt]]:
    groups: dict[int, list[Excerpt]] = {}
    for segment in segments:
        groups.setdefault(key(segment), []).append(segment)
    return list(groups.values())
