"""`replay`, `record` and `devices`, as a user runs them."""

import json
import signal

import numpy as np
import pytest

from eegauthd.config import Config
from eegauthd.dsp.montage import Montage
from eegauthd.errors import UserError
from eegauthd.recordings.manifest import load_manifest
from eegauthd.recordings.reader import open_recording
from eegauthd.sources import discovery, ports
from eegauthd.sources.liblsl import find_streams
from eegauthd.sources.simulator import Wearer
from tests.support.commands import output, refusal, wait_until
from tests.support.outlets import Outlet, make_outlet, unique_name
from tests.support.people import write_recording

GANGLION = Montage("ganglion", ("P4", "Cz", "F8", "T7"), 200.0)


def test_a_replay_is_recorded_whole_with_its_device_and_listed(tmp_path, spawn):
    samples = Wearer("ada", GANGLION).samples(200)
    samples[50:55] = np.nan
    write_recording(tmp_path / "first.bdf", samples, GANGLION)
    name = unique_name()
    replay = spawn("replay", tmp_path / "first.bdf", "--name", name)
    wait_until(lambda: name in [info.name() for info in find_streams("machine")])
    output("record", tmp_path / "copy.bdf", "--source", f"lsl:{name}", "--seconds", 1, "--person", "ada")
    (entry,) = load_manifest(tmp_path / "recordings.csv")
    assert (entry.listed, entry.person, entry.device) == ("copy.bdf", "ada", "ganglion")
    assert entry.open().channels == GANGLION.sites
    np.testing.assert_allclose(entry.open().read(), samples, atol=0.02)
    assert replay.wait(30) == 0


@pytest.mark.parametrize("number", [signal.SIGKILL, pytest.param(signal.SIGINT, marks=pytest.mark.slow)])
def test_a_recording_that_is_killed_is_kept_and_listed(tmp_path, spawn, number):
    manifest = tmp_path / "lab.csv"
    arguments = ["--person", "ada", "--session", "2", "--task", "rest", "--manifest", manifest]
    process = spawn("record", tmp_path / "a.edf", "--source", "sim:ada", *arguments)
    wait_until(manifest.exists)
    wait_until(lambda: "rest" in manifest.read_text())
    process.send_signal(number)
    assert process.wait(30) == (0 if number == signal.SIGINT else -number)
    (entry,) = load_manifest(manifest)
    samples = entry.open().read()
    assert (entry.session, entry.task) == ("2", "rest")
    assert len(samples) >= 250 - 63  # a second was read before it was listed
    np.testing.assert_allclose(samples, Wearer("ada").samples(len(samples)), atol=0.1)


@pytest.mark.slow
def test_a_stream_that_stops_ends_the_recording_and_what_came_is_kept(tmp_path):
    with Outlet(Wearer("ada").samples(100), 250) as outlet:
        assert "keeps the first 0.4 s" in refusal("record", tmp_path / "a.bdf", "--source", outlet.source)
    assert len(open_recording(tmp_path / "a.bdf").read()) == 100


@pytest.mark.parametrize(
    ("file", "options", "cause"),
    [
        ("old.bdf", [], "already exists"),
        ("a.csv", [], ".bdf or .edf"),
        ("a.bdf", ["--seconds", "nan"], "--seconds"),
        ("a.bdf", ["--task", "rest"], "--person"),
    ],
)
def test_record_refuses_and_leaves_everything_as_it_was(tmp_path, file, options, cause):
    (tmp_path / "old.bdf").write_text("mine")
    assert cause in refusal("record", tmp_path / file, "--source", "sim:ada", *options)
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("old.bdf", "mine")]


def test_a_new_recording_never_takes_over_the_row_of_a_deleted_one(tmp_path):
    (tmp_path / "recordings.csv").write_text("path,person\na.bdf,ada\n")
    assert "already lists" in refusal("record", tmp_path / "a.bdf", "--source", "sim:bob", "--person", "bob")
    assert not (tmp_path / "a.bdf").exists()


def test_devices_lists_streams_as_text_and_profiles():
    name = unique_name() + " \x9b31m"
    _outlet = make_outlet(name, 8, 250)
    listed = wait_until(lambda: [line for line in output("devices").splitlines() if name[:-5] in line])
    assert "\x9b" not in listed[0] and "--source 'lsl:" in listed[0]
    report = json.loads(output("devices", "--json"))
    assert {"cyton", "muse-2", "in-ear-8", "generic"} <= {profile["name"] for profile in report["profiles"]}


def test_the_only_headset_is_chosen_and_otherwise_the_user_is_told_what_to_type(paths, monkeypatch):
    shapes = [(8, "EEG"), (125, "EEG"), (3, "ACC"), (4, "EEG")]
    outlets = [make_outlet(unique_name(), channels, 250, kind=kind) for channels, kind in shapes]
    raw, spectrum, motion, second = [outlet.get_info() for outlet in outlets]
    monkeypatch.setattr(ports, "usb_ports", list)

    def find(*streams):  # other tests' outlets are on this machine too
        monkeypatch.setattr(discovery, "find_streams", lambda scope: streams)
        return discovery.find_headset(Config(), paths)

    assert find(raw, spectrum, motion).source == f"lsl:{raw.name()}"
    with pytest.raises(UserError, match=f"--source lsl:{raw.name()}.*--source lsl:{second.name()}"):
        find(raw, second)
    with pytest.raises(UserError, match=f"no headset.*{spectrum.name()}.*eegauthd demo"):
        find(spectrum)
