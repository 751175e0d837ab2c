"""`eegauthd status`."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import typer

from eegauthd.cli import options
from eegauthd.text import printable

if TYPE_CHECKING:
    from eegauthd.control import StreamStatus

app = typer.Typer()


@app.command()
def status(stream: options.StreamName = None, as_json: options.AsJson = False) -> None:
    """Show who wears each headset, whether the desk is guarded, and what to do next."""
    import msgspec
    from msgspec.structs import asdict, replace

    from eegauthd.client import Client
    from eegauthd.client.guards import describe, running_guards
    from eegauthd.client.leases import current
    from eegauthd.control import Status, stream_status
    from eegauthd.paths import Paths

    paths = Paths.from_environment()
    reply = Client(paths).request(Status())
    streams = reply.streams if stream is None else [stream_status(reply, stream)]
    reply = replace(reply, streams=[replace(each, event=current(each.event)) for each in streams])
    guards = running_guards(paths, stream)
    if as_json:
        print(msgspec.json.encode(asdict(reply) | {"guards": guards}).decode())
        return
    print(f"eegauthd runs as process {reply.pid}" + (f", on {reply.compute}" if reply.compute else ""))
    for each in reply.streams:
        print(*map(printable, _lines(each)), sep="\n")
    print(*map(printable, describe(guards)), sep="\n")


def _lines(status: "StreamStatus") -> Iterator[str]:
    from eegauthd.advice import advise, cautions
    from eegauthd.control import summary

    event = status.event
    yield summary(event)
    yield f"  {advise(event, status)}"
    yield f"  source   {status.source}" + ("" if event.live else " (not live)")
    if status.model:
        measured = f", measured {status.measured_rate:.1f} Hz" if status.measured_rate else ""
        yield f"  headset  {status.device} at {status.rate:g} Hz{measured}, {status.loss:.1%} lost"
        yield f"  model    {status.model}, {status.enrolled} enrolled, {status.guests} guests"
    if event.quality:
        yield f"  quality  {', '.join(f'{site} {grade}' for site, grade in event.quality.items())}"
    if event.user:
        yield f"  trust    {event.trust:.2f}"
    if status.latency_ms is not None:
        yield f"  worker   {status.latency_ms:.1f} ms a decision, {status.dropped_windows} windows dropped"
    if (enrolment := status.enrolment) and enrolment.state == "collecting":
        yield f"  enrols   {enrolment.who}, {enrolment.seconds:.0f} of {enrolment.needed:.0f} s"
    for note in cautions(status):
        yield f"  note     {note}"
