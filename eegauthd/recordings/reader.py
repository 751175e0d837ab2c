"""Opens a recording in any format, importing only the reader that it needs."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path

from eegauthd.errors import UserError
from eegauthd.recordings.channels import microvolts_per
from eegauthd.recordings.recording import Recording

MIN_RATE = 50
MAX_RATE = 32_768
_BY_MAGIC = {b"0       ": "edf", b"\xffBIOSEMI": "edf", b"XDF:": "xdf"}
_MNE_SUFFIXES = (".vhdr", ".set", ".fif", ".fif.gz")
_COMPANIONS = {".eeg": ".vhdr", ".vmrk": ".vhdr", ".fdt": ".set"}


def open_recording(path: Path, rate: float | None = None, unit: str | float | None = None) -> Recording:
    """`rate`, in Hz, and `unit`, a voltage or the microvolts in a count, replace what the file says."""
    with errors_of(path):
        if rate is not None and not MIN_RATE <= rate <= MAX_RATE:
            raise UserError(f"the rate must be from {MIN_RATE} to {MAX_RATE} Hz, not {rate:g}")
        if not path.is_file():
            raise UserError("it is not a file" if path.exists() else "no such file")
        reader = import_module(f"eegauthd.recordings.{_reader_for(path)}")
        recording: Recording = reader.read(path, rate, None if unit is None else _microvolts(unit))
        if not recording.samples:
            raise UserError("it holds no samples")
        if recording.rate < MIN_RATE:
            raise UserError(_too_slow(recording))
        if not recording.rate <= MAX_RATE:
            raise UserError(f"its rate of {recording.rate:g} Hz is above the limit of {MAX_RATE} Hz")
    return recording


@contextmanager
def errors_of(place: object) -> Iterator[None]:
    """Put a file or a row in front of the message of whatever goes wrong with it."""
    try:
        yield
    except UserError as error:
        raise UserError(f"{place}: {error}") from None
    except OSError as error:
        raise UserError(f"{place}: {error.strerror or error}") from None


def _microvolts(unit: str | float) -> float:
    try:
        scale = microvolts_per(str(unit)) or float(str(unit).replace(",", "."))
    except ValueError:
        scale = math.nan
    if not 1e-9 <= scale <= 1e9:
        raise UserError(f"the unit must be V, mV, uV, nV or the microvolts in a count, not {unit!r}")
    return scale


def _reader_for(path: Path) -> str:
    with path.open("rb") as file:
        start = file.read(8)
    if not start:
        raise UserError("the file is empty")
    for magic, reader in _BY_MAGIC.items():
        if start.startswith(magic):
            return reader
    if main := _COMPANIONS.get(path.suffix.lower()):
        raise UserError(f"name the recording's {main} file instead")
    return "via_mne" if path.name.lower().endswith(_MNE_SUFFIXES) else "text"


def _too_slow(recording: Recording) -> str:
    pace = "one row a second" if round(recording.rate, 1) == 1 else f"{recording.rate:.2g} rows a second"
    message = f"it has {pace} ({recording.rate:.2g} Hz), and raw EEG needs at least {MIN_RATE} Hz"
    if recording.format == "Mind Monitor CSV":
        message += "; set Mind Monitor's Recording Interval to Constant and record again"
    else:
        message += "; if the file's times are wrong, give --rate"
    return message
