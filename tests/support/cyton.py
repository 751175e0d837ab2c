"""An OpenBCI Cyton, with or without a Daisy, on a pseudo-terminal that BrainFlow's real driver can open."""

import os
import select
import threading
import time
import tty
from contextlib import suppress

import numpy as np

MICROVOLTS_A_COUNT = 4.5e6 / 24 / (2**23 - 1)
PACKET_RATE = 250


class Cyton:
    """Plays `samples`, (n, 8) or with a Daisy (n, 16) microvolts, round and round. Its port is a symlink.

    `on` is the board's switch, `lose(number)` says whether a packet is lost, and `burst` is how many
    packets the dongle gathers before it sends them.
    """

    def __init__(self, port, samples, *, on=True, lose=lambda number: False, burst=5):
        self.port, self.on, self.lose, self.burst = port, on, lose, burst
        self.streaming = False
        self.play(samples)

    def play(self, samples):
        self.daisy = samples.shape[1] == 16
        counts = np.clip(np.round(samples / MICROVOLTS_A_COUNT), -(2**23), 2**23 - 1).astype(">i4")
        if self.daisy:  # even packets carry channels 9-16, and odd ones 1-8
            counts = np.roll(counts, 8, axis=1).reshape(-1, 8)
        self._payloads = np.ascontiguousarray(counts, ">i4").view(np.uint8).reshape(-1, 8, 4)[:, :, 1:]
        self._next = 0

    def plug_in(self):
        self._master, self._slave = os.openpty()
        tty.setraw(self._slave)
        os.set_blocking(self._master, False)
        self.port.symlink_to(os.ttyname(self._slave))
        self._unplugged = threading.Event()
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    def unplug(self):
        self._unplugged.set()
        self._thread.join()
        self.streaming = False
        self.port.unlink()
        os.close(self._master)
        os.close(self._slave)

    def __enter__(self):
        self.plug_in()
        return self

    def __exit__(self, *_):
        if not self._unplugged.is_set():
            self.unplug()

    def _run(self):
        while not self._unplugged.is_set():
            pause = min(max(0, self._due - time.monotonic()), 0.02) if self.streaming else 0.02
            if select.select([self._master], [], [], pause)[0]:
                for command in os.read(self._master, 64).decode():
                    self._obey(command)
            self.streaming &= self.on
            while self.streaming and time.monotonic() >= self._due:
                numbers = range(self._next, self._next + self.burst)
                self._send(b"".join(self._packet(number) for number in numbers if not self.lose(number)))
                self._next += self.burst
                self._due += self.burst / PACKET_RATE

    def _obey(self, command):
        if not self.on:
            self._send(b"Failure: Communications timeout - Device failed to poll Host$$$")
        elif command == "v":
            daisy = b"On Daisy ADS1299 Device ID: 0x3E\n" if self.daisy else b""
            self._send(b"OpenBCI V3 8-16 channel\n" + daisy + b"Firmware: v3.1.2\n$$$")
        elif command == "d":
            self._send(b"updating channel settings to default$$$")
        elif command in "bs":
            self.streaming = command == "b"
            self._due = time.monotonic()

    def _packet(self, number):
        payload = self._payloads[number % len(self._payloads)].tobytes()
        return bytes([0xA0, number % 256]) + payload + bytes(6) + b"\xc0"

    def _send(self, data):
        with suppress(BlockingIOError):  # nobody is reading
            os.write(self._master, data)
