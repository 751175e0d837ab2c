"""`Session` as a library's user meets it."""

import subprocess
import sys
import tracemalloc

import mne
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from eegauthd import Event, Session
from eegauthd.dsp.montage import Montage
from eegauthd.errors import UserError
from eegauthd.sources.simulator import MONTAGE
from tests.support.wearing import (
    add_guests,
    flat,
    lost,
    new_session,
    noise,
    reasons,
    states,
    users,
    vouch_for,
    wearer,
)

SITES = MONTAGE.sites
WITHOUT_TORCH = """
import sys
from eegauthd import Session
from eegauthd.sources.simulator import Montage, Wearer
for sites in (["TP9", "AF7", "AF8", "TP10"], ["C3", "C4"]):
    session, ada = Session(sites, 256), Wearer("ada", Montage("lab", sites, 256))
    session.enroll("ada", ada.samples(5000))
    print(session.model.name, session.push(ada.samples(2000))[-1].state)
print(sorted({"torch", "pandas", "mne", "zmq", "pylsl"} & set(sys.modules)))
"""


def enrolled(montage=MONTAGE, guests=3, **options):
    session, ada = new_session(montage, **options), wearer("ada", montage)
    session.enroll("ada", ada(40))
    return add_guests(session, guests), ada


def but_run(events):
    return [replace(event, run="") for event in events]


def numbered(channels, rate):
    return Montage("generic", tuple(f"E{k}" for k in range(channels)), float(rate))


def test_events_are_the_daemons_on_sample_time_and_no_file_is_written(paths):
    session, ada = enrolled()
    events = session.push(ada(30))
    assert all(isinstance(event, Event) and not event.live for event in events)
    assert [event.seq for event in events] == list(range(150))
    assert [event.time for event in events] == pytest.approx(0.2 * np.arange(1, 151))
    assert [event.state for event in events if event.changed] == ["no_signal", "verifying", "authenticated"]
    assert list(events[-1].quality) == list(SITES)
    assert list(paths.config.iterdir()) == []


def test_a_reset_keeps_the_people_and_nothing_else():
    session, ada = enrolled()
    samples = ada(25)
    first = session.push(samples)
    session.push(wearer("stranger")(45.13))
    session.vouch("bo")
    session.reset()
    with pytest.raises(UserError, match="cannot vouch"):
        session.vouch("bo")
    assert but_run(session.push(samples)) == but_run(first)


@pytest.fixture(scope="module")
def eventful():
    """A session, and signal that takes it through every state."""
    session, ada = enrolled()
    parts = [ada(25), lost(1.3), ada(9), noise(14), ada(8), flat(2.1), wearer("stranger")(14)]
    return session, np.concatenate(parts)


@settings(max_examples=8)
@given(
    hop=st.sampled_from([0.07, 0.2, 1.0]),
    cuts=st.lists(st.floats(0, 1), max_size=60),
    single=st.floats(0, 0.98),
)
def test_chunking_never_changes_the_events(eventful, hop, cuts, single):
    known, samples = eventful
    whole, pieces = (Session.of(known.model, known.gallery, replace(known.settings, hop=hop)) for _ in "12")
    edges = [int(cut * len(samples)) for cut in cuts] + [int(single * len(samples)) + k for k in range(300)]
    expected = whole.push(samples)
    assert len(set(states(expected))) == 5
    found = [event for chunk in np.split(samples, sorted(edges)) for event in pieces.push(chunk)]
    assert but_run(found) == but_run(expected)


def test_the_caller_may_reuse_its_buffer():
    samples, session, buffer, events = wearer("ada")(8), new_session(), np.zeros((10, 8)), []
    for chunk in np.split(samples, 200):
        buffer[:] = chunk
        events += session.push(buffer)
    assert but_run(events) == but_run(new_session().push(samples))


@pytest.mark.parametrize("hop", [0.05, 0.13, 0.5, 0.7, 1.0])
def test_any_hop_admits_resumes_and_refuses(hop):
    session, ada = enrolled(hop=hop)
    events = session.push(ada(30))
    assert (len(events), events[-1].user) == (int(30 / hop + 1e-6), "ada")
    assert session.push(np.r_[lost(0.8), ada(12)])[-1].reason == "resumed"
    assert session.push(flat(3))[-1].state == "no_signal"
    assert users(session.push(wearer("stranger")(15))) == set()


@pytest.mark.parametrize(
    ("channels", "rate"), [(1, 250), (2, 100), (3, 173.61), (16, 125), (64, 500), (2, 32_000)]
)
def test_any_montage_and_rate_is_scored_and_followed(channels, rate):
    montage = numbered(channels, rate)
    session, ada = enrolled(montage, guests=0)
    assert session.model.name == "any"
    assert session.scores(ada(12))["ada"] > session.scores(wearer("bo", montage)(12))["ada"]
    assert states(vouch_for(session, "ada", ada(30))) == ["authenticated"]
    assert session.push(0 * ada(2))[-1].user is None


@pytest.mark.parametrize(("channels", "rate", "seconds"), [(8, 32_000, 4), (8, 250, 100)])
def test_memory_does_not_grow_with_the_length_of_a_wearing(channels, rate, seconds):
    montage = numbered(channels, rate)
    session, ada = new_session(montage, hop=1.0), wearer("ada", montage)
    parts, held = [ada(seconds) for _ in range(4)], []
    tracemalloc.start()
    try:
        for part in parts:
            assert list(session.play([part], vouch=None if held else "ada"))[-1].user == "ada"
            held.append(tracemalloc.get_traced_memory()[0])
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert held[-1] - held[1] < 100_000
    assert peak < 150e6


@pytest.mark.parametrize("value", [np.nan, np.inf, -np.inf, 1e300])
@pytest.mark.parametrize("where", [np.s_[::97], np.s_[::53, 2], np.s_[:, 5], np.s_[:900, 0]])
@pytest.mark.filterwarnings("error")
def test_what_is_not_a_measurement_counts_as_lost(eventful, value, where):
    session, samples = Session.of(eventful[0].model, eventful[0].gallery), wearer("ada")(100)[-7500:]
    samples[where] = value
    assert session.push(samples)[-1].user == "ada"
    assert np.isfinite(session.scores(samples)["ada"])


def test_nothing_but_lost_samples_is_no_signal():
    session = new_session()
    events = session.push(lost(5))
    assert {(event.state, event.reason) for event in events[2:]} == {("no_signal", "no_samples")}
    for use in (session.scores, session.embed, session.add_guest):
        with pytest.raises(UserError, match="usable"):
            use(lost(40))


def test_embeddings_are_a_row_a_second_with_gaps_for_a_bad_channel():
    session, samples = new_session(), wearer("ada")(11)
    rows, without = session.embed(samples), session.embed(samples * (np.arange(8) > 0))
    assert rows.shape == without.shape == (10, session.model.features.size)
    assert np.isfinite(rows).all()
    assert (np.isnan(without) == session.model.features.sources[:, session.model.columns.index(0)]).all()


def test_scores_rank_the_enrolled_and_leave_the_wearing_alone():
    session, ada = enrolled(guests=0)
    session.enroll("bo", wearer("bo")(20))
    scores = session.scores(ada(10))
    assert scores["ada"] > scores["bo"]
    assert session.push(ada(1))[0].time == 0.2
    assert new_session().scores(ada(10)) == {}


@pytest.mark.parametrize(
    ("arguments", "options", "message"),
    [
        (("Cz", 250), {}, "list of electrode names"),
        ((8, 250), {}, "list of electrode names"),
        (([1, 2], 250), {}, "list of electrode names"),
        (([], 250), {}, "1 to 64"),
        ((numbered(65, 250).sites, 250), {}, "1 to 64"),
        ((["Cz", "cz"], 250), {}, "name of its own"),
        ((SITES, 99), {}, "100 Hz or more"),
        ((SITES, float("nan")), {}, "rate"),
        ((SITES, "250"), {}, "rate"),
        ((SITES, 1e9), {}, "rate"),
        ((SITES, 250), {"device": "toaster"}, "toaster"),
        ((SITES, 200), {"device": "cyton"}, "250 Hz"),
        ((SITES, 250), {"model": "muse"}, "calibrated for muse"),
        ((SITES, 250), {"model": "/nowhere"}, "neither a bundle"),
        ((SITES, 250), {"hop": 2}, "hop"),
        ((SITES, 250), {"tracking": "lax"}, "tracking"),
        ((SITES, 250), {"colour": "red"}, "colour"),
    ],
)
def test_a_wrong_argument_is_named(arguments, options, message):
    with pytest.raises(UserError, match=message):
        Session(*arguments, **options)


def test_numpys_own_types_will_do():
    session = Session(np.array(SITES), np.int64(250), hop=np.float64(0.5))
    assert session.push(wearer("ada")(5).astype(np.int16))[-1].reason == "nobody_enrolled"


@pytest.mark.parametrize("samples", [flat(1).T, flat(1)[0], flat(1)[None], [["a"] * 8], [[1], [1, 2]], None])
def test_wrong_samples_are_refused_and_change_nothing(samples):
    session = new_session()
    with pytest.raises(UserError, match="the samples"):
        session.push(samples)
    assert session.push(flat(0.2).tolist())[0].time == 0.2


def test_a_wrong_enrolment_is_refused_with_its_cause():
    session, ada = new_session(), wearer("ada")
    for name, samples, message in [
        ("", ada(20), "name"),
        ("ada", ada(5), "needs 10 s"),
        ("ada", ada(20) * 1e-6, "microvolts"),
    ]:
        with pytest.raises(UserError, match=message):
            session.enroll(name, samples)
    assert "nobody_enrolled" in reasons(session.push(ada(5)))


def raw_of(samples, rate=250):
    """With a trigger channel first, and the electrodes in reverse."""
    info = mne.create_info(["STI", *SITES[::-1]], rate, ["stim"] + ["eeg"] * 8)
    return mne.io.RawArray(np.c_[np.zeros(len(samples)), 1e-6 * samples[:, ::-1]].T, info, verbose=False)


def test_a_raw_is_read_by_name_and_in_volts():
    session, ada = enrolled()
    samples = ada(25)
    assert session.scores(raw_of(samples)) == pytest.approx(session.scores(samples), abs=1e-3)
    assert session.push(raw_of(samples))[-1].user == "ada"
    for other in (raw_of(samples, 500), raw_of(samples).drop_channels("C3")):
        with pytest.raises(UserError, match="not from"):
            session.push(other)


def test_a_session_from_a_raw_takes_its_good_eeg_channels():
    ada = wearer("ada")
    raw = raw_of(ada(30))
    raw.info["bads"] = ["O2"]
    session = Session.from_raw(raw)
    session.enroll("ada", raw)
    last = session.push(raw_of(ada(15)))[-1]
    assert (last.resembles, set(last.quality)) == ("ada", set(SITES) - {"O2"})


def test_the_shipped_models_need_no_torch():
    printed = subprocess.check_output([sys.executable, "-c", WITHOUT_TORCH], text=True).splitlines()
    assert printed == ["muse verifying", "any verifying", "[]"]
