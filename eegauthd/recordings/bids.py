"""The EEG part of the Brain Imaging Data Structure (Pernet et al. 2019)."""

import csv
import re
from collections.abc import Iterator
from functools import cache, partial
from pathlib import Path

from eegauthd.dsp.montage import site_key
from eegauthd.errors import UserError
from eegauthd.recordings.entry import Entry
from eegauthd.recordings.manifest_csv import read_lines
from eegauthd.recordings.reader import errors_of, open_recording
from eegauthd.recordings.recording import Recording, keep_channels

_SUFFIXES = (".edf", ".bdf", ".vhdr", ".set", ".fif")


def bids(folder: Path) -> Iterator[Entry]:
    """All recordings need the same channels, so one that is marked bad in any is left out of all."""
    found = [*folder.glob("sub-*/eeg/sub-*_eeg.*"), *folder.glob("sub-*/ses-*/eeg/sub-*_eeg.*")]
    paths = sorted((path for path in found if path.suffix.lower() in _SUFFIXES), key=_natural_order)
    tables = {path: _channel_table(folder, path) for path in paths}
    rows = cache(_rows)
    bad = {row["name"] for table in tables.values() for row in rows(table) if row.get("status") == "BAD"}
    for path, table in tables.items():
        others = {row["name"] for row in rows(table) if (row.get("type") or "EEG") != "EEG"}
        yield Entry(
            path=path,
            listed=path.relative_to(folder).as_posix(),
            person=path.relative_to(folder).parts[0].removeprefix("sub-"),
            session=_entities(path).get("ses", "1"),
            task=_entities(path).get("task", ""),
            opener=partial(_open, left_out={site_key(name) for name in bad | others}),
        )


def _natural_order(path: Path) -> str:
    """`run-2` comes before `run-10`."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(12), path.as_posix())


def _entities(path: Path) -> dict[str, str]:
    return dict(re.findall(r"([a-z]+)-([^_]+)_", path.name))


def _channel_table(root: Path, path: Path) -> Path | None:
    """By the inheritance principle: the nearest `channels.tsv` whose entities are all the recording's."""
    for level in path.relative_to(root).parents:
        tables = (root / level).glob("*channels.tsv")
        fitting = [t for t in tables if t.name[0] != "." and _entities(t).items() <= _entities(path).items()]
        if fitting:
            return max(fitting, key=lambda table: len(_entities(table)))
    return None


def _rows(table: Path | None) -> list[dict[str, str]]:
    """With the columns' names in lower case and the cells in upper case."""
    if table is None:
        return []
    with errors_of(table.name):
        try:
            names, *rows = csv.reader(filter(str.strip, read_lines(table)), delimiter="\t")
        except (csv.Error, ValueError):
            names, rows = [], []
        names = [name.strip().lower() for name in names]
        if "name" not in names:
            raise UserError("it must be a tab-separated table with a column called name")
    return [{"name": ""} | dict(zip(names, (c.strip().upper() for c in row), strict=False)) for row in rows]


def _open(path: Path, left_out: set[str]) -> Recording:
    recording = open_recording(path)
    columns = [index for index, label in enumerate(recording.channels) if site_key(label) not in left_out]
    if not columns:
        raise UserError(
            "by the channels.tsv files, each of its channels is not EEG or is bad in some recording;"
            " list the recordings to use in a manifest"
        )
    return keep_channels(recording, columns)
