"""`run`, `enroll`, `vouch`, `status` and `verify`, as a user calls them."""

import json
import os
import pty
import signal
import socket
import subprocess

import numpy as np
import psutil
import pytest

from eegauthd.errors import UserError
from eegauthd.sources.simulator import MONTAGE, Wearer
from eegauthd.store.templates import TemplateStore
from tests.support.commands import invoke, output, refusal, verify, wait_until
from tests.support.daemon import (
    overhearing,
    start_daemon,
    status_of,
    vouch_when_ready,
    wait_for_state,
    write_config,
)
from tests.support.outlets import Outlet, unique_name
from tests.support.people import write_recording
from tests.support.rig import be_patient, running


def record(file, *parts):
    return write_recording(file, np.concatenate(parts), MONTAGE)


def guest_files(folder, count):
    return [record(folder / f"guest{n}.bdf", Wearer(f"guest {n}").samples(40 * 250)) for n in range(count)]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["run", "--source", "nonsense"], "is not a source"),
        (["--source", "sim:ada", "--device", "nonsense"], "nonsense"),
        (["run", "--source", "sim:ada", "--stream", "../up"], "name"),
        (["run", "--config", "/no/such.toml"], "/no/such.toml"),
        (["run", "--source", "sim:ada", "--model", "muse"], "TP9"),
        (["status"], "no daemon"),
        (["vouch", "ada"], "no daemon"),
        (["enroll", "ada", "--seconds", "nan"], "10 to 60"),
        (["enroll", "ada", "day1.edf"], "--from"),
        (["enroll", "a\nda"], "printable"),
        (["enroll", "ada", "--guest"], "no name"),
        (["enroll", "--guest", "--seconds", "10"], "30 to 60"),
        (["vouch", "ada", "--end"], "no name"),
    ],
)
def test_a_mistake_gets_one_line(arguments, cause):
    assert cause in refusal(*arguments)


def test_a_damaged_bundle_is_refused_though_no_headset_is_there(tmp_path):
    assert str(tmp_path) in refusal("run", "--source", f"lsl:{unique_name()}", "--model", tmp_path)


def test_the_service_from_start_to_stop(spawn, paths):
    """Ready with no headset, which comes later; a stopped process; reloads, good and bad; SIGTERM."""
    name, log = unique_name(), paths.config / "log"
    write_config(paths, [{"name": "desk", "source": f"lsl:{name}"}])
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager, log.open("w") as stderr:
        manager.bind(address := str(paths.config / "notify"))
        manager.settimeout(120)
        systemd = {"NOTIFY_SOCKET": address, "WATCHDOG_USEC": "3000000", "JOURNAL_STREAM": "8:1"}
        daemon = spawn("--headless", env=os.environ | systemd, stderr=stderr)
        assert [manager.recv(100), manager.recv(100)] == [b"READY=1", b"WATCHDOG=1"]
    assert name in wait_for_state(paths, "no_signal", reason="not_found").detail
    assert "already running" in refusal("run")

    with Outlet(Wearer("ada").samples(200 * 250), 250, name=name), overhearing(paths) as events:
        vouch_when_ready(paths, "ada")
        assert "Vouched" in output("vouch", "[b]ada")
        assert "desk: authenticated as [b]ada" in output("status")
        assert json.loads(output("status", "--json"))["pid"] == daemon.pid

        paths.config_file.write_text("misspelt = 1")
        daemon.send_signal(signal.SIGHUP)
        wait_until(lambda: "<3>the old config stays" in log.read_text())
        write_config(paths, [{"name": "desk", "source": f"lsl:{name}"}, {"name": "b", "source": "sim:eve"}])
        daemon.send_signal(signal.SIGHUP)
        wait_until(lambda: "<6>the config was reloaded" in log.read_text())
        assert status_of(paths, "desk").event.user == "[b]ada"
        assert not status_of(paths, "b").event.live

        daemon.send_signal(signal.SIGSTOP)
        assert "does not answer" in refusal("status")
        before = len(events)
        daemon.send_signal(signal.SIGCONT)
        wait_until(lambda: any(e.stream == "desk" and e.state == "verifying" for e in events[before:]))
        assert not any(event.user and event.time > events[before - 1].time + 2 for event in events[before:])

        daemon.terminate()
        assert daemon.wait(60) == 0
    assert (events[-1].state, events[-1].reason) == ("no_signal", "stopped")


def test_brainflow_s_synthetic_board_publishes_events_and_ctrl_c_ends_it(spawn, paths):
    with overhearing(paths) as events:
        daemon = start_daemon(spawn, paths, "--source", "brainflow:synthetic", stderr=subprocess.PIPE)
        wait_until(lambda: sum(bool(event.quality) for event in events) > 10)
    assert {event.user for event in events} == {None}
    daemon.send_signal(signal.SIGINT)
    assert "Traceback" not in daemon.communicate(timeout=60)[1]
    assert daemon.returncode == 0


def test_enroll_goes_through_the_running_daemon_and_shows_progress(spawn, paths, monkeypatch):
    be_patient(monkeypatch)
    screen, terminal = pty.openpty()
    with running(paths) as rig, os.fdopen(screen, "rb", buffering=0) as shown:
        rig.play("ada", 6)
        cancelled = spawn("enroll", "eve", stderr=terminal, env=os.environ | {"TERM": "xterm"})
        os.close(terminal)
        text = b""
        while b"O2 good" not in text:
            text += shown.read(4096)
        assert b"Enrolling eve: 0 of 30 s" in text
        cancelled.terminate()
        assert "cancelled" in rig.enrolment().error

        command = spawn("enroll", "ada", "--seconds", 10, stdout=subprocess.PIPE)
        wait_until(lambda: rig.status().enrolment.name == "ada")
        rig.play("ada", 14)
        assert "Enrolled ada from 10 s" in command.communicate(timeout=60)[0]
        assert rig.status().enrolled == 1

        rig.fail()
        rig.play("eve", 2)
        command = spawn("enroll", "--guest", "--seconds", 30, stdout=subprocess.PIPE)
        wait_until(lambda: rig.status().enrolment.name == "")
        rig.play("eve", 34)
        told = command.communicate(timeout=60)[0]
        assert "Enrolled a guest from 30 s" in told and "guests so far: 1" in told


def test_enroll_opens_the_source_itself_when_there_is_no_daemon(paths):
    told = output("enroll", "ada", "--source", "sim:ada", "--seconds", 10)
    assert told == "Enrolled ada from 10 s of signal.\n"  # a simulated source brings its own guests
    assert [template.name for template in TemplateStore(paths).load()[0]] == ["ada"]
    assert not (paths.state / "streams").exists()


def test_enroll_from_files_then_verify(paths, tmp_path):
    ada, eve = Wearer("ada"), Wearer("eve")
    days = [record(tmp_path / f"day{day}.bdf", ada.samples(30 * 250)) for day in (1, 2)]
    flat = record(tmp_path / "flat.bdf", np.zeros((30 * 250, 8)))
    with pytest.raises(UserError, match=r"flat\.bdf"):
        invoke("enroll", "ada", "--from", days[0], flat)
    assert TemplateStore(paths).load() == ([], [])
    told = invoke("enroll", "ada", "--from", *days).stdout
    assert "`eegauthd enroll --guest`" in told and "guests so far: 0" in told
    assert len(TemplateStore(paths).load()[0][0].enrolments) == 2
    with pytest.raises(UserError, match="enrolled already"):
        invoke("enroll", "ada", "--from", days[0])
    last = verify(record(tmp_path / "alone.bdf", ada.samples(20 * 250)))[-1]
    assert (last["user"], last["reason"], last["resembles"]) == (None, "uncalibrated", "ada")

    guests = guest_files(tmp_path, 3)
    assert "guests so far: 1" in invoke("enroll", "--guest", "--from", guests[0]).stdout
    with pytest.raises(UserError, match=r"herself\.bdf.*seems to be ada"):
        invoke(
            "enroll", "--guest", "--from", guests[1], record(tmp_path / "herself.bdf", ada.samples(10_000))
        )
    assert (
        invoke("enroll", "--guest", "--from", *guests[1:]).stdout == "Enrolled guests from 80 s of signal.\n"
    )

    kept = sorted(paths.state.rglob("*"))
    events = verify(record(tmp_path / "swap.bdf", ada.samples(40 * 250), eve.samples(40 * 250)))
    assert [event["time"] for event in events] == pytest.approx(0.2 * np.arange(1, 401))
    assert (events[195]["user"], events[195]["via"], events[195]["live"]) == ("ada", "eeg", False)
    assert events[-1]["user"] is None
    assert sorted(paths.state.rglob("*")) == kept


def test_users_lists_shows_and_removes_wearings_and_guests(paths, tmp_path):
    ada = Wearer("ada")
    invoke(
        "enroll", "ada", "--from", *(record(tmp_path / f"{n}.bdf", ada.samples(n * 250)) for n in (20, 30))
    )
    invoke("enroll", "--guest", "--from", *guest_files(tmp_path, 2))

    def listed():
        return {each["name"]: each["guest"] for each in json.loads(invoke("users", "list", "--json").stdout)}

    def wearings(name):
        shown = json.loads(invoke("users", "show", name, "--json").stdout)
        return [(each["wearing"], each["seconds"], each["origin"]) for each in shown]

    first, second = (name for name, guest in listed().items() if guest)
    assert first in invoke("users", "list").stdout
    assert wearings(first) == [(1, 40, "enrolled")]
    assert wearings("ada") == [(1, 20, "enrolled"), (2, 30, "enrolled")]
    assert len(invoke("users", "show", "ada").stdout.splitlines()) == 3
    invoke("users", "forget", "ada", 1)
    assert wearings("ada") == [(2, 30, "enrolled")]
    with pytest.raises(UserError, match="no wearing 1"):
        invoke("users", "forget", "ada", 1)
    invoke("users", "remove", first)
    assert listed() == {"ada": False, second: True}


@pytest.mark.skipif(not hasattr(psutil.Process, "memory_maps"), reason="needs a list of mapped files")
def test_a_daemon_with_one_headset_stays_light(spawn, paths, tmp_path):
    ada = Wearer("ada")
    invoke("enroll", "ada", "--device", "cyton", "--from", record(tmp_path / "a.bdf", ada.samples(30 * 250)))
    invoke("enroll", "--guest", "--device", "cyton", "--from", *guest_files(tmp_path, 3))
    with Outlet(ada.samples(200 * 250), 250, labels=MONTAGE.sites) as outlet:
        daemon = psutil.Process(
            start_daemon(spawn, paths, "--source", outlet.source, "--device", "cyton").pid
        )
        wait_for_state(paths, "authenticated")
        mapped, mebibytes = [each.path for each in daemon.memory_maps()], daemon.memory_info().rss / 2**20
    print(f"{mebibytes:.0f} MiB")
    assert any("liblsl" in path for path in mapped)
    assert not [path for path in mapped if "/torch/" in path]
    assert mebibytes <= 150


def test_verify_vouches_at_the_first_good_signal(tmp_path):
    file = record(tmp_path / "late.bdf", np.zeros((5 * 250, 8)), Wearer("ada").samples(20 * 250))
    events = verify(file, "--vouch", "ada", "--channels", "O1,O2,C3")
    assert 5 < next(event["time"] for event in events if event["via"] == "vouch") < 10
    assert (events[-1]["user"], set(events[-1]["quality"])) == ("ada", {"O1", "O2", "C3"})


def test_verify_takes_what_record_saved_under_the_same_config(paths, tmp_path):
    write_config(paths, [{"sites": [*MONTAGE.sites[:4], "-", "-", *MONTAGE.sites[4:]]}])
    events = verify(record(tmp_path / "own.bdf", Wearer("ada").samples(1000)))
    assert tuple(events[-1]["quality"]) == MONTAGE.sites
