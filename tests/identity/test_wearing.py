"""After a vouch: breaks, resuming, noise and swaps, on simulated wearers."""

import numpy as np
import pytest

from eegauthd.dsp.montage import Montage
from eegauthd.errors import UserError
from eegauthd.sources.simulator import MONTAGE
from tests.support.wearing import (
    RATE,
    flat,
    lost,
    new_session,
    noise,
    reasons,
    spells,
    states,
    users,
    vouch_for,
    wearer,
)


@pytest.fixture
def stranger():
    return wearer("stranger")


def vouched_on(samples, montage=MONTAGE, **settings):
    session = new_session(montage, **settings)
    assert states(vouch_for(session, "ada", samples)) == ["authenticated"]
    return session


@pytest.fixture
def vouched(ada):
    return vouched_on(ada(45))


def swings(seconds):
    time = np.arange(round(seconds * RATE))[:, None] / RATE
    return 5000 * np.sin(2 * np.pi * (0.8 * time + np.arange(8) / 8)) + noise(seconds) / 40


def hum(seconds):
    return 500 * np.sin(np.indices(flat(seconds).shape)[0] * 2 * np.pi * 50 / RATE)


@pytest.mark.parametrize("samples", [flat(0), flat(4), lost(4), noise(4), wearer("ada")(1)])
def test_no_vouch_without_good_signal(samples):
    session = new_session()
    session.push(samples)
    with pytest.raises(UserError, match="cannot vouch"):
        session.vouch("ada")


@pytest.mark.parametrize("off", [flat, swings])
def test_taking_the_headset_off_ends_trust_within_two_seconds(vouched, off):
    events = vouched.push(off(2))
    assert states(events) == ["authenticated", "no_signal"]
    last = events[-1]
    assert (last.state, last.reason, last.user, last.via) == ("no_signal", "no_contact", None, None)


@pytest.mark.parametrize(
    ("turn", "expected"), [(0.1, {"vouched"}), (1.5, {"vouched", "resuming", "resumed"})]
)
def test_a_step_in_the_phase_of_the_hum_makes_the_wearer_be_checked(ada, turn, expected):
    time = np.arange(65 * RATE)[:, None] / RATE
    mains = 20 * np.sin(2 * np.pi * 50.02 * time + turn * (time > 45) * (np.arange(8) % 2))
    assert reasons(vouch_for(new_session(), "ada", ada(65) + mains)) == expected


def test_nothing_but_hum_ends_trust_within_two_seconds(vouched):
    assert users(vouched.push(hum(20))[9:]) == set()


def test_a_stuck_driver_ends_trust_within_two_seconds(ada):
    worn = ada(30)
    assert vouched_on(worn).push(np.tile(worn[-25:], (20, 1)))[-1].state == "no_signal"


def test_a_gap_under_half_a_second_is_no_break(vouched, ada):
    events = vouched.push(np.r_[lost(0.4), ada(10)])
    assert states(events) == ["authenticated"]
    assert (events[-1].reason, events[-1].resumable_for) == ("vouched", None)


@pytest.mark.parametrize(
    ("away", "seconds"), [(lost, 0.8), (lost, 3), (lost, 9.6), (flat, 2), (flat, 4.6), (noise, 38)]
)
def test_the_wearer_resumes_after_a_short_break(vouched, ada, away, seconds):
    assert vouched.push(away(seconds))[-1].user is None
    events = vouched.push(ada(14))
    back = next(k for k, event in enumerate(events) if event.user)
    assert (events[back - 1].state, events[back - 1].reason) == ("verifying", "resuming")
    assert all(event.resumable_for is not None for event in events[:back])
    assert {(e.user, e.via, e.reason, e.resumable_for, e.wearing) for e in events[back:]} == {
        ("ada", "vouch", "resumed", None, 1)
    }


@pytest.mark.parametrize(("away", "seconds"), [(lost, 10.6), (flat, 7), (noise, 44)])
def test_a_longer_break_ends_the_wearing(vouched, ada, away, seconds):
    assert vouched.push(away(seconds))[-1].resumable_for is None
    events = vouched.push(ada(15))
    assert {(event.user, event.resumable_for) for event in events} == {(None, None)}
    assert (events[-1].state, events[-1].reason) == ("verifying", "nobody_enrolled")


@pytest.mark.parametrize(("away", "limit"), [(lost, 10), (flat, 5), (noise, 30)])
def test_resumable_for_counts_down_to_the_limit(vouched, away, limit):
    waiting = [event for event in vouched.push(away(45)) if event.resumable_for is not None]
    assert users(waiting) == set()
    assert waiting[0].resumable_for == pytest.approx(limit, abs=1)
    np.testing.assert_allclose(np.diff([event.resumable_for for event in waiting]), -0.2, atol=0.11)
    assert waiting[-1].resumable_for < 0.2


@pytest.mark.parametrize("tracking", ["patient", "off"])
@pytest.mark.parametrize(("away", "seconds"), [(lost, 0.8), (lost, 8), (flat, 2), (swings, 3), (noise, 20)])
def test_a_stranger_is_never_trusted_after_a_break(ada, stranger, tracking, away, seconds):
    session = vouched_on(ada(45), tracking=tracking)
    session.push(away(seconds))
    events = session.push(stranger(25))
    assert users(events) == set()
    assert sum(event.reason == "resuming" for event in events) * 0.2 <= 10
    refused = next(event for event in events if event.state == "unrecognized")
    assert (refused.reason, refused.resumable_for, refused.wearing) == ("not_resumed", None, 2)


def test_a_failed_resume_is_final(vouched, ada, stranger):
    vouched.push(np.r_[lost(1), stranger(12)])
    assert users(vouched.push(ada(30))) == set()


def test_break_after_break_does_not_keep_a_wearing_resumable(vouched, stranger):
    events = vouched.push(np.concatenate([part for _ in range(8) for part in (lost(2), stranger(2))]))
    assert max(event.time for event in events if event.resumable_for is not None) <= 45 + 20


def test_a_step_in_the_electrodes_offsets_is_a_break(vouched, stranger):
    events = vouched.push(stranger(20) + 20_000)
    assert users(events[10:]) == set()
    assert "not_resumed" in reasons(events)


def test_a_vouch_during_a_resume_names_the_new_wearer(vouched, stranger):
    assert vouched.push(np.r_[lost(1), stranger(7)])[-1].reason == "resuming"
    vouched.vouch("bo")
    assert {(e.user, e.reason) for e in vouched.push(stranger(40))} == {("bo", "vouched")}


def test_trust_that_is_given_up_does_not_resume(vouched, ada):
    vouched.push(lost(1))
    vouched.wearing.give_up()
    assert {(e.user, e.resumable_for) for e in vouched.push(ada(15))} == {(None, None)}


def test_short_noise_is_ridden_out_and_raises_no_trust(vouched, ada):
    during = vouched.push(noise(9))
    assert {(e.state, e.reason, e.trust) for e in during[2:]} == {("authenticated", "noisy", during[2].trust)}
    after = vouched.push(ada(20))
    assert (states(after), after[-1].reason) == (["authenticated"], "vouched")


def test_long_noise_withholds_trust(vouched):
    assert states(vouched.push(noise(14))) == ["authenticated", "poor_signal"]


def test_scraps_of_good_signal_do_not_keep_trust_alive(vouched, ada):
    assert "poor_signal" in states([e for _ in range(3) for e in vouched.push(np.r_[noise(8), ada(2.6)])])


def test_dropped_windows_renew_nothing(ada):
    session = new_session()
    for frame, second in session.model.observe(session.model.frontend(0.2), [ada(35)]):
        last = session.step(frame.time, frame, second if frame.time < 20 else None)
        if frame.time == 10:
            session.vouch("ada")
    assert (last.state, last.reason, last.user) == ("poor_signal", "overloaded", None)


def test_tracking_sets_how_soon_a_swap_without_a_break_is_caught():
    caught = {}
    for tracking in ("strict", "patient", "off"):
        events = vouched_on(wearer("ada")(60), tracking=tracking).push(wearer("stranger")(40))
        caught[tracking] = spells(events)[0][1]
        assert ("wearer_changed" in reasons(events)) == (tracking != "off")
        assert {event.resumable_for for event in events} == {None}
    assert caught["strict"] < caught["patient"] <= 30 < caught["off"]


@pytest.mark.parametrize("tracking", ["patient", "strict"])
def test_the_wearer_keeps_trust_for_minutes(ada, tracking):
    assert states(vouched_on(ada(10), tracking=tracking).push(ada(200))) == ["authenticated"]


def test_a_swap_behind_noise_ends_trust(vouched, stranger):
    assert states(vouched.push(noise(6))) == ["authenticated"]
    assert "unrecognized" in states(vouched.push(stranger(35)))


def test_a_slow_fade_ends_trust(vouched, ada, stranger):
    angle = np.linspace(0, np.pi / 2, 90 * RATE)[:, None]
    faded = np.r_[ada(90) * np.cos(angle) + stranger(90) * np.sin(angle), stranger(60)]
    assert "wearer_changed" in reasons(vouched.push(faded))


def test_two_dead_channels_are_not_another_person_nor_cover_for_one(vouched, ada, stranger):
    dead = np.array([1, 1, 0, 1, 1, 0, 1, 1])
    assert states(vouched.push(ada(60) * dead)) == ["authenticated"]
    assert "wearer_changed" in reasons(vouched.push(stranger(35) * dead))


@pytest.mark.parametrize(("hertz", "size"), [(50, 57), (60, 300), (50, 4000)])
def test_hum_is_no_fault(ada, hertz, size):
    mains = size * np.sin(2 * np.pi * hertz * np.arange(60 * RATE)[:, None] / RATE + np.arange(8))
    events = vouch_for(new_session(), "ada", ada(60) + mains)
    assert {(e.reason, *set(e.quality.values())) for e in events} == {("vouched", "good")}
    assert len(events) * 0.2 > 50


def test_one_of_two_electrodes_may_be_flat_for_a_minute():
    pair = Montage("lab", ("TP9", "TP10"), 256.0)
    ada = wearer("ada", pair)
    events = vouched_on(ada(45), pair).push(np.r_[ada(60) * [1, 0], ada(30)])
    assert states(events) == ["authenticated"]
    assert events[100].quality == {"TP9": "good", "TP10": "flat"}


def test_a_counter_in_one_channel_is_left_out(vouched, ada):
    samples = ada(60)
    samples[:, 3] = np.arange(len(samples)) % 256
    events = vouched.push(samples)
    assert states(events) == ["authenticated"]
    assert [site for site, grade in events[-1].quality.items() if grade != "good"] == ["C4"]


@pytest.mark.parametrize("unused", [0.0, 187_500.0, np.nan])
def test_half_of_the_pins_may_be_unused(stranger, unused):
    ada = wearer("b")  # whose four electrodes have enough in common; with half unused, none may float

    def wired(samples):
        return np.where(np.arange(8) < 4, samples, unused)

    session = vouched_on(wired(ada(60)))
    assert session.push(wired(np.r_[flat(3), ada(12)]))[-1].reason == "resumed"
    session.push(wired(flat(3)))
    assert users(session.push(wired(stranger(20)))) == set()
