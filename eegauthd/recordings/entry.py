"""One recording of one person."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from eegauthd.recordings.reader import open_recording
from eegauthd.recordings.recording import Recording


@dataclass(frozen=True)
class Entry:
    """A manifest's row, or a run in a published data set, where several may share a `path`."""

    path: Path
    listed: str  # the path as the manifest gives it; no two entries have the same
    person: str
    session: str = "1"
    device: str = ""
    task: str = ""
    labels: dict[str, str] = field(default_factory=dict, hash=False)
    row: int = 0  # the manifest's line, if there is a manifest
    opener: Callable[[Path], Recording] = field(default=open_recording, compare=False, repr=False)

    def open(self) -> Recording:
        return self.opener(self.path)

    def __str__(self) -> str:
        return f"row {self.row} ({self.listed})" if self.row else self.listed
