"""Manifests: who is in which recording."""

import csv
from dataclasses import dataclass, field
from pathlib import Path

from eegauthd.recordings.reader import open_recording
from eegauthd.recordings.recording import Recording


@dataclass(frozen=True)
class Entry:
    path: Path
    listed: str
    person: str
    session: str = "1"
    device: str = ""
    task: str = ""
    labels: dict[str, str] = field(default_factory=dict, hash=False)
    row: int = 0

    def open(self) -> Recording:
        return open_recording(self.path)


def load_manifest(path: Path, *, min_people: int = 1) -> list[Entry]:
    entries = []
    with path.open(encoding="utf-8-sig", newline="") as file:
        for row, cells in enumerate(csv.DictReader(file), 2):
            listed = cells.pop("path")
            fixed = [cells.pop(name, "") for name in ("person", "session", "device", "task")]
            labels = {name: value for name, value in cells.items() if value}
            entries.append(Entry(path.parent / listed, listed, *fixed, labels, row))
    return entries
