"""Rows that run the daemon on real LSL outlets and listen on its real socket."""

import os
import sys
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks import rig
from benchmarks.listening import daemon_latencies, listen, peer_latencies
from benchmarks.outlets import HOP_S, streaming
from benchmarks.table import Row, beside_peer, ms, shown
from eegauthd.paths import Paths
from eegauthd.sources.simulator import MONTAGE

_LOOPBACK = Path(__file__).parents[1] / "tests" / "support" / "lsl_api.cfg"  # for MNE-LSL's own liblsl


def headset(quick: bool) -> Iterator[Row]:
    """The daemon and the peer run at once, and their hops alternate. The wearing is being learnt."""
    our_stream, their_stream = names = rig.stream_names(2)
    with rig.fresh_home() as paths, streaming(names, MONTAGE) as outlets:
        endpoint = f"ipc://{paths.config / 'peer'}"
        command = [sys.executable, "-m", "benchmarks.peer", their_stream, endpoint]
        settings = os.environ | {"LSLAPICFG": str(_LOOPBACK), "OMP_NUM_THREADS": "1"}
        with rig.daemon(paths, [our_stream]) as daemon, rig.running(command, env=settings) as peer:
            rig.enrol(paths, our_stream)
            rig.vouch_for_all(paths, [our_stream])
            listen(paths, [endpoint], 5)
            meters = rig.Meter(daemon), rig.Meter(peer)
            heard = listen(paths, [endpoint], 100 if quick else 750)
            cpu, memory = [m.cpu_percent() for m in meters], [m.memory_mib() for m in meters]
            ours, theirs = daemon_latencies(heard[0], outlets.push_times()), peer_latencies(heard[1])
    for work, times, percentile in (
        ("median latency of all events", ours.events, 50),
        ("99th percentile of all events", ours.events, 99),
        ("median latency of events that end a window", ours.windows, 50),
    ):
        both = (np.percentile(each, percentile) for each in (times, theirs))
        yield beside_peer(f"One headset: {work}", *both, " ms")
    yield beside_peer("One headset: share of a core", *cpu, "%")
    yield beside_peer("One headset: memory", *memory, " MiB")


def idle(quick: bool) -> Iterator[Row]:
    with rig.fresh_home() as paths, rig.daemon(paths, rig.stream_names(1)) as daemon:
        rig.wait_for("the start", lambda: "ready" in (paths.config / "log").read_text())
        time.sleep(5)  # the first retries come sooner
        meter = rig.Meter(daemon)
        time.sleep(5 if quick else 14)
        yield Row("Waiting for a headset", f"{meter.cpu_percent():.1f}% of a core")


def many(quick: bool) -> Iterator[Row]:
    """The most headsets that this machine serves with no window dropped."""
    counts, seconds = ((8,), 5) if quick else ((128, 96, 64, 32), 20)
    for index, count in enumerate(counts):
        try:
            figures = _serve(count, seconds)
        except RuntimeError as error:
            if count == counts[-1]:
                raise
            print(f"{count} headsets: {error}", file=sys.stderr)
        else:
            too_many = f"; {counts[index - 1]} were too many" if index else ""
            yield Row(f"{count} headsets, with no window dropped", figures + too_many)
            return


def _serve(count: int, seconds: int) -> str:
    names = rig.stream_names(count)
    with rig.fresh_home() as paths, streaming(names, MONTAGE) as outlets, rig.daemon(paths, names) as daemon:
        rig.vouch_for_all(paths, names)
        before, meter = _dropped(paths), rig.Meter(daemon)
        (heard,) = listen(paths, [], round(count * seconds / HOP_S))
        cpu = meter.cpu_percent()
        if dropped := _dropped(paths) - before:
            raise RuntimeError(f"{dropped} windows were dropped")
        slow = np.percentile(daemon_latencies(heard, outlets.push_times()).events, 99)
    return f"{shown(cpu)}% of a core; 99th percentile {ms(slow)}"


def _dropped(paths: Paths) -> int:
    return sum(status.dropped_windows for status in rig.statuses(paths))
