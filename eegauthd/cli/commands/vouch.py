"""`eegauthd vouch`."""

from typing import Annotated

import typer
from typer import Argument, Option

from eegauthd.cli import options
from eegauthd.errors import UserError
from eegauthd.text import printable

app = typer.Typer()


@app.command()
def vouch(
    name: Annotated[
        str | None,
        Argument(help="Who has just proved, some other way, to be the wearer. [default: your login name]"),
    ] = None,
    learn: Annotated[bool, Option("--learn", help="Add this wearing to their templates.")] = False,
    end: Annotated[bool, Option("--end", help="Give trust up instead. An armed guard then locks.")] = False,
    wait: Annotated[float, Option(min=0, max=600, help="Seconds to wait for the headset to connect.")] = 30,
    stream: options.StreamName = None,
) -> None:
    """Bind a name to whoever wears the headset now."""
    from eegauthd.cli import vouching
    from eegauthd.client import Client
    from eegauthd.control import End, Vouch, check_name
    from eegauthd.guard.accounts import own_name
    from eegauthd.paths import Paths

    paths = Paths.from_environment()
    if end:
        if name is not None or learn:
            raise UserError("--end ends the trust of whoever is the wearer; it takes no name and no --learn")
        Client(paths).request(End(stream))
        print("The wearer is no longer trusted.")
        return
    name = check_name(own_name() if name is None else name)
    vouching.vouch(paths, Vouch(name, stream, learn), wait)
    if learn:
        from eegauthd.cli.progress import follow_enrolment

        seconds = follow_enrolment(Client(paths), name, stream).seconds
        print(printable(f"Added {seconds:.0f} s of this wearing to {name}'s templates."))
