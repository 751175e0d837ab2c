"""Who is in which recording: from a manifest or a published data set, checked before any work starts."""

import os
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from eegauthd.dsp.montage import site_key
from eegauthd.errors import UserError
from eegauthd.recordings.copies import find_copies
from eegauthd.recordings.datasets import find_dataset
from eegauthd.recordings.entry import Entry
from eegauthd.recordings.manifest_csv import add_row, read_entries
from eegauthd.recordings.reader import errors_of
from eegauthd.recordings.recording import Recording


def load_manifest(path: Path, *, min_people: int = 1) -> list[Entry]:
    """The entries, in order. Their files all open, and have one rate and the same sites in any order."""
    with errors_of(path):
        entries = find_dataset(path) if path.is_dir() else read_entries(path)
        _check_people(entries, min_people)
        _check_files(entries)
    return entries


def append_row(
    manifest: Path, recording: Path, *, person: str, session: str, device: str, task: str = ""
) -> None:
    listed = os.path.relpath(recording.resolve(), manifest.parent.resolve())
    with errors_of(manifest):
        add_row(
            manifest, {"path": listed, "person": person, "session": session, "device": device, "task": task}
        )


def _check_people(entries: Sequence[Entry], least: int) -> None:
    if not entries:
        raise UserError("it lists no recordings")
    people: dict[str, Entry] = {}
    for entry in entries:
        first = people.setdefault(entry.person.casefold(), entry)
        if first.person != entry.person:
            raise UserError(f"{entry} has the person {entry.person}, whom {first} spells {first.person}")
    if len(people) < least:
        names = ", ".join(entry.person for entry in people.values())
        raise UserError(f"at least {least} people are needed, but up to {entries[-1]} it lists only {names}")


def _check_files(entries: Sequence[Entry]) -> None:
    """Each file is opened in turn and let go, since a text file's samples may be held in memory."""
    rates, sites = [], []

    def opened(entry: Entry) -> Recording:
        with errors_of(entry):
            recording = entry.open()
        rates.append(f"is at {recording.rate:g} Hz")
        sites.append(f"has the channels {' '.join(sorted(map(site_key, recording.channels)))}")
        return recording

    for copy, original in find_copies((entry, opened(entry)) for entry in entries):
        raise UserError(f"{copy} is the same recording as {original}")
    for traits in (rates, sites):
        usual = Counter(traits).most_common(1)[0][0]
        for entry, trait in zip(entries, traits, strict=True):
            if trait != usual:
                raise UserError(f"{entry} {trait}, but {entries[traits.index(usual)]} {usual}")
