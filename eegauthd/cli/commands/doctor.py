"""`eegauthd doctor`."""

import json
from typing import Annotated

import typer

from eegauthd.cli import options
from eegauthd.errors import UserError
from eegauthd.text import printable

app = typer.Typer()


@app.command()
def doctor(
    context: typer.Context,
    seconds: Annotated[float, typer.Option(help="How long to listen, from 5 to 120.")] = 16.0,
    config_file: options.ConfigFile = None,
    stream: options.StreamName = None,
    source: options.SourceName = None,
    device: options.DeviceName = None,
    port: options.Port = None,
    sites: options.Sites = None,
    channels: options.Channels = None,
    rate: options.Rate = None,
    unit: options.Unit = None,
    as_json: options.AsJson = False,
) -> None:
    """Check the libraries, the link and each electrode. Exits 1 if there is a fault."""
    from eegauthd.cli.streams import choose_stream
    from eegauthd.config import load_config
    from eegauthd.paths import Paths
    from eegauthd.sources.doctor import examine

    if not 5 <= seconds <= 120:
        raise UserError("--seconds must be from 5 to 120")
    paths = Paths.from_environment()
    config = load_config(paths, config_file)
    chosen = choose_stream(config, stream, **options.of_headset(context))
    findings = []
    for finding in examine(chosen, config, paths, seconds):
        findings.append({"ok": not finding.advice, **vars(finding)})
        if not as_json:
            mark = "FAULT" if finding.advice else "ok"
            print(printable(f"{mark:6}{finding.check:13} {finding.result}"), flush=True)
            if finding.advice:
                print(printable(f"{'':20}-> {finding.advice}"))
    healthy = all(finding["ok"] for finding in findings)
    if as_json:
        print(json.dumps({"ok": healthy, "findings": findings}))
    raise typer.Exit(0 if healthy else 1)
