import pytest

from tests.support.desktop import open_desktop
from tests.support.scripted import ScriptedDaemon


@pytest.fixture
def desktop(paths):
    with open_desktop(paths) as desktop:
        yield desktop


@pytest.fixture
def daemon(paths):
    with ScriptedDaemon(paths) as daemon:
        yield daemon
