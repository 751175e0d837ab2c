import pytest

from eegauthd.cli.demonstration import Demonstration, demonstrate
from eegauthd.client import Client
from eegauthd.errors import UserError
from eegauthd.service.headset import Headset
from eegauthd.sources.simulator import SimSource
from tests.support.commands import output, wait_until
from tests.support.scripted import VERIFYING, ScriptedDaemon


def test_the_story_happens_and_leaves_nothing_behind(paths):
    told = output("demo")
    steps = ["simulated", "enrolled ada", "authenticated as ada (match)", "(wearer_changed)", "no_signal"]
    positions = [told.index(step) for step in steps]
    assert positions == sorted(positions)
    assert not list(paths.config.iterdir())


def test_a_story_that_does_not_happen_is_a_failure(paths):
    with ScriptedDaemon(paths, **VERIFYING), pytest.raises(UserError, match="the owner was not enrolled"):
        Demonstration(Client(paths), SimSource(None), print).play()


def test_an_error_that_the_daemon_survives_fails_the_demo(monkeypatch):
    failed = []

    def fail(*_):
        failed.append(True)
        raise ZeroDivisionError("a bug")

    monkeypatch.setattr(Headset, "_decide", fail)
    monkeypatch.setattr(Demonstration, "play", lambda _: wait_until(lambda: len(failed) > 1))
    with pytest.raises(UserError, match=r"logged an error: .*ZeroDivisionError: a bug"):
        demonstrate(dashboard=False)
