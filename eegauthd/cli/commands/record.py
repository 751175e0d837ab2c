"""`eegauthd record`."""

import math
import sys
from datetime import date
from functools import partial
from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from eegauthd.cli import options
from eegauthd.cli.terminal import stop_on_signals
from eegauthd.errors import UserError
from eegauthd.text import printable

app = typer.Typer()


@app.command()
def record(
    context: typer.Context,
    file: Annotated[Path, typer.Argument(help="A new .bdf or .edf file.")],
    seconds: Annotated[float | None, Option(help="How long; by default until Ctrl-C.")] = None,
    person: Annotated[str | None, Option(help="Who is recorded. It adds the file to the manifest.")] = None,
    session: Annotated[str | None, Option(help="Which visit; by default today's date.")] = None,
    task: Annotated[str, Option(help="What the person does meanwhile.")] = "",
    manifest: Annotated[Path | None, Option(help="By default recordings.csv beside the file.")] = None,
    config_file: options.ConfigFile = None,
    stream: options.StreamName = None,
    source: options.SourceName = None,
    device: options.DeviceName = None,
    port: options.Port = None,
    sites: options.Sites = None,
    channels: options.Channels = None,
    rate: options.Rate = None,
    unit: options.Unit = None,
) -> None:
    """Save a headset's signal, and list it in a manifest for `train`."""
    from eegauthd.cli.streams import choose_stream
    from eegauthd.config import load_config
    from eegauthd.paths import Paths
    from eegauthd.recordings.manifest import append_row
    from eegauthd.sources import recorder
    from eegauthd.sources.base import open_patiently
    from eegauthd.sources.discovery import with_source
    from eegauthd.sources.factory import make_source

    if seconds is not None and not 0 < seconds < math.inf:
        raise UserError("--seconds must be a number above 0")
    if (manifest or session or task or person is not None) and not (person and person.strip()):
        raise UserError("a row in the manifest needs --person")
    if file.exists():
        raise UserError(f"{file} already exists")
    paths = Paths.from_environment()
    config = load_config(paths, config_file)
    chosen = choose_stream(config, stream, **options.of_headset(context))
    manifest = manifest or file.parent / "recordings.csv"
    if person:
        recorder.check_manifest(manifest, file)
    add_row = partial(append_row, manifest, file, session=session or date.today().isoformat(), task=task)
    unlisted, saved = person, 0.0
    with make_source(with_source(chosen, config, paths), config, paths) as headset:
        montage = open_patiently(headset)
        for saved in recorder.record(headset, montage, file, seconds, stop_on_signals().is_set):
            # Early, so that a kill leaves the file listed, but not before its rate can be trusted.
            if unlisted and saved >= 1 and headset.rate_confirmed:
                add_row(person=unlisted, device=montage.device)
                unlisted = None
            _show_progress(f"Recording: {saved:.0f} s. Ctrl-C stops.")
    _show_progress("")
    if not saved:
        raise UserError("no samples came, so nothing was saved")
    if unlisted:
        add_row(person=unlisted, device=montage.device)
    listed = f", and listed it in {manifest}" if person else ""
    print(printable(f"Saved {saved:.1f} s of {montage} to {file}{listed}."))


def _show_progress(text: str) -> None:
    if sys.stderr.isatty():
        print(f"\x1b[K{text}", end="\r", file=sys.stderr, flush=True)
