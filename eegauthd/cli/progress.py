"""Follows an enrolment that a daemon is carrying out."""

import time
from contextlib import suppress

from rich.console import Console, Group
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.text import Text

from eegauthd import control
from eegauthd.advice import ADVICE, SIGNAL_FAULTS
from eegauthd.cli.terminal import interrupt_on_signals
from eegauthd.client import Client
from eegauthd.errors import UserError
from eegauthd.events import Reason
from eegauthd.text import printable

_POLL_S = 0.2
_SIGNAL_WAIT_S = 15.0


def await_samples(client: Client, stream: str) -> None:
    """Give a source that is still connecting some time. The daemon says why, if that was not enough."""
    deadline = time.monotonic() + _SIGNAL_WAIT_S
    while time.monotonic() < deadline:
        if control.stream_status(client.request(control.Status()), stream).latency_ms is not None:
            return
        time.sleep(_POLL_S)


def follow_enrolment(client: Client, name: str, stream: str | None) -> control.EnrolmentStatus:
    """Show its progress until it is saved; a guest's `name` is empty. Ending this process cancels it."""
    interrupt_on_signals()
    console = Console(stderr=True)
    try:
        with Live(console=console, auto_refresh=False, transient=True) as live:
            while True:
                enrolment, reason = _enrolment(client, name, stream)
                if enrolment.state != "collecting":
                    break
                live.update(_picture(enrolment, reason), refresh=True)
                time.sleep(_POLL_S)
    except KeyboardInterrupt:
        with suppress(UserError):
            client.request(control.Cancel(stream))
        raise
    if enrolment.state == "failed":
        raise UserError(f"{name or 'the guest'} was not enrolled: {enrolment.error}")
    return enrolment


def _enrolment(client: Client, name: str, stream: str | None) -> tuple[control.EnrolmentStatus, Reason]:
    status = control.stream_status(client.request(control.Status()), stream)
    if status.enrolment is None or status.enrolment.name != name:
        raise UserError("the daemon was restarted or reloaded meanwhile; try again")
    return status.enrolment, status.event.reason


def _picture(enrolment: control.EnrolmentStatus, reason: Reason) -> Group:
    title = f"Enrolling {enrolment.who}: {enrolment.seconds:.0f} of {enrolment.needed:.0f} s."
    advice = str(ADVICE[reason]) if reason in SIGNAL_FAULTS else "Sit still."
    grades = [
        Text(printable(f"{site} {grade}"), style="green" if grade == "good" else "bold red")
        for site, grade in enrolment.quality.items()
    ]
    bar = ProgressBar(enrolment.needed, enrolment.seconds, width=60)
    return Group(Text(printable(title)), bar, Text(), Text("  ").join(grades), Text(advice))
