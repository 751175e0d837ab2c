import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from eegauthd.dsp.montage import Montage
from eegauthd.errors import UserError
from eegauthd.identity.model import choose_model
from eegauthd.identity.replay import ReplayMemory, _running_maximum
from eegauthd.sources.simulator import Wearer
from eegauthd.training.corpus import load_corpus
from tests.support.wearing import Wearing, states, template_of

MONTAGE = Montage("lab", ("C3", "C4", "O1"), 250.0)
SIGNAL = Wearer("ada", MONTAGE).samples(40 * 250)
NOISE = np.random.default_rng(0).standard_normal(SIGNAL.shape)
TONES = 30 * np.sin(2 * np.pi * np.arange(len(SIGNAL))[:, None] / 250 * [7.3, 10.1, 19.7])


@pytest.fixture(scope="module")
def model():
    return choose_model("any", MONTAGE)


def reasons(verdicts):
    return {verdict.reason for verdict in verdicts}


@settings(max_examples=8)
@given(start=st.integers(0, 5000), gain=st.sampled_from([0.3, -1, 2.5]), offset=st.floats(-1e4, 1e4))
def test_a_copy_of_the_enrolment_is_refused(model, start, gain, offset):
    wearing = Wearing(model, [template_of(model, "ada", SIGNAL)], replay=ReplayMemory())
    verdicts = wearing.play(SIGNAL[start : start + 4000] * gain + offset)
    assert "authenticated" not in states(verdicts)
    assert verdicts[-1].reason == "replay"
    with pytest.raises(UserError, match="replay"):
        wearing.decider.vouch("ada")


def test_an_earlier_wearing_is_remembered_over_a_restart(model):
    memory = ReplayMemory()
    assert "replay" not in reasons(Wearing(model, replay=memory).play(SIGNAL))
    memory = ReplayMemory.from_bytes(memory.to_bytes())
    assert Wearing(model, replay=memory).play(SIGNAL[777:3000])[-1].reason == "replay"


@pytest.mark.parametrize("seconds", [1.5, 8])
def test_a_loop_ends_a_vouch(model, seconds):
    wearing = Wearing(model, replay=ReplayMemory())
    wearing.play(SIGNAL[:2500])
    wearing.decider.vouch("ada")
    last = wearing.play(np.tile(SIGNAL[2500 : 2500 + round(seconds * 250)], (round(16 / seconds), 1)))[-1]
    assert (last.state, last.reason) == ("unrecognized", "replay")


def test_a_source_that_is_not_live_may_repeat(model):
    assert Wearing(model, [template_of(model, "ada", SIGNAL)]).play(SIGNAL[:5000])[-1].user == "ada"


@pytest.mark.parametrize("samples", [20 * NOISE, TONES, TONES + 3 * NOISE])
def test_a_signal_generator_is_neither_enrolled_nor_vouched_for(model, samples):
    with pytest.raises(UserError, match="not EEG"):
        template_of(model, "ada", samples)
    wearing = Wearing(model, replay=ReplayMemory())
    for second in np.split(samples[:5000], 20):
        wearing.play(second)
        assert wearing.decider.vouch_refusal() is not None
    assert wearing.decider.verdict.state == "poor_signal"


def test_real_wearers_raise_no_alarm(data):
    corpus, memory = load_corpus(data / "muse" / "recordings.csv"), ReplayMemory()
    model = choose_model(None, corpus.montage)
    for entry in corpus.entries[::8]:
        seen = reasons(Wearing(model, replay=memory).play(corpus.samples(entry)[: 60 * 256]))
        assert "nobody_enrolled" in seen
        assert not seen & {"replay", "not_eeg"}


@given(width=st.integers(1, 200))
def test_the_running_maximum_is_that_of_each_window(width):
    windows = np.lib.stride_tricks.sliding_window_view(NOISE[:300].T, width, axis=1)
    np.testing.assert_array_equal(_running_maximum(NOISE[:300].T, width), windows.max(axis=2))
