"""The header that EDF and BDF share (Kemp et al. 1992; Kemp and Olivan 2003)."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import BinaryIO
from urllib.parse import unquote

from eegauthd.errors import UserError

EDF_MAGIC = b"0       "
BDF_MAGIC = b"\xffBIOSEMI"
FILE_FIELDS = {
    "version": 8,
    "patient": 80,
    "recording": 80,
    "date": 8,
    "time": 8,
    "size": 8,
    "variant": 44,
    "records": 8,
    "duration": 8,
    "signals": 4,
}
SIGNAL_FIELDS = {
    "label": 16,
    "transducer": 80,
    "unit": 8,
    "physical_min": 8,
    "physical_max": 8,
    "digital_min": 8,
    "digital_max": 8,
    "filters": 80,
    "samples": 8,
    "reserved": 32,
}
PART_SIZE = 256  # of the file's fields together, and of each signal's
OWN_TAG = "eegauthd:"  # in the recording field of our own files, before the device


@dataclass(frozen=True)
class Signal:
    label: str
    unit: str
    samples: int  # in each record
    gain: float
    offset: float


@dataclass(frozen=True)
class Header:
    width: int  # bytes in a sample
    duration: float  # of a record, in seconds
    signals: tuple[Signal, ...]
    device: str | None  # None unless RecordingWriter made the file

    @property
    def size(self) -> int:
        return PART_SIZE * (1 + len(self.signals))

    @property
    def record_size(self) -> int:
        return self.width * sum(signal.samples for signal in self.signals)


def lost_value(width: int) -> int:
    """What stands for a lost sample in our own files: the lowest integer, just below their digital range."""
    return -(1 << 8 * width - 1)


def pack_fields(widths: dict[str, int], items: Sequence[Mapping[str, object]]) -> bytes:
    """The inverse of `_read_fields`. A field that an item lacks is blank."""
    cells = (str(item.get(name, ""))[:width].ljust(width) for name, width in widths.items() for item in items)
    return "".join(cells).encode("latin-1")


def read_header(file: BinaryIO) -> Header:
    (fields,) = _read_fields(file, FILE_FIELDS, 1)
    count = int(_positive(fields, "signals"))
    device = re.search(rf"{OWN_TAG}(\S+)", fields["recording"])
    return Header(
        width=2 if fields["version"] == "0" else 3,
        duration=_positive(fields, "duration"),
        signals=tuple(map(_signal, _read_fields(file, SIGNAL_FIELDS, count))),
        device=unquote(device[1]) if device else None,
    )


def _read_fields(file: BinaryIO, widths: dict[str, int], count: int) -> list[dict[str, str]]:
    """The fields of `count` items. The file has each field for all the items before the next field."""
    text = file.read(PART_SIZE * count).decode("latin-1").replace("\0", " ")
    if len(text) < PART_SIZE * count:
        raise UserError("the file ends within its header")
    items: list[dict[str, str]] = [{} for _ in range(count)]
    position = 0
    for name, width in widths.items():
        for item in items:
            item[name] = text[position : position + width].strip()
            position += width
    return items


def _signal(fields: dict[str, str]) -> Signal:
    low, high = _number(fields, "physical_min"), _number(fields, "physical_max")
    first, last = _number(fields, "digital_min"), _number(fields, "digital_max")
    gain = (high - low) / ((last - first) or 1)
    return Signal(
        fields["label"], fields["unit"], int(_positive(fields, "samples")), gain, low - first * gain
    )


def _number(fields: dict[str, str], name: str) -> float:
    try:
        value = float(fields[name].replace(",", "."))
    except ValueError:
        value = math.nan
    if not math.isfinite(value):
        raise _damaged(fields, name)
    return value


def _positive(fields: dict[str, str], name: str) -> float:
    if (value := _number(fields, name)) <= 0:
        raise _damaged(fields, name)
    return value


def _damaged(fields: dict[str, str], name: str) -> UserError:
    return UserError(f"the header is damaged: its {name} field reads {fields[name]!r}")
