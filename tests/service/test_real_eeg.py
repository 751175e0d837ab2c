"""From enrolment to a subscriber, on real recordings, in real time."""

import csv
import shutil
from collections import Counter

import msgspec
import pytest

from eegauthd import Session
from eegauthd.dsp.montage import Montage
from eegauthd.encoders.bundle import load_bundle, shipped_models
from eegauthd.recordings.manifest import load_manifest
from eegauthd.recordings.reader import open_recording
from tests.support.commands import invoke, output, verify, wait_until
from tests.support.daemon import overhearing, start_daemon, write_config
from tests.support.outlets import Outlet, unique_name
from tests.support.people import write_recording

DECISION = ("state", "user", "via", "reason", "wearing", "quality", "resembles")
ATTEMPT_S = 36  # a whole attempt at recognition


def people_of(folder):
    """Each person's recordings, in the manifest's order."""
    people = {}
    for entry in load_manifest(folder / "recordings.csv"):
        people.setdefault(entry.person, []).append(entry)
    return people


def frames_of(events, stream="default"):
    return [event for event in events if event.quality and event.stream == stream]


def assert_same_decisions(events, printed):
    """`printed` is from `verify`."""
    assert len(printed) >= len(events) > 0
    for event, expected in zip(map(msgspec.to_builtins, events), printed, strict=False):
        assert [event.get(key) for key in DECISION] == [expected.get(key) for key in DECISION]
        assert event["trust"] == pytest.approx(expected["trust"], abs=0.01)


def test_an_owner_with_guests_gets_in_and_a_stranger_does_not_by_every_way(data, paths, spawn, tmp_path):
    """In the set's order, three people are owners, five are guests and one is a stranger.

    Guests do not get every owner in, so one of the three is enough.
    """
    people = people_of(data / "mi-openbci")
    order = list(people)
    owners, guests, stranger = order[:3], order[3:8], order[8]

    def minute(entry):
        recording = entry.open()
        montage = Montage("generic", recording.channels, recording.rate)
        samples = recording.read()[: round(60 * recording.rate)]
        return write_recording(tmp_path / f"{entry.path.stem}.bdf", samples, montage)

    enrolments = {who: minute(people[who][0]) for who in owners + guests}
    probes = {who: minute(people[who][1]) for who in [*owners, stranger]}
    for who in owners:
        invoke("enroll", who, "--from", enrolments[who])
    invoke("enroll", "--guest", "--from", *(enrolments[who] for who in guests))
    printed = {who: verify(file) for who, file in probes.items()}

    recording = open_recording(probes[stranger])
    session = Session(recording.channels, recording.rate)
    for who in owners:
        session.enroll(who, open_recording(enrolments[who]).read())
    for who in guests:
        session.add_guest(open_recording(enrolments[who]).read())
    for who, file in probes.items():
        session.reset()
        assert_same_decisions(session.push(open_recording(file).read()), printed[who])

    names = {who: unique_name() for who in probes}
    write_config(paths, [{"name": who, "source": f"lsl:{name}"} for who, name in names.items()])
    with overhearing(paths) as events:
        for who, file in probes.items():
            spawn("replay", file, "--name", names[who])
        start_daemon(spawn, paths)
        wait_until(lambda: all(len(frames_of(events, who)) > 5 * ATTEMPT_S for who in probes), timeout=120)
        live = {who: frames_of(events, who) for who in probes}
    for who in probes:
        assert_same_decisions(live[who], printed[who])
        assert {event.user for event in live[who]} <= {None, who}
    assert any((live[who][-1].via, live[who][-1].live) == ("eeg", True) for who in owners)


@pytest.mark.slow
def test_a_model_that_a_user_trains_admits_owners_whom_it_never_saw_and_few_strangers(data, tmp_path):
    people = people_of(data / "auditory")
    tested = {person: people.pop(person) for person in sorted(people)[0::3]}
    with (tmp_path / "training.csv").open("w", newline="") as file:
        rows = [(e.path, e.person, e.session, e.device) for own in people.values() for e in own]
        csv.writer(file).writerows([("path", "person", "session", "device"), *rows])
    output("train", tmp_path / "training.csv", "--out", tmp_path / "model", timeout=900)

    admitted, tried = Counter(), Counter()
    for person, entries in tested.items():
        first = entries[0].open()
        session = Session(first.channels, first.rate, "ganglion", tmp_path / "model")
        session.enroll(person, first.read()[: round(60 * first.rate)])
        for wearer, theirs in tested.items():
            who = "owner" if wearer == person else "stranger"
            for entry in theirs[1:] if wearer == person else theirs[1::4]:
                session.reset()
                tried[who] += 1
                admitted[who] += any(event.user for event in session.play([entry.open().read()]))
    print(admitted, tried)
    assert admitted["stranger"] <= 0.05 * tried["stranger"]
    assert admitted["owner"] > tried["owner"] / 4


@pytest.mark.slow
@pytest.mark.parametrize("model", [name for name in shipped_models() if name.startswith("muse-")])
def test_a_shipped_network_admits_one_of_the_first_owners_whom_it_never_saw(data, paths, spawn, model):
    seen = load_bundle(model).description.heads["identity"]
    unseen = [own for person, own in people_of(data / "muse").items() if person not in seen and own[1:]]
    options, name = ("--device", "muse", "--model", model), unique_name()

    def admits(first, second):
        invoke("enroll", first.person, "--from", first.path, *options)
        recording = second.open()
        with Outlet(recording.read(), recording.rate, name=name, labels=recording.channels):
            wait_until(
                lambda: len(frames := frames_of(events)) > 5 * ATTEMPT_S or any(e.user for e in frames)
            )
            admissions = {(event.user, event.via, event.reason, event.live) for event in events}
        invoke("users", "remove", first.person)
        print(model, first.person, {admission[2] for admission in admissions})
        return (first.person, "eeg", "match", True) in admissions

    for first, second, *_ in unseen[:5]:
        with overhearing(paths) as events:
            daemon = start_daemon(spawn, paths, "--source", f"lsl:{name}", *options)
            if admits(first, second):
                return
            daemon.terminate()
            daemon.wait(60)
        shutil.rmtree(paths.state / "streams", ignore_errors=True)  # the back-off was for another owner
    pytest.fail(f"{model} admitted none of five owners")
