"""The EEG part of the Brain Imaging Data Structure (Pernet et al. 2019)."""

import csv
import re
from collections.abc import Iterator
from pathlib import Path

from eegauthd.errors import UserError
from eegauthd.recordings.entry import Entry
from eegauthd.recordings.reader import open_recording
from eegauthd.recordings.recording import Recording, keep_channels

_SUFFIXES = (".edf", ".bdf", ".vhdr", ".set", ".fif")


def bids(folder: Path) -> Iterator[Entry]:
    paths = [*folder.glob("sub-*/eeg/sub-*_eeg.*"), *folder.glob("sub-*/ses-*/eeg/sub-*_eeg.*")]
    for path in sorted(paths, key=_natural_order):
        if path.suffix.lower() in _SUFFIXES:
            entities = dict(re.findall(r"([a-z]+)-([^_]+)_", path.name))
            yield Entry(
                path=path,
                listed=path.relative_to(folder).as_posix(),
                person=path.relative_to(folder).parts[0].removeprefix("sub-"),
                session=entities.get("ses", "1"),
                task=entities.get("task", ""),
                opener=_open,
            )


def _natural_order(path: Path) -> str:
    """`run-2` comes before `run-10`."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(12), path.as_posix())


def _open(path: Path) -> Recording:
    """The recording, less the channels that its `channels.tsv` gives another type than EEG."""
    recording = open_recording(path)
    sidecar = path.with_name(path.stem.removesuffix("eeg") + "channels.tsv")
    if not sidecar.is_file():
        return recording
    rows = csv.DictReader(
        sidecar.read_text(encoding="utf-8-sig", errors="replace").splitlines(), delimiter="\t"
    )
    others = {row.get("name") for row in rows if (row.get("type") or "EEG").upper() != "EEG"}
    columns = [index for index, label in enumerate(recording.channels) if label not in others]
    if not columns:
        raise UserError(f"{sidecar.name} gives none of its channels the type EEG")
    return keep_channels(recording, columns)
