"""Shows each electrode while the user adjusts it, and works out which are in use."""

import select
import sys
import time
from collections import Counter, deque
from collections.abc import Sequence

from rich.console import Console, Group
from rich.live import Live
from rich.text import Text

from eegauthd.advice import ADVICE, advise
from eegauthd.client import Client
from eegauthd.control import SignalView, Status, StreamStatus
from eegauthd.dashboard import panels
from eegauthd.errors import UserError
from eegauthd.events import Quality
from eegauthd.sources.diagnosis import JUDGED_S
from eegauthd.text import printable

_POLL_S = 0.2
_JUDGED = 15  # polls
CONNECT_S = 70.0  # Bluetooth can take a minute
_NO_HEAD = "no electrode shows a head; put the headset on, and check its reference and ground"
_ON_A_HEAD = ("good", "noisy")


def watch(client: Client, seconds: float | None, *, numbered: bool) -> dict[str, Quality]:
    """Each channel's usual grade over the last 3 s, after `seconds` of signal, or else once Enter is pressed
    and open pins have had time to show.

    `numbered` says that no channel is left out, so that their order gives their pins.
    """
    console, grades = Console(), deque[dict[str, Quality]](maxlen=_JUDGED)
    last_graded = first_graded = time.monotonic()
    with Live(console=console, auto_refresh=False, transient=True) as live:
        while True:
            (status,), now = client.request(Status(signal=True)).streams, time.monotonic()
            live.update(_picture(status, console, numbered=numbered, ask=seconds is None), refresh=True)
            if status.event.quality and status.event.reason != "starting":
                grades.append(status.event.quality)
                last_graded = now
            else:
                grades.clear()
                first_graded = now
            ready = len(grades) == _JUDGED and now - first_graded >= (seconds or JUDGED_S)
            if ready and (seconds is not None or _entered()):
                usual = {site: _usual([each.get(site, "flat") for each in grades]) for site in grades[-1]}
                if len(unused(usual)) < len(usual):
                    return usual
                if seconds is not None:
                    raise UserError(_NO_HEAD)
                console.print(Text(f"Not yet: {_NO_HEAD}."))
            if now - last_graded > CONNECT_S:
                raise UserError(" ".join(filter(None, [advise(status.event), status.event.detail])))
            time.sleep(_POLL_S)


def unused(grades: dict[str, Quality]) -> list[int]:
    """The pins, from 1, that show no head."""
    return [pin for pin, grade in enumerate(grades.values(), 1) if grade not in _ON_A_HEAD]


def _usual(grades: Sequence[Quality]) -> Quality:
    return Counter(grades).most_common(1)[0][0]


def _entered() -> bool:
    if not select.select([sys.stdin], [], [], 0)[0]:
        return False
    sys.stdin.readline()
    return True


def _picture(status: StreamStatus, console: Console, *, numbered: bool, ask: bool) -> Group:
    event = status.event
    if not event.quality:
        return Group(Text(printable(advise(event))), Text(printable(event.detail or "")))
    pins = {site: f"{pin} {site}" if numbered else site for pin, site in enumerate(event.quality, 1)}
    traces = status.signal.traces if status.signal else {}
    signal = SignalView({pin: traces.get(site, []) for site, pin in pins.items()}, {})
    quality = {pins[site]: grade for site, grade in event.quality.items()}
    lines = panels.channels(quality, signal, console.width, max(1, console.height - 9))
    if event.reason in ("wrong_units", "rate_mismatch", "packet_loss"):
        lines.append(Text(str(ADVICE[event.reason])))
    if ask:
        lines.append(Text("Adjust each electrode that you use until it is good, then press Enter."))
        lines.append(Text(f"An unused pin may look good for the first {JUDGED_S} s, so it takes that long."))
    return Group(*lines)
