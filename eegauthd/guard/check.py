"""Asks the daemon, once, whether a person is the wearer now."""

from eegauthd.advice import ADVICE, advise
from eegauthd.client import Client, admits
from eegauthd.client.leases import current
from eegauthd.control import Status, StreamStatus
from eegauthd.errors import UserError
from eegauthd.events import Event


def current_lease(
    client: Client, user: str, *, stream: str | None, allow_vouch: bool, timeout: float
) -> Event:
    """The user's lease on `stream`, or on any. UserError says why there is none."""
    objections = []
    for status in client.request(Status(), timeout).streams:
        event = current(status.event)
        if stream not in (None, event.stream):
            continue
        if (objection := _objection(event, status, user, allow_vouch)) is None:
            return event
        objections.append(f"{event.stream}: {objection}")
    why = " ".join(objections[:3]) or f"The daemon has no headset {stream}."
    raise UserError(f"{user} is not recognised. {why}")


def _objection(event: Event, status: StreamStatus, user: str, allow_vouch: bool) -> str | None:
    if not event.live:
        return "the source is not live."
    if not admits(event):
        return f"{event.state}, {event.reason}. {advise(event, status)}"
    if not admits(event, user):
        return "somebody else is the wearer."
    if event.via != "eeg":
        return None if allow_vouch else "the wearer was vouched for, and not recognised by EEG."
    # Noise or a resume takes the place of the reason, so there the set-up says what kind of match it was.
    if event.reason == "uncalibrated" or (event.reason != "match" and not status.calibrated):
        return f"the wearer only resembles {user}. {ADVICE['uncalibrated']}"
    return None
