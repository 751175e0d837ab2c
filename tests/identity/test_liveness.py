import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from eegauthd.dsp.montage import Montage
from eegauthd.errors import UserError
from eegauthd.identity.replay import ReplayMemory, _running_maximum
from eegauthd.sources.simulator import Wearer
from eegauthd.training.corpus import load_corpus
from tests.support.wearing import as_live, new_session, reasons, states, vouch_for

MONTAGE = Montage("lab", ("C3", "C4", "O1"), 250.0)
SIGNAL = Wearer("ada", MONTAGE).samples(40 * 250)
NOISE = np.random.default_rng(0).standard_normal(SIGNAL.shape)
TONES = 30 * np.sin(2 * np.pi * np.arange(len(SIGNAL))[:, None] / 250 * [7.3, 10.1, 19.7])


@pytest.fixture(scope="module")
def enrolled():
    session = new_session(MONTAGE, admit_uncalibrated=True)
    session.enroll("ada", SIGNAL)
    return session


def live(memory=None):
    return as_live(new_session(MONTAGE), memory)


@settings(max_examples=8)
@given(start=st.integers(0, 5000), gain=st.sampled_from([0.3, -1, 2.5]), offset=st.floats(-1e4, 1e4))
def test_a_copy_of_the_enrolment_is_refused(enrolled, start, gain, offset):
    session = as_live(enrolled)
    events = session.push(SIGNAL[start : start + 4000] * gain + offset)
    assert "authenticated" not in states(events)
    assert events[-1].reason == "replay"
    with pytest.raises(UserError, match="seen before"):
        session.vouch("ada")


def test_an_earlier_wearing_is_remembered_over_a_restart():
    memory = ReplayMemory()
    assert "replay" not in reasons(live(memory).push(SIGNAL))
    memory = ReplayMemory.from_bytes(memory.to_bytes())
    assert live(memory).push(SIGNAL[777:3000])[-1].reason == "replay"


@pytest.mark.parametrize("seconds", [1.5, 8])
def test_a_loop_ends_a_vouch(seconds):
    session = live()
    session.push(SIGNAL[:2500])
    session.vouch("ada")
    last = session.push(np.tile(SIGNAL[2500 : 2500 + round(seconds * 250)], (round(16 / seconds), 1)))[-1]
    assert (last.state, last.reason) == ("unrecognized", "replay")


def test_a_source_that_is_not_live_may_repeat(enrolled):
    assert enrolled.push(SIGNAL[:5000])[-1].user == "ada"


@pytest.mark.parametrize("samples", [20 * NOISE, TONES, TONES + 0.1 * NOISE])
def test_a_signal_generator_is_neither_enrolled_nor_vouched_for(samples):
    with pytest.raises(UserError, match="not EEG"):
        new_session(MONTAGE).enroll("ada", samples)
    session = live()
    assert vouch_for(session, "ada", samples[:7000]) == []
    assert session.push(samples[7000:])[-1].state == "poor_signal"


@pytest.mark.parametrize("size", [60, 4000])
def test_steady_hum_is_no_replay(size):
    hum = size * np.sin(2 * np.pi * np.arange(len(SIGNAL))[:, None] / 5)
    assert reasons(vouch_for(live(), "ada", SIGNAL + hum)) == {"vouched"}


@pytest.mark.parametrize("hertz", [[100], [31, 100]])
def test_tones_neither_hide_a_replay_nor_pass_for_one(hertz):
    tones = 20 * np.sin(2 * np.pi * np.arange(len(SIGNAL))[:, None] / 250 * hertz).sum(axis=1, keepdims=True)
    memory = ReplayMemory()
    assert "replay" not in reasons(live(memory).push(SIGNAL + tones))
    assert "replay" in reasons(live(memory).push((SIGNAL + tones)[777:6000]))


def test_real_wearers_raise_no_alarm(data):
    corpus, memory = load_corpus(data / "muse" / "recordings.csv"), ReplayMemory()
    for entry in corpus.entries[::8]:
        seen = reasons(as_live(new_session(corpus.montage), memory).push(corpus.samples(entry)[: 60 * 256]))
        assert "nobody_enrolled" in seen
        assert not seen & {"replay", "not_eeg"}


@given(width=st.integers(1, 200))
def test_the_running_maximum_is_that_of_each_window(width):
    windows = np.lib.stride_tricks.sliding_window_view(NOISE[:300].T, width, axis=1)
    np.testing.assert_array_equal(_running_maximum(NOISE[:300].T, width), windows.max(axis=2))
