"""Samples from a headset that BrainFlow drives."""

import os
import subprocess
import sys
from multiprocessing import Pipe
from pathlib import Path

import msgspec
import numpy as np

from eegauthd.config import Stream
from eegauthd.dsp.montage import Montage
from eegauthd.errors import UserError
from eegauthd.recordings.channels import numbered
from eegauthd.sources import board_driver, ports
from eegauthd.sources.base import STALL_S, SourceError
from eegauthd.sources.board_driver import NO_LIBRARY, Pull, Start, Started
from eegauthd.sources.gaps import CounterGaps
from eegauthd.sources.layout import Offer, layout
from eegauthd.sources.live import LiveSource
from eegauthd.sources.profiles import Profile, Profiles

_START_S = 60.0  # Bluetooth can take this long to fail
_RELEASE_S = 3.0

_ADVICE = {
    "serial": "switch the board on (a Cyton to PC, its dongle to GPIO_6), and check its battery",
    "bluetooth": "switch on the headset and Bluetooth, and close any app that is connected to it",
    "none": "check the profile's board id",
}


class _Driver:
    """The child process that runs `board_driver`."""

    def __init__(self) -> None:
        self._pipe, theirs = Pipe()
        with theirs:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", board_driver.__name__, str(theirs.fileno())],
                pass_fds=[theirs.fileno()],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                start_new_session=True,  # Ctrl-C is the parent's to handle
            )

    def ask(self, request: Start | Pull, timeout: float) -> bytes:
        try:
            self._pipe.send_bytes(msgspec.json.encode(request))
            if not self._pipe.poll(timeout):
                raise TimeoutError
            return self._pipe.recv_bytes()
        except (EOFError, OSError):
            raise SourceError("device_error", "the BrainFlow driver has stopped answering") from None

    def end(self) -> None:
        self._pipe.close()
        try:
            self._process.wait(_RELEASE_S)
        except subprocess.TimeoutExpired:
            self._process.kill()
            self._process.wait()


class BoardSource(LiveSource):
    def __init__(self, profile: Profile, stream: Stream, profiles: Profiles) -> None:
        if profile.board is None:
            boards = ", ".join(name for name, other in profiles.items() if other.board)
            raise UserError(f"the profile {profile.name} has no BrainFlow board; these have: {boards}")
        super().__init__(f"the {profile.name} board")
        self._board, self._profiles = profile.board, profiles
        self._stream = msgspec.structs.replace(stream, device=stream.device or profile.name)
        self._driver: _Driver | None = None
        self._spare: _Driver | None = None  # from an attempt that failed: it holds no device
        self._claim: int | None = None
        self.port: str | None = None

    def _connect(self) -> Montage:
        start = self._address()
        self._driver, self._spare = self._spare or _Driver(), None
        started = msgspec.json.decode(self._driver.ask(start, _START_S), type=Started)
        if started.error == NO_LIBRARY:
            raise UserError(NO_LIBRARY)
        if started.error:
            self._driver, self._spare = None, self._driver
            advice = _ADVICE[self._board.link]
            raise SourceError("device_error", f"{self.title} does not answer ({started.error}); {advice}")
        self._width = 1 + started.channels
        offer = Offer(labels=numbered(started.channels), rate=started.rate, labelled=False)
        montage, columns = layout(offer, self._stream, self._profiles)
        self._columns = [1 + column for column in columns]
        self._gaps = self._board.counter and CounterGaps(self._board.counter)
        return montage

    def _address(self) -> Start:
        if self._board.link != "serial":
            return Start(self._board.id, mac_address=self._stream.port or "")
        self.port = self._stream.port or ports.find_dongle(self._board.usb)
        self._claim = ports.claim(self.port)
        return Start(self._board.id, serial_port=self.port)

    def _pull(self, timeout: float, at_least: int) -> np.ndarray:
        assert self._driver
        answer = self._driver.ask(Pull(timeout, at_least), timeout + STALL_S)
        rows = np.frombuffer(answer).reshape(-1, self._width)
        if not len(rows) and self.port and not Path(self.port).exists():
            raise SourceError("disconnected", f"the dongle at {self.port} has been unplugged")
        samples = rows[:, self._columns]
        return self._gaps.fill(samples, rows[:, 0]) if self._gaps else samples

    def close(self) -> None:
        if self._driver:
            self._driver.end()
        if self._claim is not None:
            os.close(self._claim)
        self._driver = self._claim = None

    def __exit__(self, *_: object) -> None:
        self.close()
        if self._spare:
            self._spare.end()
            self._spare = None
