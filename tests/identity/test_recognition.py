"""Who is named by EEG alone, on simulated wearers."""

import pytest

from eegauthd.encoders.rules import RecognitionRules
from eegauthd.errors import UserError
from eegauthd.identity.backoff import Backoff
from eegauthd.identity.gallery import Gallery
from eegauthd.identity.recognition import budget_share
from tests.support.wearing import (
    RATE,
    add_guests,
    flat,
    lost,
    new_session,
    reasons,
    resembled,
    spells,
    states,
    users,
    wearer,
)


@pytest.fixture
def enrolled(ada):
    def enrol(guests=3, **settings):
        session = new_session(**settings)
        session.enroll("ada", ada(40))
        return add_guests(session, guests)

    return enrol


def guest(number):
    """Later signal than that with which `add_guests` added them."""
    return wearer(f"guest {number}")(80)[40 * RATE :]


@pytest.mark.parametrize("guests", [0, 2])
def test_with_fewer_than_three_others_the_owner_only_resembles(enrolled, ada, guests):
    session = enrolled(guests)
    events = session.push(ada(70))
    assert (states(events), users(events)) == (["no_signal", "verifying"], set())
    assert (events[-1].reason, events[-1].resembles) == ("uncalibrated", "ada")
    session.reset()
    events = session.push(wearer("stranger")(40))
    assert (resembled(events), events[-1].reason) == (set(), "uncalibrated")


def test_resemblance_ends_with_the_wearing(enrolled, ada):
    session = enrolled(0)
    assert session.push(ada(20))[-1].resembles == "ada"
    session.push(flat(3))
    assert resembled(session.push(wearer("stranger")(20))) == set()


def test_three_guests_admit_the_owner_and_never_a_guest(enrolled, ada):
    session = enrolled()
    events = session.push(ada(30))
    assert states(events) == ["no_signal", "verifying", "authenticated"]
    assert (events[-1].user, events[-1].via, events[-1].reason) == ("ada", "eeg", "match")
    assert list(session.scores(ada(10))) == ["ada"]
    for number in range(3):
        session.reset()
        events = session.push(guest(number))
        assert users(events) == resembled(events) == set()


def test_guests_alone_are_nobody():
    events = add_guests(new_session(admit_uncalibrated=True), 4).push(guest(0))
    assert (users(events), events[-1].reason) == (set(), "nobody_enrolled")


def test_a_guest_must_be_somebody_else_and_stay_for_long_enough(enrolled, ada):
    session = enrolled(2)
    for samples, message in [
        (ada(40), "seems to be ada"),
        (guest(1), "a guest who is here already"),
        (wearer("hasty")(20), "needs 30 s"),
    ]:
        with pytest.raises(UserError, match=message):
            session.add_guest(samples)
    assert users(session.push(ada(30))) == set()


def test_the_owner_under_other_names_is_no_cohort(enrolled, ada):
    session = enrolled(0)
    for name in "bcd":
        session.enroll(name, ada(30))
    assert users(session.push(ada(40))) == set()


def test_an_owner_who_was_a_guest_first_does_not_count_as_one():
    session, later = add_guests(new_session()), guest(0)
    session.enroll("ada", later[: 20 * RATE])
    assert not session.gallery.calibrated
    assert users(session.push(later[20 * RATE :])) == set()


def test_the_owner_is_found_in_a_crowd_that_stands_in_for_guests(enrolled, ada):
    session = enrolled(0)
    for number in range(12):
        session.enroll(f"p{number}", wearer(f"p{number}")(15))
    assert users(session.push(ada(30))) == {"ada"}
    session.reset()
    assert users(session.push(wearer("stranger")(30))) == set()


def test_admit_uncalibrated_admits_on_resemblance_and_says_so(enrolled, ada):
    session = enrolled(0, admit_uncalibrated=True)
    last = session.push(ada(30))[-1]
    assert (last.state, last.user, last.via, last.reason) == ("authenticated", "ada", "eeg", "uncalibrated")
    session.reset()
    assert users(session.push(wearer("stranger")(60))) == set()


def test_a_wearing_won_by_eeg_resumes_as_one(enrolled, ada):
    session = enrolled()
    session.push(ada(30))
    session.push(lost(2))
    last = session.push(ada(12))[-1]
    assert (last.user, last.via, last.reason) == ("ada", "eeg", "resumed")


@pytest.mark.parametrize("part", [slice(None), slice(1234, None), slice(5000)])
def test_a_recording_is_not_enrolled_twice(ada, part):
    session, samples = new_session(), ada(60)
    session.enroll("ada", samples)
    for name in ("ada", "bo"):
        with pytest.raises(UserError, match="enrolled already"):
            session.enroll(name, 2 * samples[part])
    assert len(session.gallery.templates) == 1


def test_a_stranger_waits_twice_as_long_each_time(enrolled):
    events = enrolled().push(wearer("stranger")(130))
    assert users(events) == set()
    assert [seconds for state, seconds in spells(events) if state == "unrecognized"][:3] == [5, 10, 20]


def test_the_wait_stops_at_a_quarter_of_an_hour():
    backoff = Backoff(failures=10_000)
    backoff.fail()
    assert backoff.remaining == 900


def test_breaking_off_an_attempt_is_no_free_try(enrolled):
    session, stranger = enrolled(), wearer("stranger")
    assert session.push(stranger(9))[-1].state == "verifying"
    session.push(flat(2))
    assert "backoff" in reasons(session.push(stranger(4)))


def test_a_vouch_ends_the_back_off(enrolled, ada):
    first, backoff = enrolled(), Backoff(8, 600)
    session = first.of(first.model, first.gallery, backoff=backoff)
    assert session.push(ada(20))[-1].reason == "backoff"
    session.vouch("bo")
    assert (session.push(ada(1))[-1].user, backoff) == ("bo", Backoff())


def test_removing_a_person_ends_their_trust(enrolled, ada):
    session = enrolled()
    assert session.push(ada(30))[-1].user == "ada"
    session.set_gallery(Gallery(session.model))
    assert {(event.user, event.reason) for event in session.push(ada(2))} == {(None, "user_removed")}


def test_the_attempts_after_the_first_few_stay_within_the_budget():
    rules = RecognitionRules()
    shares = [budget_share(attempt, rules) for attempt in (1, *range(rules.early_attempts + 1, 300))]
    assert 0.99 < sum(shares) <= 1
