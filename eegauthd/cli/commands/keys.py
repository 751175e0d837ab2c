"""`eegauthd keys`."""

from typing import Annotated

import typer

app = typer.Typer()


@app.command()
def keys(client: Annotated[str, typer.Argument(help="A name for the subscriber, such as laptop.")]) -> None:
    """Make CURVE keys for a subscriber on another machine, and for the daemon if it has none."""
    from eegauthd.paths import Paths
    from eegauthd.service.keys import CLIENT_KEYS, SECRET_KEY, make_keys
    from eegauthd.text import printable

    paths = Paths.from_environment()
    server_key, secret_key = make_keys(paths, client)
    lines = [
        f"In {paths.config_file}, with this machine's address; then restart the daemon:",
        "  [events]",
        '  tcp = "tcp://ADDRESS:5599"',
        f'  secret_key = "{SECRET_KEY}"',
        f'  client_keys = "{CLIENT_KEYS}"',
        f"Copy {server_key} and move {secret_key} to the subscriber. There:",
        f"  eegauthd events --connect tcp://ADDRESS:5599 --server-key {server_key.name} "
        f"--secret-key {secret_key.name}",
    ]
    print("\n".join(map(printable, lines)))
