"""`eegauthd dashboard`."""

import typer

from eegauthd.cli.options import StreamName
from eegauthd.cli.terminal import stop_on_signals
from eegauthd.paths import Paths

app = typer.Typer()


@app.command()
def dashboard(stream: StreamName = None) -> None:
    """Watch a running daemon until Ctrl-C. Without a terminal, print the screen once."""
    from contextlib import closing

    from rich.console import Console

    from eegauthd.client import Client
    from eegauthd.control import Status, choose_name
    from eegauthd.dashboard.live import Dashboard, show

    paths, console = Paths.from_environment(), Console()
    names = [status.event.stream for status in Client(paths).request(Status()).streams]
    stream = stream and choose_name(names, stream)
    if not console.is_interactive:
        with closing(Dashboard(paths, stream)) as view:
            console.print(view.frame(console))
        return
    show(paths, stop_on_signals(), stream=stream)
