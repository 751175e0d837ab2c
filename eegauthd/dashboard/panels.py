"""The dashboard's parts, each a few lines of text. Colour only repeats what the words say."""

import time
from collections.abc import Iterable
from typing import get_args

from rich.cells import set_cell_size
from rich.text import Text

from eegauthd.advice import ADVICE, SIGNAL_FAULTS, advise, cautions
from eegauthd.control import SignalView, StreamStatus
from eegauthd.dashboard import glyphs
from eegauthd.dashboard.history import STEP_S, History
from eegauthd.dsp.montage import site_key
from eegauthd.events import Event, Quality, State
from eegauthd.text import printable

_STATE_COLOURS: dict[State, str] = {
    "authenticated": "green",
    "verifying": "cyan",
    "poor_signal": "yellow",
    "unrecognized": "red",
    "no_signal": "magenta",
}
_QUALITY_MARKS: dict[Quality, str] = {"good": "+", "noisy": "~", "hum": "#", "flat": "_", "railed": "!"}
_QUALITY_COLOURS: dict[Quality, str] = {"good": "cyan", "noisy": "yellow", "hum": "yellow"}  # others are red
_AXIS = 7  # characters left of the trust chart
_ROOM_FOR_WORDS = 26


def cell(text: str, width: int) -> str:
    return set_cell_size(printable(text), width)


def rule(title: str, width: int) -> Text:
    return Text.assemble(("── ", "dim"), (title, "bold"), (" " + "─" * (width - len(title) - 4), "dim"))


def header(status: StreamStatus, compute: str) -> Text:
    model = status.model and f"model {status.model} on {compute}"
    people = f"{status.enrolled} enrolled" + (f", {status.guests} guests" if status.guests else "")
    facts = (status.event.stream, status.device, model, people, status.source)
    return Text.assemble(("eegauthd  ", "bold"), printable(" · ".join(filter(None, facts))))


def verdict(event: Event) -> Text:
    return Text.assemble(
        (f" {event.state.replace('_', ' ').upper()} ", f"bold reverse {_STATE_COLOURS[event.state]}"),
        (f" {printable(event.user)}" if event.user else "", "bold"),
        f" via {event.via}" if event.via else "",
        f" ({event.reason})",
        "" if event.live else "  [not a live headset]",
    )


def remarks(status: StreamStatus, event: Event) -> list[str]:
    """The most pressing first."""
    lines = []
    if (enrolment := status.enrolment) and enrolment.state == "collecting":
        progress = glyphs.bar(enrolment.seconds / enrolment.needed, 20)
        seconds = f"{enrolment.seconds:.0f} of {enrolment.needed:.0f} s"
        lines.append(f"enrolling {enrolment.who} {progress} {seconds}")
    if ADVICE[event.reason].action and (not lines or event.reason in SIGNAL_FAULTS):
        lines.append(advise(event, status))
    return [*lines, *filter(None, [event.detail]), *cautions(status)]


def trust(history: History, event: Event, width: int, height: int) -> list[Text]:
    """A title, `height` rows of chart, and beneath them the threshold at which trust is lost."""
    steps = width - _AXIS
    chart = glyphs.columns(history.trust(event.stream, steps), height)
    return [
        rule(f"Trust {event.trust:.2f}, over the last {steps * STEP_S:.0f} s", width),
        *(Text.assemble("     │ " if k else "full ┤ ", (row, "green")) for k, row in enumerate(chart)),
        Text.assemble("lost ┴─", ("╌" * (steps - 10) + " threshold", "red")),
    ]


def channels(quality: dict[str, Quality], signal: SignalView | None, width: int, height: int) -> list[Text]:
    """A title, then as many columns of channels as it takes to fit `height` rows."""
    sites = list(quality)
    across = max(1, -(-len(sites) // height))
    down, room = -(-len(sites) // across), (width + 1) // across - 1
    words = room >= _ROOM_FOR_WORDS
    name_width = max(1, min(max((len(site) for site in sites), default=0), 12 if words else room - 4))
    legend = "" if words else "   " + "  ".join(f"{mark} {name}" for name, mark in _QUALITY_MARKS.items())
    grade_width = 1 + max(map(len, get_args(Quality)))
    good = sum(grade == "good" for grade in quality.values())
    lines = [rule(f"Channels, {good} of {len(sites)} good{legend}" if sites else "Channels, none yet", width)]
    for row in range(down):
        line = Text()
        for site in sites[row::down]:
            grade = (
                f" {cell(quality[site], grade_width)}" if words else _QUALITY_MARKS.get(quality[site], "?")
            )
            samples = signal.traces.get(site, []) if signal else []
            line.append(cell(site if len(site) <= name_width else site_key(site), name_width))
            trace = glyphs.trace(samples, max(0, room - name_width - len(grade)))
            line.append(f"{grade}{trace} ", _QUALITY_COLOURS.get(quality[site], "red"))
        lines.append(line)
    return lines


def band_power(signal: SignalView | None, width: int) -> Text:
    if not signal or not signal.band_power:
        return Text("band power -")
    room = max(1, (width + 1) // len(signal.band_power) - 11)
    shares, most = signal.band_power.items(), max(signal.band_power.values()) or 1
    return Text(" ".join(f"{printable(band)} {glyphs.bar(s / most, room)} {s:<3.0%}" for band, s in shares))


def link(status: StreamStatus) -> Text:
    rate = f"{status.rate:g} Hz" if status.rate else "-"
    measured = f" ({status.measured_rate:.1f} seen)" if status.measured_rate else ""
    latency = "-" if status.latency_ms is None else f"{status.latency_ms:.1f} ms"
    losses = f"loss {status.loss:.1%} · dropped {status.dropped_windows}"
    return Text(f"rate {rate}{measured} · {losses} · latency {latency}")


def headset(status: StreamStatus, event: Event, history: History, width: int, *, focused: bool) -> Text:
    """One line of the list of headsets."""
    good = sum(grade == "good" for grade in event.quality.values())
    return Text.assemble(
        (f"{'>' if focused else ' '}{cell(event.stream, 14)} ", "bold" if focused else ""),
        (f"{event.state:14}", _STATE_COLOURS[event.state]),
        f"{cell(event.user or event.reason, 15)} {good:2}/{len(event.quality):<2} good ",
        f"{status.loss:4.0%} lost {event.trust:.2f} ",
        (glyphs.columns(history.trust(event.stream, max(0, width - 72)), 1)[0], "green"),
    )


def changes(events: Iterable[Event], width: int, *, name_streams: bool) -> list[Text]:
    lines = [rule("Recent changes", width)]
    for event in events:
        when = time.strftime("%H:%M:%S ", time.localtime(event.time))
        who = f" {event.user} via {event.via}" if event.user else ""
        stream = f"{printable(event.stream)}: " if name_streams else ""
        state = event.state, _STATE_COLOURS[event.state]
        lines.append(Text.assemble((when, "dim"), stream, state, printable(f"{who} ({event.reason})")))
    return lines
