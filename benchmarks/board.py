"""Latency through BrainFlow's real driver, from an emulated Cyton that is a thread of the subscriber."""

import time
from collections.abc import Iterator

import numpy as np

from benchmarks import rig
from benchmarks.listening import latencies_since, listen
from benchmarks.outlets import HOP_S
from benchmarks.table import Figure
from eegauthd.config import Stream
from eegauthd.sources.simulator import Wearer
from tests.support.cyton import PACKET_RATE, Cyton

_BURSTS = {1: "sample by sample", 12: "in bursts of 12"}  # as from a dongle that is set up well, and a Muse


class _TimedCyton(Cyton):
    def plug_in(self) -> None:
        self.sent: list[float] = []  # the Unix time of each packet
        super().plug_in()

    def _send(self, data: bytes) -> None:
        if self.streaming:
            self.sent += [time.time()] * self.burst
        super()._send(data)


def board(quick: bool) -> Iterator[Figure]:
    count, hop = 25 if quick else 300, round(HOP_S * PACKET_RATE)
    signal = Wearer("wearer").samples((count + 300) * hop)
    for burst, manner in _BURSTS.items():
        with rig.fresh_home() as paths, _TimedCyton(paths.config / "tty", signal, burst=burst) as cyton:
            with rig.daemon(paths, [Stream(source="brainflow:cyton", port=str(cyton.port))]) as daemon:
                rig.vouch_for_all(paths, ["default"])
                meter = rig.Meter(daemon)
                (heard,) = listen(paths, [], count)
                cpu = meter.cpu_percent()
            times = latencies_since(heard, {"default": cyton.sent[hop - 1 :: hop]})
        work = f"A Cyton over BrainFlow, {manner}"
        for share in (50, 99):
            yield Figure(work, f"p{share} latency", np.percentile(times, share), " ms")
        yield Figure(work, "CPU, of one core", cpu, "%", at_most=5)
