"""`eegauthd enroll`."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from eegauthd.cli import options
from eegauthd.cli.threads import use_one_thread
from eegauthd.errors import UserError
from eegauthd.text import printable

app = typer.Typer()


@app.command()
def enroll(
    context: typer.Context,
    name: Annotated[str | None, Argument(help="Whose signal it is.")] = None,
    further_files: Annotated[list[Path] | None, Argument(hidden=True, metavar="FILE")] = None,
    files: Annotated[
        list[Path] | None, Option("--from", metavar="FILE...", help="Recordings, in place of the headset.")
    ] = None,
    guest: Annotated[
        bool,
        Option("--guest", help="Somebody else, with no name, to set margins by. Each file is one guest."),
    ] = False,
    seconds: Annotated[
        float | None,
        Option(help="Usable signal to take, 10 to 60 s. [default: 30 live; 60 of a guest or a file]"),
    ] = None,
    config_file: options.ConfigFile = None,
    stream: options.StreamName = None,
    source: options.SourceName = None,
    device: options.DeviceName = None,
    model: options.ModelName = None,
    port: options.Port = None,
    sites: options.Sites = None,
    channels: options.Channels = None,
    rate: options.Rate = None,
    unit: options.Unit = None,
) -> None:
    """Enrol a person or a guest, from the headset or from files. Do it again to add another day."""
    use_one_thread()
    from eegauthd.advice import ADVICE
    from eegauthd.cli import enrolment
    from eegauthd.cli.streams import choose_stream
    from eegauthd.config import load_config
    from eegauthd.control import (
        MAX_ENROLMENT_S,
        MIN_ENROLMENT_S,
        MIN_GUEST_S,
        MIN_OTHERS,
        USUAL_ENROLMENT_S,
        check_name,
    )
    from eegauthd.paths import Paths

    if guest and name is not None and files:  # a guest has no name, so that is a second file
        further_files, name = [Path(name), *(further_files or ())], None
    if guest != (name is None):
        raise UserError("a guest has no name" if guest else "give a name, or --guest")
    name, least = (None, MIN_GUEST_S) if name is None else (check_name(name), MIN_ENROLMENT_S)
    if further_files and not files:
        raise UserError(f"unexpected argument {further_files[0]}; files come after --from")
    if files and (source or port):
        raise UserError("--from takes the place of --source and --port")
    if seconds is not None and not least <= seconds <= MAX_ENROLMENT_S:
        raise UserError(f"--seconds must be from {least} to {MAX_ENROLMENT_S}")
    paths = Paths.from_environment()
    config = load_config(paths, config_file)
    given = options.of_headset(context)
    if files:
        files += further_files or []
        taken = enrolment.from_files(
            name, files, seconds or MAX_ENROLMENT_S, choose_stream(config, stream, **given), config, paths
        )
    else:
        if config_file and config.streams:  # it may name another headset than the running daemon's
            given["source"] = choose_stream(config, stream, **given).source
        taken = enrolment.live(
            name, seconds or (MAX_ENROLMENT_S if guest else USUAL_ENROLMENT_S), stream, given, config, paths
        )
    who = name or ("guests" if files and len(files) > 1 else "a guest")
    print(printable(f"Enrolled {who} from {taken.seconds:.0f} s of signal."))
    if not taken.calibrated:
        print(f"{ADVICE['uncalibrated']} It takes {MIN_OTHERS} other people; guests so far: {taken.guests}.")
