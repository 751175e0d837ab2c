"""The state table, on simulated wearers."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from eegauthd.errors import UserError
from eegauthd.identity import admission
from eegauthd.identity.backoff import Backoff
from eegauthd.identity.gallery import Gallery
from eegauthd.identity.model import choose_model
from eegauthd.sources.simulator import MONTAGE, Wearer
from tests.support.wearing import Wearing, spells, states, template_of

RATE = 250


@pytest.fixture(scope="module")
def model():
    return choose_model("any", MONTAGE)


@pytest.fixture
def ada():
    wearer = Wearer("ada")
    return lambda seconds: wearer.samples(round(seconds * RATE))


@pytest.fixture
def enrolled(model, ada):
    return [template_of(model, "ada", ada(40))]


@pytest.fixture
def vouched(model, ada):
    wearing = Wearing(model)
    wearing.play(ada(6))
    wearing.decider.vouch("ada")
    assert states(wearing.play(ada(40))) == ["authenticated"]
    return wearing


def stranger(seconds):
    return Wearer("stranger").samples(round(seconds * RATE))


def noise(seconds, size=1000):
    return np.random.default_rng(0).normal(0, size, (round(seconds * RATE), 8))


@pytest.mark.parametrize("hop", [0.1, 0.2, 0.3, 1.0])
def test_the_owner_is_admitted_at_any_hop(model, enrolled, ada, hop):
    verdicts = Wearing(model, enrolled, hop=hop).play(ada(25))
    assert states(verdicts) == ["no_signal", "verifying", "authenticated"]
    last = verdicts[-1]
    assert (last.user, last.via, last.reason, last.wearing) == ("ada", "eeg", "match", 1)


def test_a_stranger_waits_twice_as_long_each_time(model, enrolled):
    verdicts = Wearing(model, enrolled).play(stranger(100))
    assert {verdict.user for verdict in verdicts} == {None}
    assert [seconds for state, seconds in spells(verdicts) if state == "unrecognized"][:3] == [5, 10, 20]


def test_the_wait_stops_at_a_quarter_of_an_hour():
    backoff = Backoff(failures=10_000)
    backoff.fail()
    assert backoff.remaining == 900


def test_breaking_off_an_attempt_is_no_free_try(model, enrolled):
    wearing = Wearing(model, enrolled)
    assert wearing.play(stranger(9))[-1].state == "verifying"
    wearing.decider.interrupt("disconnected")
    again = Wearing(model, enrolled, backoff=wearing.backoff).play(stranger(3))[-1]
    assert (again.state, again.reason, wearing.backoff.failures) == ("unrecognized", "backoff", 1)


def test_a_vouch_ends_the_back_off(model, enrolled):
    wearing = Wearing(model, enrolled, backoff=Backoff(8, 600))
    assert wearing.play(stranger(5))[-1].state == "unrecognized"
    assert (wearing.decider.vouch("bo").via, wearing.backoff) == ("vouch", Backoff())


@pytest.mark.parametrize("samples", [np.zeros((1000, 8)), noise(4), stranger(1)])
def test_no_vouch_without_good_signal(model, samples):
    wearing = Wearing(model)
    wearing.play(samples)
    with pytest.raises(UserError, match="cannot vouch"):
        wearing.decider.vouch("ada")


def test_a_swap_ends_trust(vouched):
    verdicts = vouched.play(stranger(30))
    assert states(verdicts)[:2] == ["authenticated", "unrecognized"]
    assert next(v for v in verdicts if v.user is None).reason == "wearer_changed"


def test_a_swap_behind_noise_ends_trust(vouched):
    assert states(vouched.play(noise(6))) == ["authenticated"]
    assert "unrecognized" in states(vouched.play(stranger(30)))


def test_a_slow_fade_ends_trust(vouched, ada):
    angle = np.linspace(0, np.pi / 2, 90 * RATE)[:, None]
    other = stranger(120)
    faded = np.r_[ada(90) * np.cos(angle) + other[: len(angle)] * np.sin(angle), other[len(angle) :]]
    assert "unrecognized" in states(vouched.play(faded))


@pytest.mark.parametrize("off", [np.zeros, lambda shape: 500 * np.sin(np.indices(shape)[0] * 2 * np.pi / 5)])
def test_taking_the_headset_off_ends_the_wearing_within_two_seconds(vouched, ada, off):
    last = vouched.play(off((2 * RATE, 8)))[-1]
    assert (last.state, last.reason, last.user) == ("no_signal", "no_contact", None)
    last = vouched.play(ada(10))[-1]
    assert (last.state, last.wearing) == ("verifying", 2)


def test_short_noise_is_ridden_out_and_raises_no_trust(vouched, ada):
    during = vouched.play(noise(9))
    assert {(v.state, v.reason, v.trust) for v in during[2:]} == {("authenticated", "noisy", during[2].trust)}
    after = vouched.play(ada(20))
    assert (states(after), after[-1].reason) == (["authenticated"], "vouched")


def test_long_noise_ends_trust(vouched, ada):
    assert states(vouched.play(noise(14))) == ["authenticated", "poor_signal"]
    assert states(vouched.play(ada(10))) == ["poor_signal", "verifying"]


def test_scraps_of_good_signal_do_not_keep_trust_alive(vouched, ada):
    verdicts = [v for _ in range(3) for v in vouched.play(np.r_[noise(8), ada(2.6)])]
    assert "poor_signal" in states(verdicts)


def test_dropped_windows_renew_nothing(vouched, ada):
    last = vouched.play(ada(14), dropped=True)[-1]
    assert (last.state, last.reason) == ("poor_signal", "overloaded")


def test_two_dead_channels_are_not_another_person_nor_cover_for_one(vouched, ada):
    dead = np.array([1, 1, 0, 1, 1, 0, 1, 1])
    assert states(vouched.play(ada(60) * dead)) == ["authenticated"]
    assert "unrecognized" in states(vouched.play(stranger(30) * dead))


def test_removing_a_person_ends_their_trust(model, enrolled, ada):
    wearing = Wearing(model, enrolled)
    assert wearing.play(ada(25))[-1].user == "ada"
    wearing.decider.set_gallery(Gallery(model, []))
    assert (wearing.decider.verdict.user, wearing.decider.verdict.reason) == (None, "user_removed")


def test_the_owner_is_found_in_a_crowd(model, enrolled, ada):
    crowd = [template_of(model, f"p{k}", Wearer(f"p{k}").samples(11 * RATE)) for k in range(20)]
    probe = np.frombuffer(template_of(model, "ada", ada(12)).enrolments[0].vector, "<f4")
    assert Gallery(model, [*crowd, *enrolled]).best(probe)[0] == "ada"


@given(rate=st.floats(1e-4, 0.1), people=st.integers(1, 10_000))
def test_all_attempts_together_stay_within_the_budget(model, rate, people):
    calibration, steps = model.calibration, np.arange(len(model.calibration.admit))
    thresholds = [admission.threshold(calibration, rate, people, attempt) for attempt in (1, *range(6, 300))]
    chances = 10 ** -(
        1 + np.interp(thresholds, calibration.admit, steps, right=np.inf) / admission.STEPS_A_DECADE
    )
    assert 0.8 * rate < people * chances.sum() <= rate * (1 + 1e-9)
