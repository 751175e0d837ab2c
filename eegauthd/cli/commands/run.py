"""`eegauthd run`."""

import sys
from functools import cache, partial
from typing import Annotated

import typer
from typer import Option

from eegauthd.cli import options
from eegauthd.cli.threads import use_one_thread

app = typer.Typer()


@app.command()
def run(
    context: typer.Context,
    headless: Annotated[bool, Option("--headless", help="Log, and show no dashboard.")] = False,
    config_file: options.ConfigFile = None,
    stream: options.StreamName = None,
    source: options.SourceName = None,
    device: options.DeviceName = None,
    model: options.ModelName = None,
    port: options.Port = None,
    sites: options.Sites = None,
    channels: options.Channels = None,
    rate: options.Rate = None,
    unit: options.Unit = None,
) -> None:
    """Run the daemon, with a dashboard if this is a terminal."""
    use_one_thread()
    from msgspec.structs import replace

    from eegauthd.cli.streams import choose_stream
    from eegauthd.config import Config, load_config
    from eegauthd.paths import Paths
    from eegauthd.service.process import serve
    from eegauthd.sources.discovery import with_source

    paths = Paths.from_environment()
    given = options.of_headset(context)
    with_found_source = cache(partial(with_source, paths=paths))  # a reload must not probe a board in use

    def read_config() -> Config:
        config = load_config(paths, config_file)
        streams = config.streams
        if len(streams) < 2 or stream or any(given.values()):
            streams = (choose_stream(config, stream, **given),)
        discovery = Config(lsl_scope=config.lsl_scope)
        return replace(config, streams=tuple(with_found_source(each, discovery) for each in streams))

    if headless or not sys.stdout.isatty():
        serve(read_config, paths)
    else:
        from eegauthd.dashboard.live import show

        serve(read_config, paths, partial(show, paths))
