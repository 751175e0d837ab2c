"""Messages on the control socket: one JSON request, one JSON reply (ZeroMQ REQ to ROUTER)."""

from typing import Literal

import msgspec

from eegauthd.events import Event, Quality

MAX_REQUEST_BYTES = 4096


class _Request(msgspec.Struct, frozen=True, tag_field="command", tag=str.lower, forbid_unknown_fields=True):
    pass


class Status(_Request, frozen=True):
    """Report every stream. `signal` adds traces, which only the daemon's own user may see."""

    signal: bool = False


class Vouch(_Request, frozen=True):
    """Bind `name` to the wearer. With `learn`, the wearing is added to that person's templates."""

    name: str
    stream: str | None = None
    learn: bool = False


class Enroll(_Request, frozen=True):
    """Start to enrol the wearer; `Status` shows the progress."""

    name: str
    seconds: float
    stream: str | None = None


class Cancel(_Request, frozen=True):
    """Give up an enrolment."""

    stream: str | None = None


Request = Status | Vouch | Enroll | Cancel


class EnrolmentStatus(msgspec.Struct, frozen=True):
    name: str
    state: Literal["collecting", "done", "failed"]
    seconds: float
    needed: float
    quality: dict[str, Quality]
    error: str | None = None


class SignalView(msgspec.Struct, frozen=True):
    """The last window, thinned for display."""

    traces: dict[str, list[float]]  # microvolts
    band_power: dict[str, float]  # shares of the total


class StreamStatus(msgspec.Struct, frozen=True, kw_only=True):
    event: Event
    source: str
    device: str | None = None
    model: str | None = None
    enrolled: int = 0
    rate: float | None = None
    measured_rate: float | None = None
    loss: float = 0.0
    latency_ms: float | None = None
    dropped_windows: int = 0
    notes: list[str] = []
    enrolment: EnrolmentStatus | None = None
    signal: SignalView | None = None


class Reply(msgspec.Struct, frozen=True, kw_only=True):
    """The daemon's state after the request, or why the request was refused."""

    error: str | None = None
    pid: int = 0
    compute: str = ""
    streams: list[StreamStatus] = []
