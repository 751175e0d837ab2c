"""The daemon and the guard, each in a process of its own, on real EEG from a Muse."""

import signal

import pytest

from eegauthd.recordings.manifest import load_manifest
from tests.support.commands import wait_until
from tests.support.daemon import start_daemon, status_of
from tests.support.outlets import Outlet

LABELS, RATE = ("TP9", "AF7", "AF8", "TP10"), 256


def eeg_of(data, person):
    entries = load_manifest(data / "muse" / "recordings.csv")
    return next(entry for entry in entries if entry.person == person).open().read()[: 300 * RATE]


@pytest.mark.slow
def test_the_screen_locks_on_a_hang_a_swap_and_a_crash(data, paths, spawn, desktop):
    def unlock():
        seen = desktop.log().count("authenticated ada")
        desktop.unlock()
        desktop.wait_for_log("authenticated ada", seen + 1)

    def wait_for_lock(count, reason):
        wait_until(lambda: len(desktop.locks()) >= count)
        wait_until(lambda: (paths.config / "reasons").read_text().count("\n") >= count)
        assert desktop.locks() == ["lock-session"] * count
        assert (paths.config / "reasons").read_text().split()[-1] == reason

    (paths.config / "reasons").touch()
    hook = f'["sh", "-c", "printenv EEGAUTHD_REASON >> {paths.config}/reasons"]'
    paths.config_file.write_text(
        '[decision]\ntracking = "strict"\n'
        f'[guard]\nvouch_within = 60\n[[guard.hooks]]\non = "lost"\ncommand = {hook}'
    )
    on_the_wire = eeg_of(data, "p0104")
    desktop.start_logind()
    desktop.start_guard()
    with Outlet(on_the_wire, RATE, labels=LABELS) as headset:
        daemon = start_daemon(spawn, paths, "--source", headset.source, "--device", "muse-2")
        unlock()
        daemon.send_signal(signal.SIGSTOP)
        wait_for_lock(1, "lease_expired")

        daemon.send_signal(signal.SIGCONT)
        unlock()
        vouched = status_of(paths).event.time
        wait_until(lambda: status_of(paths).event.time > vouched + 45, timeout=90)
        assert len(desktop.locks()) == 1
        on_the_wire[:] = eeg_of(data, "p0106")  # another head, without a gap
        wait_for_lock(2, "wearer_changed")

        unlock()
        daemon.kill()
        wait_for_lock(3, "lease_expired")
