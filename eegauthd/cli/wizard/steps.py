"""From a plugged-in headset to a saved config. Nothing is saved before the last step."""

import shlex
import signal
import subprocess
import textwrap
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from eegauthd import control
from eegauthd.cli.options import MAX_GUESTS
from eegauthd.cli.progress import await_samples, follow_enrolment
from eegauthd.cli.streams import choose_stream, with_options
from eegauthd.cli.terminal import notify
from eegauthd.cli.vouching import vouch
from eegauthd.cli.wizard import electrodes
from eegauthd.cli.wizard.abilities import abilities
from eegauthd.cli.wizard.config_file import save_stream
from eegauthd.cli.wizard.electrodes import CONNECT_S
from eegauthd.cli.wizard.private_daemon import PrivateDaemon, private_daemon
from eegauthd.cli.wizard.questions import Questions
from eegauthd.cli.wizard.wiring import ask_wiring, with_every_pin
from eegauthd.client import Client
from eegauthd.config import Config, Stream, load_config
from eegauthd.errors import UserError
from eegauthd.guard.accounts import own_name
from eegauthd.paths import Paths
from eegauthd.service import install
from eegauthd.sources.discovery import with_source
from eegauthd.sources.profiles import find_profile, load_profiles
from eegauthd.text import printable


@dataclass(frozen=True, kw_only=True)
class Answers:
    """What the options have said already; None is still to be asked."""

    headset: dict[str, str | None]  # settings of `Stream`
    stream: str | None
    seconds: float | None
    vouch: bool | None
    enroll: bool | None
    guests: int | None
    services: bool | None


class Wizard:
    def __init__(self, paths: Paths, file: Path | None, answers: Answers, questions: Questions) -> None:
        self._paths, self._file, self._answers, self._questions = paths, file, answers, questions
        self._config = load_config(paths, file) if file is None or file.exists() else Config()
        self._user = self._config.guard.user or own_name()
        self.saved = False
        self.failed = False  # whether a step that was asked for did not work

    def run(self) -> None:
        _check_no_daemon(self._paths)
        stream, file = self._find_headset(), self._file or self._paths.config_file
        with private_daemon(self._config, self._paths) as daemon:
            stream = self._wire(daemon, stream)
            with daemon.serving(stream):
                vouched, recorded = self._offer(daemon.paths, stream.name)
                (status,) = Client(daemon.paths).request(control.Status()).streams
            question = "Install and start the services, which guard this desk at each login?"
            services = self._choice(self._answers.services, question, False)
            interrupt = signal.signal(signal.SIGINT, signal.SIG_IGN)  # all is saved, or nothing
            if recorded:
                daemon.keep()
            save_stream(file, stream)
            self.saved = True
            signal.signal(signal.SIGINT, interrupt)
        print(printable(f"Saved {file}."), flush=True)
        started = services and self._attempt(self._start_services)
        if started and vouched:
            self._attempt(partial(vouch, self._paths, control.Vouch(self._user, stream.name), CONNECT_S))
        self._conclude(status, started)

    def _find_headset(self) -> Stream:
        stream = choose_stream(self._config, self._answers.stream)
        if self._answers.headset["source"] not in (None, stream.source):
            stream = Stream(name=stream.name)  # the rest described another headset
        stream = with_options(stream, **self._answers.headset)
        try:
            stream = with_source(stream, self._config, self._paths)
        except UserError as error:
            raise UserError(str(error).replace("`eegauthd --source", "`eegauthd setup --source")) from None
        print(printable(f"The headset is {stream.source}. Put it on."), flush=True)
        return stream

    def _wire(self, daemon: PrivateDaemon, stream: Stream) -> Stream:
        """Show the electrodes, and ask about the pins unless an option gives them or they are fixed."""
        client = Client(daemon.paths)
        given = self._answers.headset["sites"] or self._answers.headset["channels"]
        with daemon.serving(stream if given else with_every_pin(stream)):
            grades = electrodes.watch(client, self._answers.seconds, numbered=not given)
            (status,) = client.request(control.Status()).streams
        pins = (
            f"{site} {grade}" if given else f"{pin} {site} {grade}"
            for pin, (site, grade) in enumerate(grades.items(), 1)
        )
        print(textwrap.fill(printable(", ".join(pins)), 78))
        profile = find_profile(load_profiles(self._paths), status.device or "")
        return stream if given or (profile and profile.fixed) else ask_wiring(stream, grades, self._questions)

    def _offer(self, paths: Paths, stream: str) -> tuple[bool, bool]:
        """Whether the user was vouched for, and whether anybody was recorded."""
        answers, user, client = self._answers, self._user, Client(paths)
        name = printable(user)
        await_samples(client, stream)
        vouched = self._choice(answers.vouch, f"Vouch that the wearer is {name}?", True) and self._attempt(
            partial(vouch, paths, control.Vouch(user, stream), CONNECT_S)
        )
        if vouched:
            print(printable(control.summary(client.request(control.Status()).streams[0].event)))
        recorded = self._choice(
            answers.enroll, f"Enrol {name}, for recognition by EEG ({control.USUAL_ENROLMENT_S} s)?", False
        )
        recorded = recorded and self._attempt(
            partial(_record, client, control.Enroll(user, control.USUAL_ENROLMENT_S, stream), user)
        )
        if (guests := answers.guests) is None:
            print(
                f"Most headsets need {control.MIN_OTHERS} guests, a minute each, to recognise anybody by EEG."
            )
            guests = self._questions.ask("Guests to add now", "0", _parse_guests)
        if guests:
            with suppress(UserError):  # nobody is trusted any more
                client.request(control.End(stream))
        for number in range(1, guests + 1):
            self._questions.pause(f"Put the headset on guest {number} of {guests}")
            recorded |= self._attempt(partial(_record, client, control.Guest(stream=stream), ""))
        if guests:
            self._questions.pause("Put the headset back on yourself")
        return vouched, recorded

    def _start_services(self) -> None:
        for file in install.install(system=False, config=self._file, folder=None, force=False):
            print(printable(f"Wrote {file}."), flush=True)
        for step in install.USER_STEPS:
            if (result := subprocess.run(shlex.split(step), capture_output=True, text=True)).returncode:
                raise UserError(f"`{step}` failed: {result.stderr.strip()}")

    def _conclude(self, status: control.StreamStatus, started: bool) -> None:
        print("\nThis set-up:")
        for line in abilities(status):
            print(textwrap.fill(line, 78, initial_indent="- ", subsequent_indent="  "))
        if started:
            print("The services are running. `eegauthd status` shows whether the desk is guarded.")
        else:
            option = f" --config {shlex.quote(str(self._file))}" if self._file else ""
            print(printable(f"Next: `eegauthd{option}`, then `eegauthd vouch` and `eegauthd guard{option}`."))

    def _choice(self, answer: bool | None, question: str, proposed: bool) -> bool:
        return self._questions.confirm(question, proposed=proposed) if answer is None else answer

    def _attempt(self, step: Callable[[], None]) -> bool:
        """One step's failure does not undo the others."""
        try:
            step()
        except (UserError, OSError) as error:
            notify(f"That did not work: {error}")
            self.failed = True
            return False
        return True


def _check_no_daemon(paths: Paths) -> None:
    try:
        pid = Client(paths).request(control.Status()).pid
    except UserError:
        return
    raise UserError(
        f"a daemon (process {pid}) is using the headset; stop the guard and then the daemon first, "
        "as with `systemctl --user stop eegauthd-guard eegauthd`"
    )


def _record(client: Client, request: control.Enroll | control.Guest, name: str) -> None:
    client.request(request)
    seconds = follow_enrolment(client, name, request.stream).seconds
    print(printable(f"Recorded {name or 'a guest'} for {seconds:.0f} s."))


def _parse_guests(answer: str) -> int:
    if answer not in map(str, range(MAX_GUESTS + 1)):
        raise UserError(f"give a number from 0 to {MAX_GUESTS}")
    return int(answer)
