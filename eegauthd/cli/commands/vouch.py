"""`eegauthd vouch`"""

from typing import Annotated

import typer
from typer import Argument, Option

from eegauthd.cli import options
from eegauthd.errors import printable

app = typer.Typer()


@app.command()
def vouch(
    name: Annotated[str, Argument(help="Who has just proved, some other way, to be the wearer.")],
    learn: Annotated[bool, Option("--learn", help="Add this wearing to their templates.")] = False,
    stream: options.StreamName = None,
) -> None:
    """Bind a name to whoever wears the headset now."""
    from eegauthd.client import Client
    from eegauthd.control import Vouch
    from eegauthd.identity.store import check_name

    name, client = check_name(name), Client()
    client.request(Vouch(name, stream, learn))
    print(printable(f"Vouched for {name}."), flush=True)
    if learn:
        from eegauthd.cli.progress import follow_enrolment

        seconds = follow_enrolment(client, name, stream).seconds
        print(printable(f"Added {seconds:.0f} s of this wearing to {name}'s templates."))
