"""Samples from a Lab Streaming Layer outlet."""

import time
from typing import Any

import numpy as np

from eegauthd.config import Stream
from eegauthd.dsp.montage import Montage
from eegauthd.sources.base import SourceError
from eegauthd.sources.layout import layout
from eegauthd.sources.liblsl import Scope, describe, find_streams, load_pylsl
from eegauthd.sources.live import LiveSource
from eegauthd.sources.lsl_gaps import LslGaps
from eegauthd.sources.lsl_metadata import (
    could_be_headset,
    is_eeg,
    is_signal,
    outlet_profile,
    read_metadata,
    read_scales,
)
from eegauthd.sources.profiles import Profiles, StreamAdvice, find_profile

_BUFFER_S = 30
_CONNECT_S = 3.0
_PULL_SAMPLES = 2048
_MOST_LISTED = 8


class LslSource(LiveSource):
    def __init__(self, name: str, stream: Stream, profiles: Profiles, scope: Scope) -> None:
        super().__init__(f"the LSL stream {name}")
        self._name, self._stream, self._profiles, self._scope = name, stream, profiles, scope
        self._inlet: Any = None

    def _connect(self) -> Montage:
        self._pylsl = load_pylsl(self._scope)
        streams = find_streams(self._scope)
        found = choose_outlet(self._name, streams)
        # With recovery on, liblsl would silently carry on with any look-alike of a closed outlet.
        self._inlet = self._pylsl.StreamInlet(found, max_buflen=_BUFFER_S, recover=False, as_numpy=True)
        try:
            info = self._inlet.info(_CONNECT_S)
            metadata = read_metadata(info, self._profiles)
            montage, columns = layout(metadata, self._stream, self._profiles)
            self._inlet.open_stream(_CONNECT_S)
        except RuntimeError as error:
            raise self._source_error(error) from None
        except SourceError as error:
            listed = list_outlets(sorted(streams, key=lambda info: info is not found))
            others = "" if could_be_headset(found, self._profiles) else f"; found {listed}"
            raise SourceError(error.reason, f"{self.title}: {error}{others}") from error
        self._columns = np.array(columns)
        self._scales = read_scales(info, self._stream.device or metadata.device, self._profiles)
        sender = outlet_profile(found, self._profiles) or find_profile(
            self._profiles, self._stream.device or ""
        )
        self.advice = sender.advice if sender else StreamAdvice()
        self._gaps = LslGaps(montage)
        return montage

    def _pull(self, timeout: float, at_least: int) -> np.ndarray:
        try:
            samples, stamps = self._inlet.pull_chunk(timeout, min(at_least, _PULL_SAMPLES))
            if self._inlet.samples_available():
                more, later = self._inlet.pull_chunk(0.0, _PULL_SAMPLES)
                samples, stamps = np.concatenate([samples, more]), np.concatenate([stamps, later])
        except RuntimeError as error:
            raise self._source_error(error) from None
        return self._gaps.fill((samples * self._scales).take(self._columns, 1), stamps, time.monotonic())

    def _holding(self) -> bool:
        return self._gaps.holding

    def close(self) -> None:
        self._inlet = None  # pylsl disconnects when the inlet is collected

    def _source_error(self, error: RuntimeError) -> SourceError:
        if isinstance(error, self._pylsl.util.LostError):
            return SourceError("disconnected", f"{self.title} has closed")
        return SourceError("device_error", f"{self.title} does not answer: {error}")


def choose_outlet(name: str, streams: list[Any]) -> Any:
    """The one outlet called `name`, of any type. Where motion and pulse outlets share it, that of EEG."""
    named = [info for info in streams if info.name() == name and is_signal(info)]
    candidates = [info for info in named if is_eeg(info)] or named
    if len(candidates) > 1:
        raise SourceError(
            "ambiguous", f"{len(candidates)} LSL streams are called {name}: {list_outlets(candidates)}"
        )
    if not candidates:
        raise SourceError(
            "not_found", f"no LSL stream of regular samples is called {name}; found {list_outlets(streams)}"
        )
    return candidates[0]


def list_outlets(streams: list[Any]) -> str:
    more = f" and {len(streams) - _MOST_LISTED} more" if len(streams) > _MOST_LISTED else ""
    return ", ".join(map(describe, streams[:_MOST_LISTED])) + more or "none"
