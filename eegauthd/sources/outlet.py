"""Publishes samples as an LSL outlet that other hosts cannot reach unless that is asked for."""

import json
import os
import socket
import stat
import time
from contextlib import suppress
from typing import Any

from eegauthd.dsp.montage import Montage
from eegauthd.errors import UserError
from eegauthd.sources.base import Source
from eegauthd.sources.liblsl import Scope, load_pylsl

_CHUNK_S = 0.04
_LINGER_S = 1.0  # an inlet drops what it has not read yet when the outlet closes


def open_outlet(name: str, montage: Montage, scope: Scope) -> Any:
    """A pylsl outlet of float64 microvolts, with the montage in its description."""
    pylsl = load_pylsl(scope)
    info = pylsl.StreamInfo(name, "EEG", len(montage.sites), montage.rate, "double64", source_id="")
    channels = info.desc().append_child("channels")
    for site in montage.sites:
        channel = channels.append_child("channel")
        for field, value in (("label", site), ("unit", "microvolts"), ("type", "EEG")):
            channel.append_child_value(field, value)
    own = info.desc().append_child("eegauthd")
    own.append_child_value("device", montage.device)
    own.append_child_value("rails", json.dumps(montage.rails))
    if scope == "network":
        return pylsl.StreamOutlet(info)
    try:
        return confined_outlet(info)
    except UserError as error:
        raise UserError(f"{error}; --network streams it for any host to read") from error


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


def confined_outlet(info: Any) -> Any:
    """liblsl listens on every interface whatever its settings say, so its sockets are confined afterwards."""
    try:
        before = _sockets()
        outlet = load_pylsl("machine").StreamOutlet(info)
        for descriptor in _sockets() - before:
            with socket.socket(fileno=os.dup(descriptor)) as opened:
                opened.setsockopt(socket.SOL_SOCKET, socket.SO_BINDTODEVICE, b"lo")
    except (OSError, AttributeError) as error:
        raise UserError(
            f"the stream cannot be kept to this machine, which needs Linux 5.7 or later ({error})"
        ) from error
    return outlet


def _sockets() -> set[int]:
    found = set()
    for descriptor in map(int, os.listdir("/proc/self/fd")):  # noqa: PTH208
        with suppress(OSError):  # the listing's own descriptor has gone
            if stat.S_ISSOCK(os.fstat(descriptor).st_mode):
                found.add(descriptor)
    return found
