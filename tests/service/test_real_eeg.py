"""From training to a subscriber, on people whom the model never saw: fold 0 of the auditory set."""

import csv
import json
import time
from collections import Counter

import pytest

from eegauthd.config import Config, Stream
from eegauthd.identity.template import Template
from eegauthd.recordings.manifest import load_manifest
from eegauthd.service import offline
from tests.support.commands import output, wait_until
from tests.support.daemon import overhearing, start_daemon
from tests.support.outlets import unique_name


@pytest.fixture
def fold(data, tmp_path):
    """A model trained on the other people, and each test person's recordings in time order."""
    entries = load_manifest(data / "auditory" / "recordings.csv")
    tested = sorted({entry.person for entry in entries})[0::3]
    with (tmp_path / "training.csv").open("w", newline="") as file:
        rows = [(e.path, e.person, e.session, e.device) for e in entries if e.person not in tested]
        csv.writer(file).writerows([("path", "person", "session", "device"), *rows])
    output("train", tmp_path / "training.csv", "--out", tmp_path / "model", timeout=900)
    return tmp_path / "model", {person: [e.path for e in entries if e.person == person] for person in tested}


def admission_rates(model, recordings, paths):
    """With each person enrolled alone: when each owner's recording got in, and the share of strangers'."""
    stream, config = Stream(device="ganglion", model=str(model)), Config()
    owners, strangers = {}, Counter()
    for person, files in recordings.items():
        ((used, enrolment),) = offline.enrolments(files[:1], 60, stream, config, paths)
        templates = [Template(person, used.id, used.montage, (enrolment,))]
        for wearer, theirs in recordings.items():
            for file in theirs[1:] if wearer == person else theirs[1::4]:
                events = offline.verify(file, stream, config, paths, templates, None)
                admitted = next((event.time for event in events if event.user), None)
                if wearer == person:
                    owners[person, file] = admitted
                else:
                    strangers[admitted is not None] += 1
    return owners, strangers[True] / strangers.total()


def test_train_enrol_replay_and_subscribe(fold, paths, spawn):
    model, recordings = fold
    owners, strangers_admitted = admission_rates(model, recordings, paths)
    admitted = {key: seconds for key, seconds in owners.items() if seconds is not None}

    # The live run takes real time, so it plays a recording that is admitted soon, but after the rate check.
    person, file = min(admitted, key=lambda key: abs(admitted[key] - 8))
    options = ("--device", "ganglion", "--model", model)
    output("enroll", person, "--from", recordings[person][0], *options)
    expected = [json.loads(line) for line in output("verify", file, *options).splitlines()]

    name = unique_name()
    with overhearing(paths) as events:
        outlet = spawn("replay", file, "--name", name)
        start_daemon(spawn, paths, "--source", f"lsl:{name}", *options)
        wait_until(lambda: sum(event.user == person for event in events) > 10)
        outlet.kill()
        killed = time.time()
        lost = wait_until(lambda: [e for e in events if e.time > killed and e.state == "no_signal"])[0]
    assert lost.time - killed < 2

    live = [event for event in events if event.quality]
    assert (live[-1].user, live[-1].via, live[-1].live) == (person, "eeg", True)
    for event, offline_event in zip(live, expected, strict=False):
        decision = ("state", "user", "via", "reason", "wearing", "quality")
        assert [getattr(event, key) for key in decision] == [offline_event[key] for key in decision]
        assert event.trust == pytest.approx(offline_event["trust"], abs=0.01)

    assert strangers_admitted <= 0.05
    assert len(admitted) > len(owners) / 2
