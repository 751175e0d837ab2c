"""A client's sockets. Nothing here waits, so the blocking and the asyncio client share all of it."""

import socket
from collections import deque
from collections.abc import Collection
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path

import msgspec
import zmq

from eegauthd import control
from eegauthd.client.leases import Leases, Moment
from eegauthd.errors import NoDaemonError, UserError
from eegauthd.events import TOPIC, Event, topic
from eegauthd.paths import Paths

MAX_EVENT_BYTES = 1 << 20
_LONGEST_WAIT_S = 0.25  # so that a lease that ended during a suspend is noticed


@dataclass(frozen=True)
class Remote:
    """A daemon's TCP endpoint. CURVE needs both certificates, which `eegauthd keys` makes."""

    endpoint: str
    server_key: Path | None = None
    secret_key: Path | None = None


def peer_uid(frame: zmq.Frame) -> int:
    """The user at the other end of an ipc socket, as the kernel reports it."""
    try:
        return int(str(frame.get("Peer-Address")).rsplit(":", 3)[-3])
    except (zmq.ZMQError, IndexError, ValueError) as error:
        raise UserError("this system does not say who is at the other end of the socket") from error


def read_certificate(file: Path, *, secret: bool = False) -> tuple[bytes, bytes]:
    """A CURVE certificate's public key, and its secret key if that is asked for."""
    from zmq.auth.certs import load_certificate
    from zmq.utils import z85

    try:
        public, private = load_certificate(file.expanduser())
        keys = [public, private or b""] if secret else [public]
        if any(len(z85.decode(key)) != 32 for key in keys):
            raise ValueError
    except (OSError, ValueError, KeyError) as error:
        raise UserError(f"{file} is not a readable {'secret' if secret else 'public'} key") from error
    return public, private or b""


def _socket(kind: int) -> zmq.Socket[bytes]:
    new: zmq.Socket[bytes] = zmq.Context.instance().socket(kind)
    new.linger = 0
    return new


def _receive(source: zmq.Socket[bytes], daemon_uids: Collection[int] | None) -> bytes:
    frame = source.recv_multipart(zmq.NOBLOCK, copy=False)[-1]
    if daemon_uids is not None and (uid := peer_uid(frame)) not in daemon_uids:
        raise UserError(f"the daemon runs as user {uid}, who is not trusted")
    return frame.bytes


class Call:
    """One request to the daemon. Once `socket` is readable, `reply` has the answer."""

    def __init__(self, paths: Paths, request: control.Request, daemon_uids: Collection[int] | None) -> None:
        message = msgspec.json.encode(request)
        control.check_size(message)
        _check_listening(paths.control_socket)
        self._daemon_uids = daemon_uids
        self.socket = _socket(zmq.REQ)
        self.socket.connect(paths.control_endpoint)
        self.socket.send(message)

    def reply(self) -> control.Reply:
        try:
            reply = msgspec.json.decode(_receive(self.socket, self._daemon_uids), type=control.Reply)
        except zmq.Again:
            raise UserError("the daemon does not answer") from None
        except msgspec.DecodeError as error:
            raise UserError(f"the daemon's answer is not understood: {error}") from error
        if reply.error is not None:
            raise UserError(reply.error)
        return reply

    def close(self) -> None:
        self.socket.close()


def _check_listening(path: Path) -> None:
    """Fail at once, and with the cause, where ZeroMQ would silently keep trying."""
    with socket.socket(socket.AF_UNIX) as probe:
        probe.setblocking(False)
        try:
            probe.connect(str(path))
        except (FileNotFoundError, ConnectionRefusedError):
            raise NoDaemonError(f"no daemon is running at {path}; start one with `eegauthd run`") from None
        except OSError as error:
            raise UserError(f"cannot reach the daemon at {path}: {error.strerror or error}") from error


class Subscription:
    """A daemon's events, starting with its present state. Poll `sockets` for `wait` seconds, then `take`."""

    def __init__(
        self, daemon: Paths | Remote, stream: str | None, daemon_uids: Collection[int] | None
    ) -> None:
        self._daemon_uids = daemon_uids
        self._leases = Leases(stream, Moment.now())
        self._arrived: deque[Event] = deque()
        self._last_stream: str | None = None
        self._status: Call | None = None
        self._events = _subscribe(daemon, TOPIC.encode() if stream is None else topic(stream))
        if isinstance(daemon, Paths):
            with suppress(UserError):  # the daemon may start later
                self._status = Call(daemon, control.Status(), daemon_uids)

    @property
    def sockets(self) -> list[zmq.Socket[bytes]]:
        return [self._events, self._status.socket] if self._status else [self._events]

    @property
    def wait(self) -> float:
        left = 0.0 if self._arrived else Moment.now().until(self._leases.next_check)
        return max(0.0, min(_LONGEST_WAIT_S, left))

    def take(self) -> Event | None:
        """The next event that is true at this moment, however long the caller has been away."""
        # One stream's backlog must not hide that another's lease has ended.
        if self._last_stream and (event := self._leases.expire(Moment.now(), but=self._last_stream)):
            return event
        while self._arrived or self._read():
            if event := self._leases.accept(self._arrived.popleft(), Moment.now()):
                self._last_stream = event.stream
                return event
        return self._leases.expire(Moment.now())

    def close(self) -> None:
        for each in self.sockets:
            each.close()

    def _read(self) -> bool:
        if self._status and self._status.socket.poll(0):
            with closing(self._status), suppress(UserError):  # the events will tell soon enough
                self._arrived.extend(status.event for status in self._status.reply().streams)
            self._status = None
        while not self._arrived and self._events.poll(0):
            with suppress(msgspec.DecodeError):  # what cannot be read renews no lease
                message = _receive(self._events, self._daemon_uids)
                self._arrived.append(msgspec.json.decode(message, type=Event))
        return bool(self._arrived)


def _subscribe(daemon: Paths | Remote, prefix: bytes) -> zmq.Socket[bytes]:
    endpoint = daemon.events_endpoint if isinstance(daemon, Paths) else daemon.endpoint
    options = _tcp_options(daemon) if isinstance(daemon, Remote) else {}
    subscriber = _socket(zmq.SUB)
    try:
        for option, value in options.items():
            subscriber.set(option, value)
        subscriber.maxmsgsize = MAX_EVENT_BYTES
        subscriber.subscribe(prefix)
        subscriber.connect(endpoint)
    except zmq.ZMQError as error:
        subscriber.close()
        raise UserError(f"cannot subscribe to {endpoint}: {zmq.strerror(error.errno or 0)}") from error
    return subscriber


def _tcp_options(remote: Remote) -> dict[int, int | bytes]:
    options: dict[int, int | bytes] = {zmq.IPV6: "[" in remote.endpoint, zmq.HEARTBEAT_IVL: 5000}
    if remote.server_key and remote.secret_key:
        public, secret = read_certificate(remote.secret_key, secret=True)
        server, _ = read_certificate(remote.server_key)
        options |= {zmq.CURVE_PUBLICKEY: public, zmq.CURVE_SECRETKEY: secret, zmq.CURVE_SERVERKEY: server}
    elif remote.server_key or remote.secret_key:
        raise UserError("CURVE needs both the daemon's public key and this client's secret key")
    return options
