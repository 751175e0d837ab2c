import json

import pytest
from typer.testing import CliRunner

from eegauthd.cli.main import build_app
from tests.support.people import simulated_manifest

PEOPLE = [f"p{number}" for number in range(9)]


@pytest.fixture(scope="session")
def manifest(tmp_path_factory):
    """Nine simulated people, each on two days."""
    return simulated_manifest(tmp_path_factory.mktemp("people"), PEOPLE, sessions="12")


@pytest.fixture
def evaluate():
    """`eegauthd evaluate ARGS --json`, in this process so that torch is imported only once."""

    def run(*arguments):
        words = ["evaluate", *map(str, arguments), "--json"]
        result = CliRunner().invoke(build_app(), words, catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return json.loads(result.stdout)

    return run
