"""`eegauthd bridge`."""

from contextlib import AsyncExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Option

from eegauthd.cli.options import StreamName
from eegauthd.cli.terminal import notify
from eegauthd.errors import UserError
from eegauthd.paths import Paths

if TYPE_CHECKING:
    from eegauthd.bridge.relay import Relay

PORT = 8765

app = typer.Typer()


@app.command()
def bridge(
    lsl: Annotated[bool, Option("--lsl", help="Publish changes as an LSL marker stream.")] = False,
    http: Annotated[bool, Option("--http", help="Serve the state and the events on loopback.")] = False,
    stream: StreamName = None,
    name: Annotated[str, Option(help="The marker stream's name.")] = "eegauthd",
    port: Annotated[int, Option(min=0, max=65535, help="The HTTP port; 0 takes a free one.")] = PORT,
    origin: Annotated[
        list[str] | None, Option(help="Allow pages from here, such as http://127.0.0.1:8000. Repeatable.")
    ] = None,
    token_file: Annotated[
        Path | None, Option(help="Keep one token in this file, in place of a new one at each start.")
    ] = None,
) -> None:
    """Pass a daemon's events on to programs that have no ZeroMQ, over LSL or HTTP."""
    import asyncio
    import signal
    from contextlib import suppress

    from eegauthd.bridge.relay import Relay
    from eegauthd.client import AsyncClient
    from eegauthd.config import Stream

    if not http and (origin or token_file or port != PORT):
        raise UserError("--port, --origin and --token-file need --http")
    if not (lsl or http):
        raise UserError("choose --lsl, --http or both")
    if not name or not name.isprintable():
        raise UserError("--name needs some printable text")
    paths, relay = Paths.from_environment(), Relay()
    client = AsyncClient(paths, stream=None if stream is None else Stream(name=stream).name)

    async def run() -> None:
        async with AsyncExitStack() as stack:
            following = asyncio.current_task()
            assert following is not None
            asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, following.cancel)
            lines = [_add_markers(stack, relay, name)] if lsl else []
            lines += (
                [await _add_web_server(stack, relay, paths, port, origin or [], token_file)] if http else []
            )
            for line in lines:
                notify(line)
            await relay.follow(client)

    with suppress(asyncio.CancelledError, KeyboardInterrupt):
        asyncio.run(run())


def _add_markers(stack: AsyncExitStack, relay: "Relay", name: str) -> str:
    from eegauthd.bridge.markers import Markers

    relay.outputs.append(stack.enter_context(Markers(name)).send)
    return f"Offering the LSL marker stream {name} to this machine only. Any of its users can read it."


async def _add_web_server(
    stack: AsyncExitStack,
    relay: "Relay",
    paths: Paths,
    port: int,
    origins: list[str],
    token_file: Path | None,
) -> str:
    try:
        from eegauthd.bridge.access import Access, parse_origin
        from eegauthd.bridge.web_server import WebServer, listen_on_loopback
    except ModuleNotFoundError as error:
        raise UserError(
            f"--http needs {error.name}; in the source folder, `pip install '.[http]'`"
        ) from error
    from eegauthd.bridge.tokens import kept_token, new_token

    listed = set(map(parse_origin, origins))
    listeners = stack.enter_context(listen_on_loopback(port))  # first, or a running bridge loses its token
    port = listeners[0].getsockname()[1]
    # Whoever takes the port while the bridge is down is sent the token, so by default none is kept.
    file = token_file or paths.state / f"bridge-{port}.token"
    token = kept_token(file) if token_file else new_token(file)
    if not token_file:
        stack.callback(file.unlink, missing_ok=True)
    server = WebServer(relay, Access(port, listed, token))
    await stack.enter_async_context(server.serving(listeners))
    relay.outputs.append(server.send)
    return f"Serving http://127.0.0.1:{port}/state and /events. The token is in {file}"
