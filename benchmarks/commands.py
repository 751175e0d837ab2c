"""Rows that time a command from start to exit."""

import os
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path

from msgspec.structs import replace

from benchmarks import rig
from benchmarks.outlets import streaming
from benchmarks.table import Figure
from eegauthd.dsp.montage import GENERIC, Montage
from eegauthd.paths import Paths
from eegauthd.recordings.writer import RecordingWriter
from eegauthd.sources.simulator import MONTAGE, Wearer

_MUSE = Montage("muse", ("TP9", "AF7", "AF8", "TP10"), 256.0)
_SHORT_S = 20


def verify(quick: bool) -> Iterator[Figure]:
    """A short file's time is taken off, since it is all start-up. The wearer is vouched, and so tracked."""
    seconds = 900 if quick else 3600
    for montage in (_MUSE, replace(MONTAGE, device=GENERIC)):
        with rig.fresh_home() as paths:
            short, long = (_recording(paths, montage, length) for length in (_SHORT_S, _SHORT_S + seconds))
            start_up = _timed(paths, "enroll", "wearer", "--from", short)  # also warms the file cache
            start_up = min(start_up, _timed(paths, "verify", short, "--vouch", "wearer"))
            speed = seconds / (_timed(paths, "verify", long, "--vouch", "wearer") - start_up)
        yield Figure(f"`verify`, {len(montage.sites)} channels", "over real time", speed, "x", at_least=500)


def _recording(paths: Paths, montage: Montage, seconds: int) -> Path:
    file, wearer = paths.config / f"{seconds}.bdf", Wearer("wearer", montage)
    with RecordingWriter(file, montage) as writer:
        for _ in range(seconds // _SHORT_S):
            writer.write(wearer.samples(round(_SHORT_S * montage.rate)))
    return file


def training(quick: bool) -> Iterator[Figure]:
    if quick or "EEGAUTHD_DATA" not in os.environ:
        print("training: left out; it has no quick size, and needs EEGAUTHD_DATA/muse", file=sys.stderr)
        return
    manifest = Path(os.environ["EEGAUTHD_DATA"], "muse", "recordings.csv")
    with rig.fresh_home() as paths:
        for command, *more in (
            ("train", "--out", paths.config / "model"),
            ("evaluate", "--protocol", "open-set"),
        ):
            seconds = _timed(paths, command, manifest, "--arch", "brainprint", *more)
            yield Figure(f"`{command}`, brainprint on muse", "time", seconds, " s", at_most=60)


def light(quick: bool) -> Iterator[Figure]:
    """`check` goes all the way to success, which takes a live stream."""
    names = rig.stream_names(1)
    with rig.fresh_home() as paths, streaming(names, MONTAGE), rig.daemon(paths, names):
        rig.vouch_for_all(paths, names)
        for command in (["--help"], ["status"], ["check", "--user", "wearer", "--allow-vouch"]):
            seconds = statistics.median(_timed(paths, *command) for _ in range(3 if quick else 9))
            yield Figure(f"`{command[0]}`", "time", seconds, " s", at_most=0.3)


def _timed(paths: Paths, *arguments: str | Path) -> float:
    start = time.perf_counter()
    result = subprocess.run(
        [*rig.COMMAND, *arguments],
        env=rig.environment(paths),
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
    )
    if result.returncode:
        raise RuntimeError(f"{arguments[0]} failed: {result.stderr.decode()[-1000:]}")
    return time.perf_counter() - start
