"""What every source of samples offers."""

import time
from abc import ABC, abstractmethod
from typing import Self

import numpy as np

from eegauthd.dsp.montage import Montage
from eegauthd.errors import UserError
from eegauthd.events import Reason

STALL_S = 1.5  # without a sample


class SourceError(UserError):
    """A condition that may pass, so that it is worth opening the source again."""

    def __init__(self, reason: Reason, message: str) -> None:
        super().__init__(message)
        self.reason: Reason = reason


class Source(ABC):
    """A stream of samples. As a context manager it closes on exit; it is opened with `open`."""

    live = False
    measured_rate: float | None = None
    rate_confirmed = True  # false until a live stream is known to run at the rate it declares

    @abstractmethod
    def open(self) -> Montage:
        """Connect, which may be done again after `close`."""

    @abstractmethod
    def read(self, timeout: float, at_least: int = 1) -> np.ndarray:
        """Wait for `at_least` samples or `timeout` seconds, and return all that there are, maybe none.

        They are (samples, channels) float64 microvolts, with a row of NaN for each one lost. Raises
        SourceError if the stream is lost, stalls or runs at the wrong rate, and EOFError at its end.
        """

    @abstractmethod
    def close(self) -> None:
        """Release the device. Harmless if it is not open."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def open_patiently(source: Source, seconds: float = 3.0) -> Montage:
    """Open a source that may have been started only a moment ago."""
    deadline = time.monotonic() + seconds
    while True:
        try:
            return source.open()
        except SourceError as error:
            if error.reason != "not_found" or time.monotonic() > deadline:
                raise
        time.sleep(0.25)
