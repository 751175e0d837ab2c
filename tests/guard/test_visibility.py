"""What tells a user whether the desk is guarded: notifications, `status` and `vouch`."""

import json
import subprocess
import time

from msgspec.structs import replace

from eegauthd.client.guards import GuardStatus, StatusFile, running_guards
from eegauthd.events import LEASE_S
from eegauthd.guard.accounts import own_name
from eegauthd.guard.signal_warning import POOR_FOR_S, QUIET_FOR_S, SignalWarning
from eegauthd.guard.vouch_window import MAX_SHORT_WEARINGS
from tests.support.commands import eegauthd, output, refusal, wait_until
from tests.support.desktop import start, step
from tests.support.scripted import ABSENT, PRESENT, VERIFYING, make_event


def status_with(text):
    return wait_until(lambda: text in (status := output("status")) and status)


def test_a_headset_that_reconnects_late_is_seen_and_mended_with_one_command(daemon, desktop, paths, spawn):
    paths.config_file.write_text("[guard]\nvouch_within = 0.2")
    daemon.say(reason="device_error")
    guard = start(desktop, notifications=True)
    desktop.unlock()
    told = desktop.wait_for_notification("Not guarded: The time to vouch")
    assert "does not answer. With the headset on, run `eegauthd vouch ada`" in told
    status_with("Guard for ada: NOT ARMED. The time to vouch")

    vouch = spawn("vouch", "ada", stdout=subprocess.DEVNULL)
    wait_until(lambda: daemon.refused > 1)
    daemon.say(**VERIFYING)
    assert vouch.wait(60) == 0
    desktop.wait_for_notification("Guarding ada")
    wait_until(lambda: json.loads(output("status", "--json"))["guards"][0]["state"] == "armed")

    daemon.say(reason="bad_channels")
    assert "electrodes have poor contact" in desktop.wait_for_notification("Poor signal")
    assert desktop.locks() == []
    output("vouch", "--end")
    assert "given up" in desktop.wait_for_notification("The screen was locked")
    assert "Trust was given up" in status_with("Last lock, at").splitlines()[-1]
    guard.terminate()
    guard.wait(30)
    assert running_guards(paths) == []


def test_it_says_when_it_pauses_and_when_the_headset_is_ready(daemon, desktop):
    start(desktop, notifications=True)
    for number in range(1, MAX_SHORT_WEARINGS + 1):
        step(daemon, desktop, **VERIFYING)
        desktop.unlock()
        desktop.wait_for_log("Guarding ada", number)
        daemon.say(**ABSENT)
        desktop.wait_for_log("The screen was locked", number)
    desktop.wait_for_notification("Vouching is paused")
    desktop.unlock()
    desktop.wait_for_notification("Not guarded: The last few vouches")
    daemon.say(**VERIFYING)
    desktop.wait_for_notification("The headset is ready now")
    assert len(daemon.vouches) == MAX_SHORT_WEARINGS


def test_a_vouch_for_another_name_than_the_guards_is_pointed_out(daemon, desktop, paths):
    daemon.say(**VERIFYING)
    daemon.status = {"sees_removal": False}
    start(desktop, notifications=True)
    assert "this guard is for ada" in desktop.log()
    wait_until(lambda: running_guards(paths))
    result = eegauthd("vouch")
    assert daemon.vouches == [own_name()]
    assert "The guard is for ada" in result.stderr
    assert "tell a head from noise" in result.stderr
    desktop.wait_for_notification(f"The wearer is {own_name()}, but this guard is for ada")
    daemon.say(user="<b>\x1b")
    desktop.wait_for_notification("The wearer is &lt;b&gt;\\x1b,")


def test_a_refused_vouch_gives_the_next_step(daemon):
    assert "no signal to vouch for. Put it on" in refusal("vouch", "--wait", 0)
    assert "takes no name" in refusal("vouch", "ada", "--end")


def test_a_guard_that_has_stopped_writing_does_not_count(paths):
    status = GuardStatus(time=time.time() + 1, user="ada", stream="desk", locks=True, state="armed")
    StatusFile(paths).write(status)
    assert running_guards(paths) == [status]
    assert running_guards(paths, "sofa") == []
    StatusFile(paths).write(replace(status, time=time.time() - LEASE_S))
    assert running_guards(paths) == []


def test_a_blink_is_no_cause_for_a_warning_and_warnings_are_rare():
    warning, noisy, good = SignalWarning(), make_event(reason="noisy"), make_event(**PRESENT)
    assert not any(warning.is_due(noisy if second % 3 else good, second) for second in range(30))
    assert not warning.is_due(good, 30)
    due = [second for second in range(100, 200) if warning.is_due(noisy, second)]
    assert due == [100 + POOR_FOR_S, 100 + POOR_FOR_S + QUIET_FOR_S]
