"""`eegauthd events`."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from eegauthd.cli.options import StreamName

app = typer.Typer()


@app.command()
def events(
    stream: StreamName = None,
    changes: Annotated[bool, Option("--changes", help="Print only changes of state or user.")] = False,
    count: Annotated[int | None, Option(min=1, help="Stop after this many.")] = None,
    connect: Annotated[str | None, Option(help="A daemon's TCP endpoint, as tcp://HOST:PORT.")] = None,
    server_key: Annotated[Path | None, Option(help="That daemon's public key.")] = None,
    secret_key: Annotated[Path | None, Option(help="This client's secret key.")] = None,
    schema: Annotated[bool, Option("--schema", help="Print the events' JSON Schema instead.")] = False,
) -> None:
    """Print a daemon's events as JSON lines, starting with its present state."""
    import json
    from itertools import islice

    import msgspec

    from eegauthd.client import Client, Event, Remote
    from eegauthd.errors import UserError

    if schema:
        draft = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
        print(json.dumps(draft | msgspec.json.schema(Event), indent=2))
        return
    if not connect and (server_key or secret_key):
        raise UserError("keys are for a TCP endpoint; give one with --connect")
    client = Client(Remote(connect, server_key, secret_key) if connect else None, stream=stream)
    for event in islice(client.changes() if changes else client.events(), count):
        print(json.dumps(msgspec.to_builtins(event)), flush=True)
