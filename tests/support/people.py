"""Writes small data sets of simulated wearers. They test behaviour, and say nothing of accuracy."""

import csv

from eegauthd.dsp.montage import Montage
from eegauthd.recordings.writer import RecordingWriter
from eegauthd.sources.simulator import Wearer

MONTAGE = Montage("lab", ("C3", "Cz", "C4"), 128.0)


def write_recording(path, samples, montage=MONTAGE):
    with RecordingWriter(path, montage) as writer:
        writer.write(samples)
    return path


def write_manifest(path, rows):
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)
    return path


def simulated_rows(folder, people, *, sessions=("1", "1"), seconds=30, montage=MONTAGE):
    """Writes one recording for each person and item of `sessions`, and returns their manifest's rows."""
    rows = []
    for number, person in enumerate(people):
        wearer = Wearer(person, montage)
        for run, session in enumerate(sessions):
            path = f"{number}-{run}.bdf"
            write_recording(folder / path, wearer.samples(round(seconds * montage.rate)), montage)
            rows.append({"path": path, "person": person, "session": session, "device": montage.device})
            rows[-1] |= {"task": f"task{run}", "side": ("left", "right", "")[run % 3]}
    return rows


def simulated_manifest(folder, people, **options):
    return write_manifest(folder / "recordings.csv", simulated_rows(folder, people, **options))
