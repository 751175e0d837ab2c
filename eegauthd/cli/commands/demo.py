"""`eegauthd demo`."""

import sys
from typing import Annotated

import typer
from typer import Option

from eegauthd.cli.terminal import interrupt_on_signals
from eegauthd.cli.threads import use_one_thread

app = typer.Typer()


@app.command()
def demo(
    headless: Annotated[bool, Option("--headless", help="Print the steps, with no dashboard.")] = False,
) -> None:
    """Watch simulated wearers go through the real daemon. It needs no headset and keeps nothing."""
    use_one_thread()
    from eegauthd.cli.demonstration import demonstrate

    interrupt_on_signals()
    demonstrate(dashboard=sys.stdout.isatty() and not headless)
