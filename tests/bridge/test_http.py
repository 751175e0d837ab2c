import json
import random
import signal
import socket
import stat
import time
from contextlib import ExitStack, suppress
from http.client import IncompleteRead
from itertools import islice

import msgspec
import psutil
import pytest
import zmq

from eegauthd import config
from eegauthd.bridge.access import parse_origin
from eegauthd.bridge.tokens import kept_token
from eegauthd.bridge.web_server import MAX_CALLERS, MAX_SUBSCRIBERS
from eegauthd.errors import UserError
from eegauthd.events import topic
from eegauthd.service import access
from tests.support.commands import refusal, wait_until
from tests.support.scripted import ABSENT, PRESENT, VERIFYING, ScriptedDaemon, make_event

ORIGIN = "http://127.0.0.1:8000"


def events_of(response):
    return (json.loads(line[6:]) for line in response if line.startswith(b"data: "))


def first(events, **fields):
    deadline = time.monotonic() + 60
    for event in events:
        if fields.items() <= event.items():
            return event
        assert time.monotonic() < deadline, "timed out"
    pytest.fail("the stream ended")


def wearers(bridge):
    return json.load(bridge.ask())["wearers"]


def test_state_and_events_follow_a_daemon_that_comes_and_goes(paths, start_http):
    bridge = start_http()
    assert wearers(bridge) == []
    events = events_of(bridge.ask("/events"))
    assert next(events)["reason"] == "lease_expired"
    name = '<b>"zoë"</b>\n\ndata: {}'
    with ScriptedDaemon(paths, **PRESENT | {"user": name}) as daemon:
        assert next(events)["user"] == name
        state = json.load(bridge.ask())
        assert (state["wearers"], list(state["streams"])) == ([name], ["desk"])
        assert next(events_of(bridge.ask("/events")))["changed"]  # the present state is news to a newcomer

        daemon.say(live=False)
        assert first(events, live=False)["state"] == "authenticated"
        assert wearers(bridge) == []

        daemon.say(**VERIFYING, live=True, resembles="ada", resumable_for=4.5)
        assert first(events, state="verifying", resembles="ada", resumable_for=4.5)["changed"]
        daemon.say(**PRESENT, valid_for=1.0)
        assert "resembles" in first(events, user="ada")
    assert "resembles" not in first(events, reason="lease_expired")
    assert wearers(bridge) == []


def test_a_bridge_that_wakes_up_gives_no_old_lease_and_one_that_stops_says_so(daemon, start_http):
    daemon.say(valid_for=1.0)
    bridge = start_http()
    wait_until(lambda: wearers(bridge))
    bridge.process.send_signal(signal.SIGSTOP)
    daemon.silent = True
    time.sleep(1.5)
    bridge.process.send_signal(signal.SIGCONT)
    assert wearers(bridge) == []

    daemon.say(valid_for=30.0)
    daemon.silent = False
    events = events_of(bridge.ask("/events"))
    first(events, user="ada", valid_for=30.0)
    assert bridge.stop() == ""
    assert [(e["state"], e["reason"], e["user"]) for e in events][-1] == ("no_signal", "stopped", None)


def test_refusals(daemon, start_http):
    bridge = start_http("--origin", ORIGIN)
    wait_until(lambda: wearers(bridge))
    for path in ("/state", "/events"):
        for status, request in [
            (401, {"Authorization": None}),
            (401, {"Authorization": "Bearer "}),
            (401, {"Authorization": f"Bearer {bridge.token[:-1]}"}),
            (401, {"Authorization": "Bearer \xe9\xff"}),
            (401, {"Authorization": None, "path": f"{path}?token=%ff"}),
            (421, {"Host": f"rebound.example:{bridge.port}"}),
            (421, {"Host": f"127.0.0.1.example:{bridge.port}"}),
            (421, {"Host": "127.0.0.1:1"}),
            (403, {"Origin": "http://127.0.0.1:8001"}),
            (403, {"Origin": "null"}),
            (403, {"Origin": "https://other.example", "method": "OPTIONS"}),
            (405, {"method": "POST"}),
            (404, {"path": "/"}),
        ]:
            response = bridge.ask(**{"path": path} | request)
            assert response.status == status, request
            assert response.getheader("Access-Control-Allow-Origin") is None
            assert b"ada" not in response.read()

    allowed = bridge.ask(f"/state?token={bridge.token}", Authorization=None, Origin=ORIGIN)
    assert (allowed.status, allowed.getheader("Access-Control-Allow-Origin")) == (200, ORIGIN)
    assert allowed.getheader("Cache-Control") == "no-store"
    assert bridge.ask(address="localhost").status == 200
    listening = psutil.Process(bridge.process.pid).net_connections()
    assert {each.laddr.ip for each in listening} - {"::1"} == {"127.0.0.1"}
    assert bridge.stop() == ""


def test_rude_callers_and_too_many_subscribers_harm_nobody(daemon, start_http):
    bridge = start_http()
    events = events_of(bridge.ask("/events"))
    chance = random.Random(0)
    request = f"GET /state?token={bridge.token} HTTP/1.1\r\nHost: 127.0.0.1\r\n\r\n".encode()
    junk = [b"GET /" + b"x" * 100_000, b"GET / HTTP/1.1\r\n" + b"a: b\r\n" * 1000, request * 1000]
    junk += [
        bytes(chance.randrange(256) if chance.random() < 0.02 else b for b in request) for _ in range(200)
    ]
    with ExitStack() as stack:
        for message in junk + [b"GET /sta"] * (2 * MAX_CALLERS):
            caller = stack.enter_context(socket.create_connection(("127.0.0.1", bridge.port), 60))
            with suppress(ConnectionError):
                caller.sendall(message)
            if chance.random() < 0.1:
                assert bridge.ask().status == 200
        wait_until(lambda: psutil.Process(bridge.process.pid).num_fds() < MAX_CALLERS + 30)

    others = [bridge.ask("/events") for _ in range(MAX_SUBSCRIBERS)]
    assert [each.status for each in others] == [200] * (MAX_SUBSCRIBERS - 1) + [503]
    assert bridge.ask().status == 200
    others[0].close()
    wait_until(lambda: bridge.ask("/events").status == 200)
    daemon.say(**ABSENT)
    assert first(events, reason="no_contact")
    assert bridge.stop() == ""


def test_a_subscriber_that_never_reads_is_cut_off_and_another_misses_nothing(paths, start_http):
    def publish(seq):
        event = make_event(seq=seq, valid_for=60.0, detail="x" * 1000)
        publisher.send_multipart([topic("desk"), msgspec.json.encode(event)])

    access.prepare_runtime(paths, config.Events())
    with zmq.Context() as context, access.bind_events(context, paths, config.Events()) as publisher:
        bridge = start_http()
        wait_until(lambda: publish(0) or wearers(bridge))
        stalled, events = bridge.ask("/events"), events_of(bridge.ask("/events"))
        assert next(events)["seq"] == 0
        for start in range(1, 2000, 100):
            burst = list(range(start, start + 100))
            for seq in burst:
                publish(seq)
            assert [next(events)["seq"] for _ in burst] == burst
        got = []
        with suppress(ConnectionError, IncompleteRead, json.JSONDecodeError):
            got.extend(event["seq"] for event in islice(events_of(stalled), 2000))
        assert got == list(range(len(got)))
        assert 0 < len(got) < 2000


def test_the_token_is_private_and_new_at_each_start_unless_it_is_kept(paths, start_http):
    bridge = start_http()
    assert stat.S_IMODE(bridge.token_file.stat().st_mode) == 0o600
    assert "already in use" in refusal("bridge", "--http", "--port", bridge.port)
    assert bridge.token_file.read_text().strip() == bridge.token
    bridge.process.kill()
    bridge.process.wait()
    again = start_http("--port", bridge.port)
    assert again.ask(Authorization=f"Bearer {bridge.token}").status == 401
    assert again.stop() == ""
    assert not again.token_file.exists()

    kept = start_http("--token-file", paths.config / "token")
    assert kept.ask().status == 200
    assert kept.stop() == ""
    assert kept_token(paths.config / "token") == kept.token


@pytest.mark.parametrize(
    ("content", "mode", "cause"),
    [
        ("a" * 40, 0o640, "open to other users"),
        ("", 0o600, "just a token"),
        ("short\n", 0o600, "just a token"),
        ("a" * 5000, 0o600, "not a token's file"),
    ],
    ids=["shared", "empty", "short", "large"],
)
def test_a_bad_token_file_is_refused_and_left_alone(tmp_path, content, mode, cause):
    (file := tmp_path / "token").write_text(content)
    file.chmod(mode)
    with pytest.raises(UserError, match=cause):
        kept_token(file)
    assert file.read_text() == content


def test_origins_are_spelt_as_browsers_send_them():
    assert parse_origin("HTTPS://Lab.Example:443/") == "https://lab.example"
    assert parse_origin("http://[::1]:5173") == "http://[::1]:5173"
    for text in ("*", "null", "file://", "localhost:8000", "http://*.example", f"{ORIGIN}/page.html", ""):
        with pytest.raises(UserError, match="not an origin"):
            parse_origin(text)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ([], "choose --lsl"),
        (["--lsl", "--origin", ORIGIN], "need --http"),
        (["--lsl", "--name", ""], "--name"),
    ],
)
def test_bad_options_name_the_cause(options, cause):
    assert cause in refusal("bridge", *options)
