"""Where `enroll` gets its signal: from files, the running daemon, or a daemon of its own."""

import dataclasses
import tempfile
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from eegauthd import control
from eegauthd.cli.progress import await_samples, follow_enrolment
from eegauthd.cli.streams import choose_stream, with_options
from eegauthd.client import Client
from eegauthd.config import Config, Events, Stream
from eegauthd.errors import NoDaemonError, UserError
from eegauthd.paths import Paths

Options = dict[str, str | None]


class EnrolmentResult(NamedTuple):
    seconds: float
    calibrated: bool  # whether EEG alone can admit somebody on this headset now
    guests: int


def from_files(
    name: str | None, files: list[Path], seconds: float, stream: Stream, config: Config, paths: Paths
) -> EnrolmentResult:
    """Add one wearing for each file, or none if a file is refused. Without a `name`, each is a guest."""
    from eegauthd.identity.gallery import Gallery
    from eegauthd.service.recorded import open_session
    from eegauthd.store.enrolments import save_enrolment
    from eegauthd.store.templates import TemplateStore

    (templates, _), made = TemplateStore(paths).load(), []
    for number, file in enumerate({file.resolve(): file for file in files}.values()):
        session, blocks = open_session(file, stream, config, paths, templates)
        try:
            enrolment = session.enrolment(
                blocks, seconds, control.MIN_ENROLMENT_S if name else control.MIN_GUEST_S
            )
            session.gallery.check_new(enrolment, guest=name is None)
        except UserError as error:
            raise UserError(f"{file}: {error}") from error
        made.append((session, enrolment))
        templates = [
            *templates,
            session.gallery.template(name or f"new guest {number}", enrolment, guest=not name),
        ]
    for session, enrolment in made:
        save_enrolment(paths, session.model, session.gallery, name, enrolment)
    gallery = Gallery(session.model, templates)
    return EnrolmentResult(
        sum(enrolment.seconds for _, enrolment in made), gallery.calibrated, len(gallery.guests)
    )


def live(
    name: str | None, seconds: float, stream: str | None, given: Options, config: Config, paths: Paths
) -> EnrolmentResult:
    """A daemon always does the work, so enrolment sees the signal just as later decisions will."""
    served = _served_streams(paths)
    if given["source"]:
        served = [each for each in served if each.source == given["source"] and stream in (None, each.name)]
    if not served:
        return _with_own_daemon(name, seconds, choose_stream(config, stream, **given), config, paths)
    running = choose_stream(Config(streams=tuple(served)), stream)
    if (wanted := with_options(running, **given)) == running:
        return _through(Client(paths), name, seconds, running.name)
    if str(running.source).lower().startswith("brainflow:"):
        raise UserError(f"the daemon holds {running.source} with other settings; leave them out, or stop it")
    return _with_own_daemon(name, seconds, wanted, config, paths)


def _served_streams(paths: Paths) -> list[Stream]:
    try:
        reply = Client(paths).request(control.Status())
    except NoDaemonError:  # one that is there but refuses may hold the device
        return []
    return [status.settings for status in reply.streams if status.settings]


def _with_own_daemon(
    name: str | None, seconds: float, stream: Stream, config: Config, paths: Paths
) -> EnrolmentResult:
    from eegauthd.service.daemon import Daemon
    from eegauthd.sources.discovery import with_source

    config = replace(config, streams=(with_source(stream, config, paths),), events=Events())
    with tempfile.TemporaryDirectory(prefix="eegauthd-") as runtime:
        private = dataclasses.replace(paths, runtime=Path(runtime))
        with Daemon(config, private, on_failure=lambda _: None, remember=False):  # a refusal gives the cause
            return _through(Client(private), name, seconds, stream.name)


def _through(client: Client, name: str | None, seconds: float, stream: str) -> EnrolmentResult:
    await_samples(client, stream)
    client.request(control.Enroll(name, seconds, stream) if name else control.Guest(seconds, stream))
    taken = follow_enrolment(client, name or "", stream).seconds
    status = control.stream_status(client.request(control.Status()), stream)
    return EnrolmentResult(taken, status.calibrated, status.guests)
