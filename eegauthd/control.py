"""Messages on the control socket: one JSON request, one JSON reply (ZeroMQ REQ to ROUTER)."""

import unicodedata
from collections.abc import Sequence
from typing import Annotated, Literal

import msgspec

from eegauthd.config import Stream
from eegauthd.errors import UserError
from eegauthd.events import Event, Quality

MAX_REQUEST_BYTES = 4096
MAX_NAME_LENGTH = 64
MIN_ENROLMENT_S, USUAL_ENROLMENT_S, MAX_ENROLMENT_S = 10, 30, 60
MIN_GUEST_S = 30
MIN_OTHERS = 3  # people beside the owner, on a set-up with no trained model, before EEG admits anybody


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
    seconds: Annotated[float, msgspec.Meta(ge=MIN_ENROLMENT_S, le=MAX_ENROLMENT_S)]
    stream: str | None = None


class Guest(_Request, frozen=True):
    """Start to record the wearer as an anonymous guest; `Status` shows the progress."""

    seconds: Annotated[float, msgspec.Meta(ge=MIN_GUEST_S, le=MAX_ENROLMENT_S)] = MAX_ENROLMENT_S
    stream: str | None = None


class End(_Request, frozen=True):
    """Give up the wearer's trust."""

    stream: str | None = None


class Cancel(_Request, frozen=True):
    """Give up an enrolment."""

    stream: str | None = None


Request = Status | Vouch | Enroll | Guest | End | Cancel


EnrolmentState = Literal["collecting", "done", "failed"]


class EnrolmentStatus(msgspec.Struct, frozen=True):
    name: str
    state: EnrolmentState
    seconds: float
    needed: float
    quality: dict[str, Quality]
    error: str | None = None

    @property
    def who(self) -> str:
        return self.name or "a guest"


class SignalView(msgspec.Struct, frozen=True):
    """The last window, thinned for display."""

    traces: dict[str, list[float]]  # microvolts
    band_power: dict[str, float]  # shares of the total


class StreamStatus(msgspec.Struct, frozen=True, kw_only=True):
    event: Event
    source: str
    settings: Stream | None = None
    device: str | None = None
    model: str | None = None
    enrolled: int = 0
    guests: int = 0
    calibrated: bool = False  # whether EEG alone can admit somebody
    backoff: float = 0.0  # seconds until the next attempt
    sees_removal: bool = True  # False where too few electrodes are left to tell a head from noise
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


def check_name(name: str) -> str:
    """`name` in the one spelling under which it is kept."""
    name = unicodedata.normalize("NFC", name)
    if not (0 < len(name) <= MAX_NAME_LENGTH and name.isprintable() and name == name.strip()):
        raise UserError(f"a name is 1 to {MAX_NAME_LENGTH} printable characters, with no space at either end")
    return name


def check_size(request: bytes) -> None:
    if len(request) > MAX_REQUEST_BYTES:
        raise UserError(f"the request is longer than {MAX_REQUEST_BYTES} bytes")


def choose_name(streams: Sequence[str], name: str | None) -> str:
    """The stream that a request means: the one named, or else the only one."""
    if name in streams or (name is None and len(streams) == 1):
        return name or streams[0]
    raise UserError(f"choose a headset with --stream: {', '.join(streams)}")


def stream_status(reply: Reply, stream: str | None) -> StreamStatus:
    statuses = {status.event.stream: status for status in reply.streams}
    return statuses[choose_name(list(statuses), stream)]


def summary(event: Event) -> str:
    """An event in a few words, for a log or a terminal."""
    who = f" as {event.user}" if event.user else ""
    detail = f": {event.detail}" if event.detail else ""
    return f"{event.stream}: {event.state}{who} ({event.reason}{detail})"
