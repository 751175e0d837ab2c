"""Public data sets, as they lie in a folder after downloading and unpacking."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import chain, islice
from pathlib import Path

from eegauthd.errors import UserError
from eegauthd.recordings.bids import bids
from eegauthd.recordings.copies import find_copies
from eegauthd.recordings.entry import Entry
from eegauthd.recordings.manifest_csv import read_entries
from eegauthd.recordings.reader import errors_of, open_recording
from eegauthd.recordings.recording import Recording, blocks_of

MANIFEST_NAME = "recordings.csv"
MAX_DEPTH = 5  # wget puts EEGMMIDB four folders down, and it has one for each person
MAX_FILES = 50_000

_EEGMMIDB_RATE = 160
_AUDITORY_SITES = ("P4", "Cz", "F8", "T7")
_AUDITORY_RUNS: dict[int, tuple[str, dict[str, str]]] = {
    1: ("eyes-open", {}),
    2: ("eyes-closed", {}),
    5: ("listening", {"language": "native", "delivery": "in-ear"}),
    6: ("listening", {"language": "non-native", "delivery": "in-ear"}),
    7: ("listening", {"delivery": "in-ear"}),
    8: ("listening", {"language": "native", "delivery": "bone"}),
    9: ("listening", {"language": "non-native", "delivery": "bone"}),
    10: ("listening", {"delivery": "bone"}),
}
_SEED_SITES = """
    Fp1 Fpz Fp2 AF3 AF4 F7 F5 F3 F1 Fz F2 F4 F6 F8 FT7 FC5 FC3 FC1 FCz FC2 FC4 FC6 FT8 T7 C5 C3 C1 Cz C2 C4 C6
    T8 TP7 CP5 CP3 CP1 CPz CP2 CP4 CP6 TP8 P7 P5 P3 P1 Pz P2 P4 P6 P8 PO7 PO5 PO3 POz PO4 PO6 PO8
    CB1 O1 Oz O2 CB2
"""
_EAR_SITES = ("LF", "LB", "LOU", "LOD", "RF", "RB", "ROU", "ROD")


def find_dataset(folder: Path) -> list[Entry]:
    """The entries of the folder's own manifest, or of the first layout that fits."""
    if (folder / MANIFEST_NAME).exists():
        return read_entries(folder / MANIFEST_NAME)
    for layout in (bids, _eegmmidb, _auditory, _seed_iv, _ear_eeg):
        if entries := list(layout(folder)):
            return entries
    raise UserError(
        f"the folder has no {MANIFEST_NAME} and is not laid out as BIDS, EEGMMIDB, SEED-IV,"
        " the auditory set or Wu et al.'s ear-EEG"
    )


def _files(folder: Path, pattern: str) -> Iterator[tuple[Path, str, re.Match[str]]]:
    """The files whose path ends in `pattern`, each with its name from `folder` and the match."""
    below = chain.from_iterable(folder.glob("*/" * depth + "*") for depth in range(MAX_DEPTH + 1))
    paths = list(islice(below, MAX_FILES + 1))
    if len(paths) > MAX_FILES:
        raise UserError(f"it has over {MAX_FILES} files; name the data set's own folder")
    for path in sorted(paths):
        match = re.search(f"/{pattern}$", path.absolute().as_posix(), re.IGNORECASE)
        if match and not path.name.startswith("."):
            yield path, path.relative_to(folder).as_posix(), match


def _eegmmidb(folder: Path) -> Iterator[Entry]:
    """Schalk et al. 2004: two baselines, then runs that alternate between real and imagined movement."""
    for path, listed, match in _files(folder, r"(S\d{3})R(\d\d)\.edf"):
        run = int(match[2])
        task = {1: "EO", 2: "EC"}.get(run, "PHY" if run % 2 else "IMA")
        yield Entry(path, listed, match[1], "1", "bci2000-64", task, opener=_open_eegmmidb)


def _open_eegmmidb(path: Path) -> Recording:
    """A few people's runs were published at 128 Hz, and are resampled to the others' rate."""
    recording = open_recording(path)
    if recording.rate != 128:
        return recording
    from scipy.signal import resample_poly

    samples = resample_poly(recording.read(), _EEGMMIDB_RATE, 128, padtype="line")
    return replace(recording, rate=float(_EEGMMIDB_RATE), samples=len(samples), blocks=blocks_of(samples))


def _auditory(folder: Path) -> list[Entry]:
    """Abo Alzahab et al. 2021. It was published with a few files twice, whose repeats are left out."""
    entries = []
    for path, listed, match in _files(folder, r"Filtered_Data/(s\d\d)_ex(0[125-9]|10)(_s\d\d)?\.csv"):
        task, labels = _AUDITORY_RUNS[int(match[2])]
        entries.append(Entry(path, listed, match[1], "1", "ganglion", task, labels, opener=_open_auditory))
    copies = {copy for copy, _ in find_copies((entry, entry.open()) for entry in entries)}
    return [entry for entry in entries if entry not in copies]


def _open_auditory(path: Path) -> Recording:
    from eegauthd.recordings import text

    with errors_of(path):
        recording = text.read(path, rate=200.0)
        if len(recording.channels) != len(_AUDITORY_SITES):
            raise UserError(f"it should have the channels {' '.join(_AUDITORY_SITES)}")
    return recording if recording.labelled else replace(recording, channels=_AUDITORY_SITES, labelled=True)


def _seed_iv(folder: Path) -> Iterator[Entry]:
    """Zheng et al. 2019: a MATLAB file for each person and day, with a variable for each film clip."""
    for path, listed, match in _files(folder, r"eeg_raw_data/([123])/(\d+)_\d{8}\.mat"):
        from eegauthd.recordings import matlab

        with errors_of(listed):
            trials = matlab.numbered_matrices(path, "_eeg")
        for trial, name in trials:
            opener = partial(matlab.read_matrix, name=name, channels=tuple(_SEED_SITES.split()), rate=200.0)
            person = f"s{int(match[2]):02}"
            yield Entry(path, f"{listed}#{trial}", person, match[1], "neuroscan-62", "film", opener=opener)


def _ear_eeg(folder: Path) -> Iterator[Entry]:
    """Wu et al. 2020: Curry files with a scalp cap, of which only the eight ear electrodes are taken."""
    for path, listed, match in _files(folder, r"(subject\d+)/[^/]+\.dat"):
        yield Entry(path, listed, match[1].lower(), "1", "in-ear-8", "motor", opener=_open_ear_eeg)


def _open_ear_eeg(path: Path) -> Recording:
    from eegauthd.recordings import via_mne

    return via_mne.read(path, sites=_EAR_SITES)
