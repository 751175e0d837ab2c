"""The dashboard in a real terminal."""

import shlex

import pytest

from tests.support.commands import COMMAND, output, refusal
from tests.support.scripted import ABSENT, PRESENT, ScriptedDaemon
from tests.support.terminal import open_terminal


@pytest.fixture
def terminal(paths):
    with open_terminal(paths) as terminal:
        yield terminal


def test_it_follows_a_daemon_outlasts_it_and_gives_the_terminal_back(paths, terminal):
    screen_with, first_event = terminal.wait_for, "authenticated ada via eeg (match)"
    with ScriptedDaemon(paths, quality={"TP9": "hum"}, **PRESENT) as daemon:
        terminal.run(f"echo before; {shlex.join(COMMAND)} dashboard")
        screen = screen_with(first_event)  # the rest can be drawn before the subscription has joined
        assert "AUTHENTICATED  ada via eeg" in screen
        assert "TP9 hum" in screen
        assert "No guard is running" in screen
        assert "before" not in screen
        daemon.say(**ABSENT)
        assert first_event in screen_with("NO SIGNAL")
    assert "NO SIGNAL" not in screen_with("waiting for the daemon")
    with ScriptedDaemon(paths, run="second", **PRESENT | {"user": "grace"}):
        screen_with("AUTHENTICATED  grace")
        terminal.interrupt()
        screen = screen_with("status 0")
    assert "before" in screen
    assert "grace" not in screen


def test_without_a_terminal_it_prints_one_screen(paths):
    assert "no daemon is running" in refusal("dashboard")
    with ScriptedDaemon(paths, **PRESENT):
        assert "AUTHENTICATED  ada" in output("dashboard")
        assert "--stream: desk" in refusal("dashboard", "--stream", "sofa")
