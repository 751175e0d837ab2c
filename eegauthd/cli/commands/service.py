"""`eegauthd service`."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from eegauthd.cli.options import ConfigFile

app = typer.Typer()
service = typer.Typer(help="Run the daemon and the guard under systemd.", no_args_is_help=True)
app.add_typer(service, name="service")


@service.command()
def install(
    system: Annotated[bool, Option("--system", help="One daemon for the whole machine.")] = False,
    config: ConfigFile = None,
    folder: Annotated[Path | None, Option("--dir", help="Where to write. [default: systemd's]")] = None,
    force: Annotated[bool, Option("--force", help="Replace units that differ.")] = False,
) -> None:
    """Write units that run this installation. It starts nothing, and prints the commands that do."""
    from eegauthd.service import install as units
    from eegauthd.text import printable

    for file in units.install(system=system, config=config, folder=folder, force=force):
        print(printable(f"Wrote {file}"))
    print("Next:", *(units.SYSTEM_STEPS if system else units.USER_STEPS), sep="\n  ")
