"""A vouch from the command line, for a headset that may not be ready yet."""

import sys
import time

from eegauthd.advice import ADVICE, REMOVAL_UNSEEN, advise
from eegauthd.cli.terminal import notify
from eegauthd.client import Client
from eegauthd.client.guards import running_guards
from eegauthd.control import Status, Vouch, stream_status
from eegauthd.errors import UserError
from eegauthd.paths import Paths
from eegauthd.text import printable

_SETTLING_S = 10.0
_POLL_S = 0.25
# A Bluetooth headset goes through these while it reconnects after a sleep.
_CONNECTING = ("starting", "not_found", "device_error", "disconnected", "no_samples", "suspended")


def vouch(paths: Paths, request: Vouch, wait: float) -> None:
    """Wait up to `wait` seconds for the headset to connect, and then a few for its signal to be checked."""
    client, told = Client(paths), "starting"
    connect_by = time.monotonic() + wait
    settle_by = time.monotonic() + min(wait, _SETTLING_S)
    while True:
        event = stream_status(client.request(Status()), request.stream).event
        faulty = event.state in ("no_signal", "poor_signal")
        try:
            status = stream_status(client.request(request), request.stream)
            break
        except UserError as error:
            if event.reason in _CONNECTING and time.monotonic() < connect_by:
                settle_by = time.monotonic() + min(wait, _SETTLING_S)
            elif time.monotonic() >= settle_by or event.state == "authenticated":
                raise UserError(f"{error}. {ADVICE[event.reason].action}" if faulty else str(error)) from None
        if faulty and event.reason != told and sys.stderr.isatty():
            told = event.reason
            notify(f"Waiting. {advise(event)}")
        time.sleep(_POLL_S)
    print(printable(f"Vouched for {request.name}."), flush=True)
    if not status.sees_removal:
        notify(str(REMOVAL_UNSEEN))
    guarded = {guard.user for guard in running_guards(paths, status.event.stream)}
    if guarded and request.name not in guarded:
        notify(f"The guard is for {', '.join(sorted(guarded))}, so this vouch does not arm it.")
