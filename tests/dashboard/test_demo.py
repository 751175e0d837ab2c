import pytest

from eegauthd.cli.story import Story
from eegauthd.client import Client
from eegauthd.errors import UserError
from eegauthd.sources.simulator import SimSource
from tests.support.commands import output
from tests.support.scripted import VERIFYING, ScriptedDaemon


def test_the_story_happens_and_leaves_nothing_behind(paths):
    told = output("demo")
    steps = ["simulated", "enrolled ada", "authenticated as ada (match)", "unrecognized", "no_signal"]
    positions = [told.index(step) for step in steps]
    assert positions == sorted(positions)
    assert not list(paths.config.iterdir())


def test_a_story_that_does_not_happen_is_a_failure(paths):
    with ScriptedDaemon(paths, **VERIFYING), pytest.raises(UserError, match="the owner was not enrolled"):
        Story(Client(paths), SimSource([]), print).play()
