import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from eegauthd.dsp.signal_spec import SignalSpec
from eegauthd.training.corpus import Excerpt
from eegauthd.training.splits import for_training, random_split, time_split

SPEC = SignalSpec(10.0, 2.0, (1.0, 4.0))


def excerpt(seconds, *, recording=0, person=0, start=0):
    """Each sample's value is its time in the recording."""
    signal = start + np.arange(round(10 * seconds))[None] / 10
    return Excerpt(signal, {"identity": person}, "1", recording, start)


def spans(segments):
    return [(s.recording, s.start, s.start + s.signal.shape[1] / 10) for s in segments]


def times(segments):
    return {(s.recording, round(10 * time)) for s in segments for time in s.signal[0]}


def test_the_last_fifth_tests_and_the_tenth_before_it_validates():
    known, test = time_split([excerpt(100), excerpt(50, recording=1)], SPEC)
    data = for_training(known, SPEC, None)
    assert spans(data.train) == [(0, 0, 72), (1, 0, 36)]
    assert spans(data.validation) == [(0, 72, 80), (1, 36, 40)]
    assert spans(test) == [(0, 80, 100), (1, 40, 50)]


@given(st.lists(st.lists(st.integers(2, 40), min_size=1, max_size=4), min_size=1, max_size=4))
def test_a_split_in_time_shares_no_sample_and_tests_only_later_ones(recordings):
    segments = [
        excerpt(seconds, recording=recording, start=50 * part)
        for recording, parts in enumerate(recordings)
        for part, seconds in enumerate(parts)
    ]
    known, test = time_split(segments, SPEC)
    assert {s.recording for s in known} == set(range(len(recordings)))
    for part in known + test:
        assert part.signal.shape[1] >= SPEC.samples
        assert part.signal[0, 0] == pytest.approx(part.start)
    for recording, time in times(test):
        assert time > max(t for r, t in times(known) if r == recording)


def test_a_random_split_is_seeded_and_leaks():
    known, test = random_split([excerpt(101)], SPEC, seed=1)
    assert (len(known), len(test)) == (80, 20)
    assert not set(spans(known)) & set(spans(test))
    assert times(known) & times(test)
    assert spans(test) == spans(random_split([excerpt(101)], SPEC, seed=1)[1])
    assert spans(test) != spans(random_split([excerpt(101)], SPEC, seed=2)[1])


def test_a_limit_keeps_each_persons_first_seconds_and_nothing_else():
    segments = [excerpt(6), excerpt(30, recording=1), excerpt(30, recording=2, person=1)]
    data = for_training(segments, SPEC, 10)
    assert spans(data.train) == [(0, 0, 6), (1, 0, 4), (2, 0, 10)]
    assert data.validation == []
