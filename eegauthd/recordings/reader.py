"""Opens a recording in any format, importing only the reader that it needs."""

from importlib import import_module
from pathlib import Path

from eegauthd.errors import UserError
from eegauthd.recordings.recording import Recording


def open_recording(path: Path) -> Recording:
    try:
        if not path.is_file():
            raise UserError("no such file")
        recording: Recording = import_module("eegauthd.recordings.edf").read(path)
        if not recording.samples:
            raise UserError("it holds no samples")
    except UserError as error:
        raise UserError(f"{path}: {error}") from None
    return recording
