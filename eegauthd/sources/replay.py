"""Plays a source into an LSL outlet."""

import time
from contextlib import suppress
from typing import Any

from eegauthd.sources.base import Source
from eegauthd.sources.liblsl import Scope, load_pylsl

_CHUNK_S = 0.04
_LINGER_S = 1.0  # an inlet drops what it has not read yet when the outlet closes


def play(source: Source, rate: float, outlet: Any, scope: Scope) -> None:
    """Send every sample of an open source, starting when the outlet has its first reader."""
    while not outlet.wait_for_consumers(0.25):
        pass
    start, sent = load_pylsl(scope).local_clock(), 0
    with suppress(EOFError):
        while True:
            samples = source.read(1.0, max(1, round(_CHUNK_S * rate)))
            sent += len(samples)
            outlet.push_chunk(samples, start + sent / rate)
    time.sleep(_LINGER_S)
