import os
import subprocess
import tempfile
from pathlib import Path

import pytest
from hypothesis import settings

from eegauthd.paths import Paths
from tests.support.commands import COMMAND
from tests.support.desktop import open_desktop

# Before any test imports pylsl, and for every child process: liblsl must never multicast.
os.environ["LSLAPICFG"] = str(Path(__file__).parent / "support" / "lsl_api.cfg")
os.environ.setdefault("OMP_NUM_THREADS", "1")

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def data():
    """The folder of real recordings."""
    if "EEGAUTHD_DATA" not in os.environ:
        pytest.skip("EEGAUTHD_DATA is not set")
    return Path(os.environ["EEGAUTHD_DATA"]).resolve()


@pytest.fixture(autouse=True)
def paths(monkeypatch):
    """A fresh EEGAUTHD_HOME, short enough for a socket's path."""
    with tempfile.TemporaryDirectory(prefix="eeg") as home:
        monkeypatch.setenv("EEGAUTHD_HOME", home)
        yield Paths.under(Path(home))


@pytest.fixture
def desktop(paths):
    with open_desktop(paths) as desktop:
        yield desktop


@pytest.fixture
def spawn(paths):
    """Start `eegauthd ARGS` in the background. Whatever still runs at the end of the test is killed."""
    processes = []

    def start(*arguments, **options):
        processes.append(subprocess.Popen([*COMMAND, *map(str, arguments)], text=True, **options))
        return processes[-1]

    yield start
    for process in processes:
        with process:
            process.kill()
