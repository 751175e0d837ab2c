"""`eegauthd devices`."""

import json
from collections.abc import Sequence
from typing import Any

import typer

from eegauthd.cli import options
from eegauthd.text import aligned, printable

app = typer.Typer()


@app.command()
def devices(config_file: options.ConfigFile = None, as_json: options.AsJson = False) -> None:
    """List the LSL streams and serial ports that are there, and the headset profiles."""
    from eegauthd.config import load_config
    from eegauthd.paths import Paths
    from eegauthd.sources.discovery import take_inventory

    paths = Paths.from_environment()
    config = load_config(paths, config_file)
    report = take_inventory(config, paths).report()
    if as_json:
        print(json.dumps(report))
        return
    _table(
        f"LSL streams on {'this machine' if config.lsl_scope == 'machine' else 'the network'}",
        [(s["name"], s["type"], _shape(s["channels"], s["rate"]), s["use"]) for s in report["streams"]],
        report["lsl_problem"],
    )
    _table(
        "USB serial ports", [(p["path"], p["description"], " or ".join(p["use"])) for p in report["ports"]]
    )
    _table(
        f"Profiles, for --device; * also for --source brainflow:NAME. Add your own in {paths.profiles}",
        [
            (p["name"] + "*" * p["brainflow"], _shape(len(p["sites"]), p["rate"]), p["title"])
            for p in report["profiles"]
        ],
    )


def _shape(channels: int, rate: float | None) -> str:
    return ", ".join(filter(None, [f"{channels} ch" if channels else "", f"{rate:g} Hz" if rate else ""]))


def _table(title: str, rows: Sequence[Sequence[Any]], problem: str | None = None) -> None:
    print(printable(title))
    for line in aligned([[cell or "" for cell in row] for row in rows] or [[problem or "none"]]):
        print(f"  {line}")
    print()
