"""The present state as JSON, and the events as Server-Sent Events, on loopback."""

import asyncio
import errno
import logging
import os
import socket
from collections import deque
from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import ExitStack, asynccontextmanager, contextmanager, suppress

import msgspec
from aiohttp import web
from aiohttp.http import HttpProcessingError

from eegauthd.bridge.access import Access
from eegauthd.bridge.relay import Relay
from eegauthd.client import admits
from eegauthd.errors import UserError
from eegauthd.events import Event

MAX_SUBSCRIBERS = 128
MAX_BACKLOG = 256  # events that wait for a subscriber whose socket is full
MAX_CALLERS = 256  # connections that have not subscribed; over what asyncio accepts at once, 100 a socket
_SEND_BUFFER_BYTES = 1 << 16  # or the kernel keeps megabytes for a subscriber that does not read
_CLOSE = {"Connection": "close"}

log = logging.getLogger(__name__)
# A malformed request gets its 400. It must not fill the log, nor put a token there.
log.addFilter(lambda record: not (record.exc_info and isinstance(record.exc_info[1], HttpProcessingError)))


@contextmanager
def listen_on_loopback(port: int) -> Iterator[list[socket.socket]]:
    """Both addresses of `localhost`, or another user could take one and be sent the token."""
    with ExitStack() as stack:
        listeners = []
        for family, host in ((socket.AF_INET, "127.0.0.1"), (socket.AF_INET6, "::1")):
            try:
                listeners.append(stack.enter_context(socket.create_server((host, port), family=family)))
            except OSError as error:
                if not listeners or error.errno not in (errno.EAFNOSUPPORT, errno.EADDRNOTAVAIL):
                    cause = os.strerror(error.errno or 0)
                    raise UserError(f"cannot listen on port {port}: {cause}; try another --port") from error
            listeners[-1].setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, _SEND_BUFFER_BYTES)
            port = listeners[-1].getsockname()[1]
        yield listeners


class WebServer:
    def __init__(self, relay: Relay, access: Access) -> None:
        self._relay, self._access = relay, access
        self._subscribers: dict[web.RequestHandler, asyncio.Queue[bytes]] = {}
        self._callers: deque[web.RequestHandler] = deque()

    @asynccontextmanager
    async def serving(self, listeners: Sequence[socket.socket]) -> AsyncIterator[None]:
        server = web.Server(
            self._answer,
            handler_cancellation=True,
            logger=log,
            access_log=None,
            max_headers=64,
            max_field_size=4096,
            auto_decompress=False,
            lingering_time=0,
        )
        loop = asyncio.get_running_loop()
        sites = [await loop.create_server(lambda: self._accept(server()), sock=each) for each in listeners]
        try:
            yield
        finally:
            for site in sites:
                site.close()
            for connection in self._subscribers:
                self._queue(connection, b"")
            server.pre_shutdown()
            await server.shutdown(timeout=0.25)

    def send(self, event: Event) -> None:
        message = _message(event)
        for connection in self._subscribers:
            self._queue(connection, message)

    def _queue(self, connection: web.RequestHandler, message: bytes) -> None:
        """An empty message ends the stream. One that falls behind is cut off, so that it sees no gap."""
        try:
            self._subscribers[connection].put_nowait(message)
        except asyncio.QueueFull:
            _cut_off(connection)

    def _accept(self, connection: web.RequestHandler) -> web.RequestHandler:
        """The oldest caller makes room, so that idle connections keep nobody out."""
        self._callers.append(connection)
        if len(self._callers) > MAX_CALLERS and (oldest := self._callers.popleft()) not in self._subscribers:
            _cut_off(oldest)
        return connection

    async def _answer(self, request: web.BaseRequest) -> web.StreamResponse:
        """One answer a connection, so that no client can queue up work."""
        request.protocol.close()
        try:
            return await self._route(request, self._access.check(request) | _CLOSE)
        except web.HTTPException as refusal:
            refusal.headers.update(_CLOSE)
            raise

    async def _route(self, request: web.BaseRequest, headers: dict[str, str]) -> web.StreamResponse:
        if request.path == "/events":
            return await self._subscribe(request, headers)
        if request.path != "/state":
            raise web.HTTPNotFound(headers=headers, text="there are /state and /events\n")
        events = self._relay.present()
        wearers = sorted({event.user for event in events if event.user and admits(event)})
        body = msgspec.json.encode({"wearers": wearers, "streams": {event.stream: event for event in events}})
        return web.Response(body=body + b"\n", headers=headers, content_type="application/json")

    async def _subscribe(self, request: web.BaseRequest, headers: dict[str, str]) -> web.StreamResponse:
        if len(self._subscribers) >= MAX_SUBSCRIBERS:
            raise web.HTTPServiceUnavailable(headers=headers, text=f"{MAX_SUBSCRIBERS} clients is the most\n")
        response = web.StreamResponse(headers=headers | {"Content-Type": "text/event-stream; charset=utf-8"})
        queue = self._subscribers[request.protocol] = asyncio.Queue(MAX_BACKLOG)
        queue.put_nowait(b"retry: 1000\n\n" + b"".join(map(_message, self._relay.present())))
        try:
            with suppress(ConnectionError):
                await response.prepare(request)
                while message := await queue.get():
                    await response.write(message)
        finally:
            del self._subscribers[request.protocol]
        return response


def _message(event: Event) -> bytes:
    """JSON escapes line breaks, so no name can end the line."""
    return b"data: " + msgspec.json.encode(event) + b"\n\n"


def _cut_off(connection: web.RequestHandler) -> None:
    if connection.transport:
        connection.transport.abort()
