"""What every source of samples offers."""

import time
from abc import ABC, abstractmethod
from typing import Self

import numpy as np

from eegauthd.dsp.montage import Montage
from eegauthd.errors import UserError
from eegauthd.events import Reason
from eegauthd.sources.profiles import StreamAdvice

STALL_S = 1.5  # without a sample, after which there is no signal
MAX_SILENCE_S = 12.0  # a live stream that is back within this is still the same stream
SHORT_SILENCE_S = 3.0  # the limit where somebody is waiting, or no sample has come yet


class SourceError(UserError):
    """A condition that may pass, so that it is worth opening the source again."""

    def __init__(self, reason: Reason, problem: str, advice: str | None = None) -> None:
        super().__init__(f"{problem}; {advice}" if advice else problem)
        self.reason: Reason = reason
        self.problem, self.advice = problem, advice


class Source(ABC):
    """A stream of samples. As a context manager it closes on exit; it is opened with `open`."""

    live = False
    measured_rate: float | None = None
    rate_confirmed = True  # false until a live stream is known to run at the rate it declares
    max_silence = MAX_SILENCE_S
    advice = StreamAdvice()

    @abstractmethod
    def open(self) -> Montage:
        """Connect, which may be done again after `close`."""

    @abstractmethod
    def read(self, timeout: float, at_least: int = 1) -> np.ndarray:
        """Wait for `at_least` samples or `timeout` seconds, and return all that there are, maybe none.

        They are (samples, channels) float64 microvolts, with a row of NaN for each one lost. After a
        dropout, its rows of NaN come before any later sample. Raises SourceError if the stream is lost,
        is silent for `max_silence` seconds or runs at the wrong rate, and EOFError at its end.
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
