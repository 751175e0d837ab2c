"""Rows that run the daemon on real LSL outlets and listen on its real socket."""

import os
import pty
import statistics
import sys
import termios
import threading
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import numpy as np

from benchmarks import rig
from benchmarks.listening import daemon_latencies, listen, peer_latencies
from benchmarks.outlets import HOP_S, streaming
from benchmarks.table import Figure
from eegauthd.dsp.montage import GENERIC, Montage
from eegauthd.paths import Paths
from eegauthd.sources.simulator import MONTAGE

_LOOPBACK = Path(__file__).parents[1] / "tests" / "support" / "lsl_api.cfg"  # for MNE-LSL's own liblsl
_JITTER_S = 0.015


def latency(quick: bool) -> Iterator[Figure]:
    work, (times, cpu, memory) = "One headset, 8 channels", _race(100 if quick else 2010)
    yield Figure(work, "decisions timed, each", min(map(len, times)), at_least=2000)
    for share, limit in ((50, None), (99, 10)):
        percentiles = [np.percentile(each, share) for each in times]
        yield from _beside_peer(work, f"p{share} latency", percentiles, " ms", limit, 2)
    yield from _beside_peer(work, "CPU, of one core", cpu, "%", 5, 5)
    yield Figure(work, "memory", memory[0], " MiB", at_most=350)
    yield Figure(work, "memory, peer", memory[1], " MiB")


def uneven(quick: bool) -> Iterator[Figure]:
    """As over a radio, whose chunks the daemon cannot foresee."""
    work = f"The same, each chunk up to {1000 * _JITTER_S:.0f} ms late"
    times, _, _ = _race(50 if quick else 600, _JITTER_S)
    for share in (50, 99):
        percentiles = [np.percentile(each, share) for each in times]
        yield from _beside_peer(work, f"p{share} latency", percentiles, " ms", None, None)


def _race(decisions: int, jitter: float = 0.0) -> tuple[list[np.ndarray], list[float], list[float]]:
    """Latencies, CPU and memory of the daemon and the peer. They run at once, and their hops alternate."""
    ours, theirs = rig.stream_names(2)
    with rig.fresh_home() as paths, streaming([ours, theirs], MONTAGE, jitter) as outlets:
        endpoint = f"ipc://{paths.config / 'peer'}"
        command = [sys.executable, "-m", "benchmarks.peer", theirs, endpoint]
        settings = os.environ | {"LSLAPICFG": str(_LOOPBACK), "OMP_NUM_THREADS": "1"}
        with rig.daemon(paths, [ours]) as daemon, rig.running(command, env=settings) as peer:
            rig.enrol(paths, ours)
            rig.vouch_for_all(paths, [ours])
            listen(paths, [endpoint], 5)
            meters = rig.Meter(daemon), rig.Meter(peer)
            heard = listen(paths, [endpoint], decisions)
            cpu, memory = [m.cpu_percent() for m in meters], [m.memory_mib() for m in meters]
            return [daemon_latencies(heard[0], outlets.push_times()), peer_latencies(heard[1])], cpu, memory


def _beside_peer(
    work: str, name: str, values: list[float], unit: str, limit: float | None, ratio: float | None
) -> Iterator[Figure]:
    yield Figure(work, name, values[0], unit, at_most=limit)
    yield Figure(work, f"{name}, peer", values[1], unit)
    yield Figure(work, f"{name}, peer over ours", values[1] / values[0], "x", at_least=ratio)


def dashboard(quick: bool) -> Iterator[Figure]:
    names = rig.stream_names(1)
    screen, terminal = pty.openpty()
    termios.tcsetwinsize(terminal, (24, 80))
    drawn = bytearray()
    reader = threading.Thread(target=_drain, args=(screen, drawn), daemon=True)
    reader.start()
    with rig.fresh_home() as paths, streaming(names, MONTAGE):
        settings = rig.environment(paths) | {"TERM": "xterm-256color"}
        with rig.daemon(paths, names, stdout=terminal, env=settings) as daemon:
            rig.vouch_for_all(paths, names)
            meter = rig.Meter(daemon)
            listen(paths, [], round((5 if quick else 15) / HOP_S))
            cpu = meter.cpu_percent()
    os.close(terminal)
    reader.join()
    if b"wearer" not in drawn:
        raise RuntimeError("the dashboard never showed the wearer")
    yield Figure("One headset, with the dashboard", "CPU, of one core", cpu, "%", at_most=10)


def _drain(screen: int, drawn: bytearray) -> None:
    with os.fdopen(screen, "rb", buffering=0) as file, suppress(OSError):
        while chunk := file.read(1 << 16):
            drawn += chunk


def idle(quick: bool) -> Iterator[Figure]:
    with rig.fresh_home() as paths, rig.daemon(paths, rig.stream_names(1)) as daemon:
        rig.wait_for("the start", lambda: "ready" in (paths.config / "log").read_text())
        time.sleep(5)  # the first retries come sooner
        meter = rig.Meter(daemon)
        time.sleep(5 if quick else 18)
        yield Figure("No headset connected", "CPU, of one core", meter.cpu_percent(), "%", at_most=0.5)


def many(quick: bool) -> Iterator[Figure]:
    count = 8 if quick else 64
    yield from _under_load(
        f"{count} headsets", MONTAGE, count, 5 if quick else 20, cpu_limit=100, p99_limit=25
    )


def wide(quick: bool) -> Iterator[Figure]:
    montage = Montage(GENERIC, tuple(f"E{number}" for number in range(1, 65)), 1000.0)
    yield from _under_load("64 channels at 1000 Hz", montage, 1, 5 if quick else 15, cpu_limit=25)


def _under_load(
    work: str, montage: Montage, count: int, seconds: float, cpu_limit: float, p99_limit: float | None = None
) -> Iterator[Figure]:
    names = rig.stream_names(count)
    with rig.fresh_home() as paths, streaming(names, montage) as outlets, rig.daemon(paths, names) as daemon:
        rig.vouch_for_all(paths, names)
        before, meter = _dropped(paths), rig.Meter(daemon)
        (heard,) = listen(paths, [], round(count * seconds / HOP_S))
        cpu, dropped = meter.cpu_percent(), _dropped(paths) - before
        times = daemon_latencies(heard, outlets.push_times())
    yield Figure(work, "CPU, of one core", cpu, "%", at_most=cpu_limit)
    yield Figure(work, "p99 latency", np.percentile(times, 99), " ms", at_most=p99_limit)
    yield Figure(work, "windows dropped", dropped, at_most=0)


def _dropped(paths: Paths) -> int:
    return sum(status.dropped_windows for status in rig.statuses(paths))


def start(quick: bool) -> Iterator[Figure]:
    names = rig.stream_names(1)
    with rig.fresh_home() as paths, streaming(names, MONTAGE):
        seconds = statistics.median(seconds_to_first_score(paths, names) for _ in range(1 if quick else 3))
    yield Figure("Start, with the stream running", "to the first scored window", seconds, " s", at_most=5)


def seconds_to_first_score(paths: Paths, names: list[str], enrolled: int = 0) -> float:
    """The daemon shows a window's signal only once it has embedded that window and published the event."""
    started = time.monotonic()
    with rig.daemon(paths, names):
        rig.wait_for("a scored window", lambda: any(s.signal for s in rig.statuses(paths, signal=True)), 0.05)
        seconds = time.monotonic() - started
        if rig.statuses(paths)[0].enrolled != enrolled:
            raise RuntimeError("the daemon did not load everybody")
    return seconds
