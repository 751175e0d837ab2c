"""Clients that misbehave."""

from contextlib import contextmanager

import msgspec
import pytest
import zmq
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from eegauthd.control import Reply, Status, Vouch
from eegauthd.errors import UserError
from eegauthd.service import control_server


@contextmanager
def raw_client(endpoint, kind):
    with zmq.Context() as context, context.socket(kind) as socket:
        socket.linger, socket.rcvtimeo, socket.rcvhwm = 0, 60_000, 1
        socket.connect(endpoint)
        yield socket


def test_malformed_requests_are_refused_and_harm_nobody(rig):
    json_values = st.recursive(st.none() | st.floats() | st.text(), lambda inner: st.lists(inner))
    commands = st.fixed_dictionaries(
        {"command": st.just("enroll"), "name": json_values, "seconds": st.text()}
    )
    awkward = [b"[" * 4000, b" " * 5000 + b'{"command":"status"}', b'{"command":"vouch","name":"a\\nb"}']
    awkward += [b'{"command":"enroll","name":"a","seconds":1e9}', b'{"command":"vouch","name":"\xff"}']

    with raw_client(rig.paths.control_endpoint, zmq.REQ) as socket:

        def refused(message):
            socket.send(message)
            assert msgspec.json.decode(socket.recv(), type=Reply).error

        for message in awkward:
            refused(message)
        check = given(st.binary() | commands.map(msgspec.json.encode))(refused)
        settings(suppress_health_check=list(HealthCheck))(check)()
    assert rig.play("ada", 1)[-1].user == "ada"


def test_huge_requests_and_clients_that_never_read_harm_nobody(rig):
    with (
        raw_client(rig.paths.control_endpoint, zmq.DEALER) as huge,
        raw_client(rig.paths.control_endpoint, zmq.DEALER) as deaf,
        raw_client(rig.paths.events_endpoint, zmq.SUB) as slow,
    ):
        slow.subscribe(b"")
        huge.send(bytes(20 << 20))
        for _ in range(500):
            deaf.send_multipart([b"no", b"delimiter", b'{"command":"status"}'])
        assert len(rig.play("ada", 20)) == 100
        assert rig.status().event.user == "ada"


def test_another_user_is_refused(rig, monkeypatch):
    monkeypatch.setattr(control_server, "peer_uid", lambda frame: 54321)
    for request in (Status(), Vouch("eve")):
        with pytest.raises(UserError, match="may not"):
            rig.request(request)
    assert rig.events[-1].user == "ada"
