"""Opens a recording in any format, importing only the reader that it needs."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path

from eegauthd.errors import UserError
from eegauthd.recordings.edf_header import BDF_MAGIC, EDF_MAGIC
from eegauthd.recordings.recording import Recording

MIN_RATE = 50
MAX_RATE = 32_768
_BY_MAGIC = {EDF_MAGIC: "edf", BDF_MAGIC: "edf", b"XDF:": "xdf"}
_MNE_SUFFIXES = (".vhdr", ".set", ".fif", ".fif.gz")
_COMPANIONS = {".eeg": ".vhdr", ".vmrk": ".vhdr", ".fdt": ".set"}


def open_recording(path: Path) -> Recording:
    with blaming(path):
        if not path.is_file():
            raise UserError("it is not a file" if path.exists() else "no such file")
        recording: Recording = import_module(f"eegauthd.recordings.{_reader_for(path)}").read(path)
        if not recording.samples:
            raise UserError("it holds no samples")
        if recording.rate < MIN_RATE:
            raise UserError(_too_slow(recording))
        if recording.rate > MAX_RATE:
            raise UserError(f"its rate of {recording.rate:g} Hz is above the limit of {MAX_RATE} Hz")
    return recording


@contextmanager
def blaming(culprit: object) -> Iterator[None]:
    """Put a file or a row in front of the message of whatever goes wrong with it."""
    try:
        yield
    except UserError as error:
        raise UserError(f"{culprit}: {error}") from None
    except OSError as error:
        raise UserError(f"{culprit}: {error.strerror or error}") from None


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
    return message
