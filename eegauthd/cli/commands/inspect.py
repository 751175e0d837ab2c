"""`eegauthd inspect`."""

import json
from pathlib import Path
from typing import Annotated

import typer

from eegauthd.cli.options import AsJson, Rate, Unit
from eegauthd.text import printable

app = typer.Typer()


@app.command()
def inspect(
    file: Annotated[Path, typer.Argument(help="A recording in any format that eegauthd reads.")],
    rate: Rate = None,
    unit: Unit = None,
    as_json: AsJson = False,
) -> None:
    """Show a recording's EEG channels, rate and length."""
    from eegauthd.recordings.reader import open_recording
    from eegauthd.recordings.summary import summarise

    summary = summarise(open_recording(file, rate, unit))
    print(json.dumps(summary.as_json()) if as_json else "\n".join(map(printable, summary.lines())))
