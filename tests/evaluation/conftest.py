import json

import pytest

from tests.support.commands import invoke
from tests.support.people import simulated_manifest

PEOPLE = [f"p{number}" for number in range(9)]


@pytest.fixture(scope="session")
def manifest(tmp_path_factory):
    """Nine simulated people, each on two days."""
    return simulated_manifest(tmp_path_factory.mktemp("people"), PEOPLE, sessions="12")


@pytest.fixture
def evaluate():
    """What `eegauthd evaluate ARGS --json` reports."""
    return lambda *arguments: json.loads(invoke("evaluate", *arguments, "--json").stdout)
