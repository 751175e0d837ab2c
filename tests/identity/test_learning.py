"""What a vouched wearing adds to a template, on simulated wearers."""

import numpy as np
import pytest

from eegauthd.identity import session as session_module
from eegauthd.identity.enrolment import MOST_BLOCKS
from eegauthd.identity.template import FEATURE_TYPE
from tests.support.wearing import RATE, add_guests, flat, lost, new_session, users, vouch_for, wearer


@pytest.fixture
def enrolled(ada):
    def enrol(**settings):
        session = new_session(**settings)
        session.enroll("ada", ada(30))
        return session

    return enrol


def learnt(session):
    """The learnt wearings, once the one under way has ended."""
    session.reset()
    return [own for each in session.gallery.templates for own in each.enrolments if own.origin == "learnt"]


def test_a_vouched_wearing_is_learnt_but_for_its_untested_end(enrolled, ada):
    session = enrolled()
    vouch_for(session, "ada", ada(80))
    (wearing,) = learnt(session)
    assert 45 <= wearing.seconds <= 80 - 20
    assert session.push(ada(20))[-1].resembles == "ada"


@pytest.mark.parametrize(
    ("settings", "name", "seconds"), [({"learn": False}, "ada", 80), ({}, "bo", 80), ({}, "ada", 35)]
)
def test_nothing_is_learnt_if_turned_off_or_not_enrolled_or_short(enrolled, ada, settings, name, seconds):
    session = enrolled(**settings)
    assert users(vouch_for(session, name, ada(seconds))) == {name}
    assert learnt(session) == []


def test_a_wearing_won_by_eeg_is_not_learnt(enrolled, ada):
    session = add_guests(enrolled())
    assert session.push(ada(120))[-1].via == "eeg"
    assert learnt(session) == []


@pytest.mark.parametrize("away", [lost, flat])
@pytest.mark.parametrize(("before", "kept"), [(30, 0), (70, 1)])
def test_nothing_after_a_break_is_learnt(enrolled, ada, away, before, kept):
    session = enrolled()
    assert vouch_for(session, "ada", np.r_[ada(before), away(2), ada(90)])[-1].reason == "resumed"
    assert [wearing.seconds < before - 20 for wearing in learnt(session)] == [True] * kept


@pytest.mark.parametrize("tracking", ["patient", "strict", "off"])
@pytest.mark.parametrize("swap_at", [5, 8, 12, 20, 30])
def test_a_swap_soon_after_the_vouch_saves_nothing_of_the_stranger(enrolled, ada, tracking, swap_at):
    session = enrolled(tracking=tracking)
    assert vouch_for(session, "ada", np.r_[ada(swap_at), wearer("stranger")(90)])
    assert [wearing for wearing in learnt(session) if wearing.seconds > swap_at] == []


def test_a_wearing_unlike_the_template_is_learnt_if_it_is_all_one_persons(enrolled):
    """That is how another day, with the headset sitting otherwise, comes to be known."""
    session = enrolled()
    vouch_for(session, "ada", wearer("ada on another day")(80))
    assert len(learnt(session)) == 1


def test_a_later_swap_saves_nothing_of_the_stranger(enrolled, ada):
    session = enrolled(tracking="off")
    vouch_for(session, "ada", np.r_[ada(70), wearer("stranger")(90)])
    (wearing,) = learnt(session)
    assert wearing.seconds < 70


@pytest.mark.parametrize("other", ["guest 0", "bo"])
def test_a_vouch_for_somebody_who_is_known_as_another_is_not_learnt(enrolled, other):
    session = add_guests(enrolled(), 1)
    session.enroll("bo", wearer("bo")(40))
    vouch_for(session, "ada", wearer(other)(120)[40 * RATE :])
    assert learnt(session) == []


def test_a_recording_is_learnt_once_and_not_if_it_was_enrolled(enrolled, ada):
    session, first, second = enrolled(), ada(70), ada(70)
    session.enroll("ada", first)
    for samples in (first, second, second[3 * RATE + 7 :]):
        vouch_for(session, "ada", samples)
        session.reset()
    assert len(learnt(session)) == 1


def test_the_oldest_learnt_wearing_gives_way_and_the_enrolment_stays(enrolled, ada, monkeypatch):
    monkeypatch.setattr(session_module, "MOST_LEARNT", 2)
    session, latest = enrolled(), []
    for _ in range(3):
        vouch_for(session, "ada", ada(55))
        latest.append(learnt(session)[-1])
    assert learnt(session) == latest[1:]
    assert session.gallery.templates[0].enrolments[0].origin == "enrolled"


def test_a_long_wearing_is_learnt_once_and_in_brief(enrolled, ada):
    session = enrolled(hop=1.0)
    vouch_for(session, "ada", ada(700))
    assert len(session.gallery.templates) == 2  # without waiting for its end
    (wearing,) = learnt(session)
    assert wearing.seconds == pytest.approx(session.model.rules.wearing.learning.most_s, abs=5)
    assert len(wearing.features.array(FEATURE_TYPE)) == 1 + MOST_BLOCKS
