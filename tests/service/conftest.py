import pytest

from eegauthd.control import Vouch
from tests.support.rig import be_patient, running, set_light


@pytest.fixture
def patient(monkeypatch):
    be_patient(monkeypatch)


@pytest.fixture
def rig(paths, monkeypatch, patient, request):
    """Ada is vouched for. With the parameter False, every window goes to the worker's own thread."""
    set_light(monkeypatch, getattr(request, "param", True))
    with running(paths) as rig:
        rig.play("ada", 6)
        rig.request(Vouch("ada"))
        yield rig
