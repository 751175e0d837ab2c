"""`eegauthd check`."""

import os
from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from eegauthd.cli.options import AsJson, StreamName

app = typer.Typer()


@app.command()
def check(
    user: Annotated[str | None, Option(help="Who must be the wearer. [default: PAM_USER, or you]")] = None,
    allow_vouch: Annotated[
        bool, Option("--allow-vouch", help="Also accept a wearer who was only vouched for.")
    ] = False,
    stream: StreamName = None,
    home: Annotated[Path | None, Option(help="The daemon's EEGAUTHD_HOME.")] = None,
    daemon_user: Annotated[
        str | None, Option(help="Whose daemon to trust. [default: root's, and PAM_USER's or yours]")
    ] = None,
    timeout: Annotated[float, Option(min=0.001, max=60, help="Seconds to wait for the daemon.")] = 0.1,
    as_json: AsJson = False,
) -> None:
    """Exit with 0 only if a live headset recognises you by EEG right now."""
    import msgspec

    from eegauthd.client import Client
    from eegauthd.guard import accounts
    from eegauthd.guard.check import current_lease
    from eegauthd.paths import Paths

    pam_user = os.environ.get("PAM_USER")
    if user is None:
        user = accounts.own_name() if pam_user is None else pam_user
    paths = Paths.under(home) if home else accounts.daemon_paths(pam_user)
    client = Client(paths, daemon_uids=accounts.trusted_uids(daemon_user, pam_user))
    event = current_lease(client, user, stream=stream, allow_vouch=allow_vouch, timeout=timeout)
    if as_json:
        print(msgspec.json.encode(event).decode())
