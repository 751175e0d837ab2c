import pytest

from tests.support.scripted import ScriptedDaemon


@pytest.fixture
def daemon(paths):
    with ScriptedDaemon(paths) as daemon:
        yield daemon
