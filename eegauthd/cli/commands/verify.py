"""`eegauthd verify`."""

import sys
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from eegauthd.cli import options
from eegauthd.cli.terminal import notify
from eegauthd.cli.threads import use_one_thread

app = typer.Typer()


@app.command()
def verify(
    context: typer.Context,
    file: Annotated[Path, Argument(help="A recording.")],
    vouch: Annotated[
        str | None, Option(metavar="NAME", help="Vouch for NAME at the first good signal.")
    ] = None,
    config_file: options.ConfigFile = None,
    stream: options.StreamName = None,
    device: options.DeviceName = None,
    model: options.ModelName = None,
    sites: options.Sites = None,
    channels: options.Channels = None,
    rate: options.Rate = None,
    unit: options.Unit = None,
    _as_json: Annotated[bool, Option("--json", hidden=True)] = True,
) -> None:
    """Print the daemon's decisions on a recording, at full speed, as JSON lines."""
    use_one_thread()
    import msgspec

    from eegauthd.cli.streams import choose_stream
    from eegauthd.config import load_config
    from eegauthd.control import check_name
    from eegauthd.paths import Paths
    from eegauthd.store.templates import TemplateStore

    paths = Paths.from_environment()
    config = load_config(paths, config_file)
    chosen = choose_stream(config, stream, **options.of_headset(context))
    vouch = None if vouch is None else check_name(vouch)
    templates, problems = TemplateStore(paths).load()
    for problem in problems:
        notify(f"eegauthd: {problem}")

    from eegauthd.service import recorded

    encode = msgspec.json.Encoder().encode
    for event in recorded.verify(*recorded.open_session(file, chosen, config, paths, templates), file, vouch):
        sys.stdout.buffer.write(encode(event) + b"\n")
    sys.stdout.flush()
