"""Runs the command line as a user would."""

import json
import subprocess
import sys
import time

from typer.testing import CliRunner

from eegauthd.cli.main import build_app

COMMAND = (sys.executable, "-m", "eegauthd")


def eegauthd(*arguments, timeout=180, **options):
    command = [*COMMAND, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=timeout, **options)


def output(*arguments, **options):
    """What a command that must succeed prints."""
    result = eegauthd(*arguments, **options)
    assert result.returncode == 0, result.stderr
    return result.stdout


def refusal(*arguments, **options):
    """The single line with which a command must fail."""
    result = eegauthd(*arguments, **options)
    assert result.returncode != 0, result.stdout
    assert len(result.stderr.splitlines()) == 1, result.stderr
    return result.stderr


def invoke(*arguments):
    """The result of a command that must succeed, run in this process so that torch is imported only once."""
    result = CliRunner().invoke(build_app(), list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result


def verify(*arguments):
    return [json.loads(line) for line in invoke("verify", *arguments).stdout.splitlines()]


def wait_until(condition, timeout=60):
    """The first true value of `condition()`."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.05)
    return value
