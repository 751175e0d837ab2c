"""Real LSL outlets that behave, and misbehave, as headsets' programs do."""

import threading
import time
import uuid

import numpy as np

from eegauthd.sources.liblsl import load_pylsl


def unique_name():
    return f"test-{uuid.uuid4().hex[:12]}"


def make_outlet(name, channels, rate, *, kind="EEG", labels=(), unit="", format="double64"):
    pylsl = load_pylsl("machine")
    info = pylsl.StreamInfo(name, kind, channels, rate, format, source_id="headset")
    described = info.desc().append_child("channels")
    for label in labels:
        channel = described.append_child("channel")
        channel.append_child_value("label", label)
        channel.append_child_value("unit", unit)
    return pylsl.StreamOutlet(info)


class Outlet:
    """Plays `samples` once, in real time, from when it has a reader.

    It declares `rate` and runs at `true_rate`. `lose(number)` drops a chunk, and `stamp(seconds)` gives
    the timestamps of the samples taken at those times; by default liblsl stamps each chunk as it is sent.
    """

    def __init__(
        self, samples, rate, *, name=None, true_rate=None, chunk=10, lose=None, stamp=None, **description
    ):
        self.name = name or unique_name()
        self.source = f"lsl:{self.name}"
        self._outlet = make_outlet(self.name, samples.shape[1], rate, **description)
        self._stopped = threading.Event()
        arguments = (samples, true_rate or rate, chunk, lose, stamp)
        self._thread = threading.Thread(target=self._play, args=arguments, daemon=True)
        self._thread.start()

    def freeze(self):
        """Stop sending, but stay open."""
        self._stopped.set()
        self._thread.join()

    def close(self):
        self.freeze()
        self._outlet = None

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    def _play(self, samples, rate, chunk, lose, stamp):
        while not self._outlet.wait_for_consumers(0.05):
            if self._stopped.is_set():
                return
        start = time.monotonic()
        for first in range(0, len(samples), chunk):
            block = samples[first : first + chunk]
            if self._stopped.wait(start + (first + chunk) / rate - time.monotonic()):
                return
            if not (lose and lose(first // chunk)):
                stamps = list(stamp((first + np.arange(len(block))) / rate)) if stamp else 0.0
                self._outlet.push_chunk(block, stamps)


def collect(source, count):
    """The next `count` samples of an open source, or a few more."""
    parts = []
    while (missing := count - sum(map(len, parts))) > 0:
        parts.append(source.read(0.5, min(missing, 50)))
    return np.concatenate(parts)
