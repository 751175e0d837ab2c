import asyncio
import json
import re
import shutil
import subprocess
import sys
import time
from pathlib import Path
from typing import get_args

import jsonschema
import pytest
import zmq

from eegauthd.client import AsyncClient, Client
from eegauthd.control import Status, Vouch
from eegauthd.errors import UserError
from eegauthd.events import Reason
from tests.support.commands import output
from tests.support.scripted import ABSENT, PRESENT, ScriptedDaemon

ROOT = Path(__file__).parents[2]


def test_the_present_state_comes_without_waiting_for_an_event(paths):
    with ScriptedDaemon(paths, **PRESENT) as daemon:
        daemon.silent = True
        assert Client().current().user == "ada"
        assert asyncio.run(AsyncClient().current()).user == "ada"


def test_a_client_outlives_its_daemon(paths):
    changes = Client().changes(timeout=60)
    with ScriptedDaemon(paths, valid_for=1.0, **PRESENT):
        assert next(changes).user == "ada"
    assert next(changes).reason == "lease_expired"
    with ScriptedDaemon(paths, run="r2", **PRESENT):
        assert next(changes).run == "r2"


def test_a_subscriber_that_stalled_is_not_told_old_news(paths):
    with ScriptedDaemon(paths, valid_for=1.0, **PRESENT) as daemon:
        events = Client().events(timeout=60)
        assert next(events).user == "ada"
        time.sleep(0.3)
        daemon.say(**ABSENT)
        time.sleep(1.1)
        assert next(events).state == "no_signal"


def test_waiting_for_a_user(paths):
    async def vouch_and_wait():
        client = AsyncClient()
        waiting = asyncio.create_task(client.wait_for("bob", timeout=60))
        await client.request(Vouch("bob"))
        return await waiting

    with ScriptedDaemon(paths, live=False, **PRESENT) as daemon:
        assert Client().wait_for("ada", timeout=60, live=False).user == "ada"
        with pytest.raises(TimeoutError):
            Client().wait_for("ada", timeout=0.2)
        daemon.say(live=True)
        assert asyncio.run(vouch_and_wait()).via == "vouch"
        with pytest.raises(TimeoutError):
            asyncio.run(AsyncClient().wait_for("bob", timeout=0.2, via="eeg"))


def test_a_daemon_that_is_absent_or_hung(paths):
    with pytest.raises(UserError, match="no daemon is running"):
        Client().request(Status())
    paths.runtime.mkdir()
    with zmq.Context() as context, context.socket(zmq.ROUTER) as hung:
        hung.bind(paths.control_endpoint)
        with pytest.raises(UserError, match="does not answer"):
            Client().request(Status(), timeout=0.05)
        assert Client().current().reason == "lease_expired"


def test_printed_events_fit_the_published_schema_and_it_is_current(paths):
    schema = json.loads((ROOT / "docs" / "event.schema.json").read_text())
    assert json.loads(output("events", "--schema")) == schema
    with ScriptedDaemon(paths, **PRESENT):
        first, second = map(json.loads, output("events", "--count", 2).splitlines())
    assert (first["user"], first["changed"], second["changed"]) == ("ada", True, False)
    jsonschema.validate(first, schema)
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(first | {"state": "maybe"}, schema)


def test_the_protocol_page_lists_every_reason():
    section = (ROOT / "docs" / "events.md").read_text().split("## Reasons")[1].split("\n## ")[0]
    assert sorted(re.findall(r"^\| `(\w+)`", section, re.MULTILINE)) == sorted(get_args(Reason))


@pytest.mark.parametrize(
    ("program", "example"), [(sys.executable, "subscriber.py"), ("node", "subscriber.mjs")]
)
def test_examples(paths, program, example):
    if program == "node" and not (shutil.which("node") and (ROOT / "examples" / "node_modules").exists()):
        pytest.skip("needs `npm install` in examples/")
    with (
        ScriptedDaemon(paths, valid_for=1.0, **PRESENT) as daemon,
        subprocess.Popen(
            [program, ROOT / "examples" / example], stdout=subprocess.PIPE, text=True
        ) as process,
    ):
        try:
            assert process.stdout.readline() == "desk: ada is here\n"
            daemon.silent = True
            assert process.stdout.readline() == "desk: nobody is known (lease_expired)\n"
        finally:
            process.kill()
