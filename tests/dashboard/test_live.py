"""The dashboard in a real terminal."""

import shlex
import shutil
import subprocess

import pytest

from tests.support.commands import COMMAND, output, refusal, wait_until
from tests.support.scripted import ABSENT, PRESENT, ScriptedDaemon


@pytest.fixture
def tmux(paths):
    """Commands to a tmux server of the test's own."""
    if not shutil.which("tmux"):
        pytest.skip("tmux is not installed")

    def command(*arguments):
        server = ["tmux", "-u", "-f", "/dev/null", "-S", paths.config / "tmux"]
        return subprocess.run([*server, *arguments], capture_output=True, text=True).stdout

    yield command
    command("kill-server")


def test_it_follows_a_daemon_outlasts_it_and_gives_the_terminal_back(paths, tmux):
    def screen_with(text):
        return wait_until(lambda: text in (screen := tmux("capture-pane", "-p")) and screen)

    with ScriptedDaemon(paths, quality={"TP9": "hum"}, **PRESENT) as daemon:
        script = f"echo before; {shlex.join(COMMAND)} dashboard; echo status $?; sleep 600"
        tmux("new-session", "-d", "-x", "80", "-y", "24", "bash", "-c", f"trap : INT; {script}")
        screen = screen_with("AUTHENTICATED  ada via eeg")
        assert "TP9 hum" in screen
        assert "before" not in screen
        daemon.say(**ABSENT)
        assert "authenticated ada via eeg (match)" in screen_with("NO SIGNAL")
    assert "NO SIGNAL" not in screen_with("waiting for the daemon")
    with ScriptedDaemon(paths, run="second", **PRESENT | {"user": "grace"}):
        screen_with("AUTHENTICATED  grace")
        tmux("send-keys", "C-c")
        screen = screen_with("status 0")
    assert "before" in screen
    assert "grace" not in screen


def test_without_a_terminal_it_prints_one_screen(paths):
    assert "no daemon is running" in refusal("dashboard")
    with ScriptedDaemon(paths, **PRESENT):
        assert "AUTHENTICATED  ada" in output("dashboard")
        assert "--stream: desk" in refusal("dashboard", "--stream", "sofa")
