"""The daemon's and the guard's settings, read from TOML. An unknown key is an error."""

import tomllib
from pathlib import Path
from typing import Annotated, Literal

import msgspec
from msgspec import Meta

from eegauthd.errors import UserError
from eegauthd.events import State
from eegauthd.paths import Paths


class _Section(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    pass


class Stream(_Section, frozen=True):
    """One headset."""

    name: Annotated[str, Meta(pattern=r"^[\w.-]{1,64}\Z")] = "default"
    source: str | None = None
    device: str | None = None
    model: str | None = None
    port: str | None = None  # serial port or Bluetooth address, for BrainFlow
    sites: tuple[str, ...] | None = None  # renames the channels in order; "-" leaves one out
    channels: tuple[str, ...] | None = None  # keeps these channels, by name


class Decision(_Section, frozen=True):
    false_accept_rate: Annotated[float, Meta(ge=1e-6, le=0.1)] = 0.01
    hop: Annotated[float, Meta(ge=0.05, le=1.0)] = 0.2


class Events(_Section, frozen=True):
    tcp: str | None = None  # a second endpoint, such as tcp://127.0.0.1:5599
    secret_key: str | None = None  # the daemon's CURVE certificate
    client_keys: str | None = None  # a folder of the clients' public certificates
    group: str | None = None  # may subscribe, and vouch for their own names
    labels: bool = False  # publish a model's auxiliary outputs


class Hook(_Section, frozen=True):
    on: State | Literal["lost", "change"]
    command: Annotated[tuple[str, ...], Meta(min_length=1)]
    grace: Annotated[float, Meta(ge=0, le=3600)] = 0.0
    timeout: Annotated[float, Meta(gt=0, le=3600)] = 10.0


class Guard(_Section, frozen=True):
    stream: str | None = None
    user: str | None = None
    vouch_on_unlock: bool = True
    lock: bool = True
    hooks: tuple[Hook, ...] = ()


class Config(_Section, frozen=True):
    streams: Annotated[tuple[Stream, ...], Meta(max_length=1024)] = ()
    compute: Literal["auto", "cpu", "cuda", "mps"] = "auto"
    lsl_scope: Literal["machine", "network"] = "machine"
    decision: Decision = Decision()
    events: Events = Events()
    guard: Guard = Guard()


def load_config(paths: Paths, file: Path | None = None) -> Config:
    """Read `file`, or else the default file if there is one."""
    if file is None and not paths.config_file.exists():
        return Config()
    file = file or paths.config_file
    try:
        return msgspec.convert(tomllib.loads(file.read_text(encoding="utf-8-sig")), Config)
    except (OSError, ValueError, msgspec.ValidationError) as error:
        raise UserError(f"{file}: {error}") from error
