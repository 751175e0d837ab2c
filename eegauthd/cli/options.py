"""Options that several commands share."""

from pathlib import Path
from typing import Annotated, Any

from typer import Context, Option

MAX_GUESTS = 20  # that `setup` records in one go

ConfigFile = Annotated[
    Path | None, Option("--config", help="A TOML config file, in place of the default one.")
]
SourceName = Annotated[
    str | None, Option("--source", help="lsl:NAME, brainflow:PROFILE, file:PATH or sim:NAME.")
]
DeviceName = Annotated[
    str | None, Option("--device", help="A headset profile; `eegauthd devices` lists them.")
]
ModelName = Annotated[str | None, Option("--model", help="A shipped model, such as any, or a bundle's path.")]
StreamName = Annotated[str | None, Option("--stream", help="Which headset, if there are several.")]
Port = Annotated[str | None, Option("--port", help="The board's serial port or Bluetooth address.")]
Sites = Annotated[
    str | None, Option("--sites", help="Names for the channels in order, such as Fp1,Fp2,-,Cz.")
]
Channels = Annotated[str | None, Option("--channels", help="The channels to use, such as TP9,TP10.")]
Rate = Annotated[float | None, Option("--rate", help="A file's rate in Hz, if it gives none or a wrong one.")]
Unit = Annotated[
    str | None, Option("--unit", help="The unit of a file's numbers: V, mV, uV, nV, or microvolts a count.")
]
AsJson = Annotated[bool, Option("--json", help="Print JSON.")]


def of_headset(context: Context) -> dict[str, Any]:
    """A command's options that take the place of a stream's settings, by the settings' names."""
    settings = ("source", "device", "model", "port", "sites", "channels", "rate", "unit")
    return {name: context.params.get(name) for name in settings}


def comma_list(text: str | None) -> tuple[str, ...] | None:
    return None if text is None else tuple(part.strip() for part in text.split(","))
