"""`eegauthd replay`."""

from pathlib import Path
from typing import Annotated

import typer

from eegauthd.cli import options
from eegauthd.cli.terminal import notify
from eegauthd.errors import UserError

app = typer.Typer()


@app.command()
def replay(
    context: typer.Context,
    file: Annotated[Path, typer.Argument(help="A recording.")],
    name: Annotated[str | None, typer.Option(help="The stream's name; by default the file's.")] = None,
    network: Annotated[bool, typer.Option("--network", help="Let any host on the network read it.")] = False,
    device: options.DeviceName = None,
    sites: options.Sites = None,
    channels: options.Channels = None,
    rate: options.Rate = None,
    unit: options.Unit = None,
) -> None:
    """Stream a recording over LSL, from when the first reader connects."""
    from eegauthd.cli.streams import with_options
    from eegauthd.config import Stream
    from eegauthd.paths import Paths
    from eegauthd.sources.liblsl import Scope
    from eegauthd.sources.outlet import open_outlet, play
    from eegauthd.sources.paced import FileSource

    name = file.stem if name is None else name
    if not name or not name.isprintable():
        raise UserError("--name needs some printable text")
    scope: Scope = "network" if network else "machine"
    stream = with_options(Stream(), **options.of_headset(context))
    with FileSource(file, stream, Paths.from_environment()) as source:
        montage = source.open()
        outlet = open_outlet(name, montage, scope)
        audience = "the whole network" if network else "this machine only"
        notify(f"Offering {montage} as lsl:{name} to {audience}.")
        play(source, montage.rate, outlet, scope)
