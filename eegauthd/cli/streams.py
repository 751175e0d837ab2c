"""Lays command-line options over the streams of the config."""

from msgspec.structs import replace

from eegauthd.cli.options import comma_list
from eegauthd.config import Config, Stream
from eegauthd.errors import UserError


def choose_stream(
    config: Config,
    name: str | None = None,
    *,
    source: str | None = None,
    device: str | None = None,
    model: str | None = None,
    port: str | None = None,
    sites: str | None = None,
    channels: str | None = None,
) -> Stream:
    """The stream called `name`, or the only one, with each option that was given in place of its setting."""
    streams = [stream for stream in config.streams if name in (None, stream.name)]
    if len(streams) > 1 or (config.streams and not streams):
        raise UserError(f"choose a headset with --stream: {', '.join(s.name for s in config.streams)}")
    given = {
        "name": name,
        "source": source,
        "device": device,
        "model": model,
        "port": port,
        "sites": comma_list(sites),
        "channels": comma_list(channels),
    }
    return replace(streams[0] if streams else Stream(), **{k: v for k, v in given.items() if v is not None})
