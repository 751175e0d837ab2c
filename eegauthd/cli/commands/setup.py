"""`eegauthd setup`."""

from typing import Annotated

import typer
from typer import Option

from eegauthd.cli import options
from eegauthd.cli.terminal import interrupt_on_signals, notify
from eegauthd.cli.threads import use_one_thread

app = typer.Typer()


@app.command()
def setup(
    config_file: options.ConfigFile = None,
    stream: options.StreamName = None,
    source: options.SourceName = None,
    device: options.DeviceName = None,
    model: options.ModelName = None,
    port: options.Port = None,
    sites: options.Sites = None,
    channels: options.Channels = None,
    seconds: Annotated[
        float | None, Option(min=3, max=600, help="Show the electrodes for this long. [default: until Enter]")
    ] = None,
    vouch: Annotated[bool | None, Option("--vouch/--no-vouch", help="Vouch for the wearer as you.")] = None,
    enroll: Annotated[bool | None, Option("--enroll/--no-enroll", help="Enrol the wearer as you.")] = None,
    guests: Annotated[
        int | None, Option(min=0, max=options.MAX_GUESTS, help="How many guests to record.")
    ] = None,
    services: Annotated[
        bool | None, Option("--services/--no-services", help="Install and start the daemon and the guard.")
    ] = None,
    yes: Annotated[
        bool, Option("--yes", "-y", help="Take the proposed answer to each other question.")
    ] = False,
) -> None:
    """Go from a plugged-in headset to a saved config. Ctrl-C leaves everything as it was."""
    use_one_thread()
    from eegauthd.cli.wizard.questions import Questions, check_terminal
    from eegauthd.cli.wizard.steps import Answers, Wizard
    from eegauthd.paths import Paths
    from eegauthd.sources.diagnosis import JUDGED_S

    if guests:
        check_terminal("guests need one, to say when each has the headset on")
    if not yes and (None in (seconds, vouch, enroll, guests, services) or not (sites or channels)):
        check_terminal("--yes takes the proposed answers")
    headset = dict(source=source, device=device, model=model, port=port, sites=sites, channels=channels)  # noqa: C408
    answers = Answers(
        headset=headset,
        stream=stream,
        seconds=seconds or (JUDGED_S if yes else None),
        vouch=vouch,
        enroll=enroll,
        guests=guests,
        services=services,
    )
    steps = Wizard(Paths.from_environment(), config_file, answers, Questions(assume=yes))
    interrupt_on_signals()
    try:
        steps.run()
    except KeyboardInterrupt:
        notify("Stopped, after saving the config." if steps.saved else "Stopped. Nothing was changed.")
        raise typer.Exit(130) from None
    raise typer.Exit(int(steps.failed))
