"""Whether a signal comes from a head, now: not from a signal generator, and not from a recording."""

from collections import deque
from collections.abc import Callable
from typing import Literal

import numpy as np

from eegauthd.dsp.frontend import CONTEXT_S, Frame
from eegauthd.identity.model import Embedder
from eegauthd.identity.replay import Fingerprinter, ReplayAlarm, ReplayMemory

_LOOKS_TO_JUDGE = 3
_KEPT_FINGERPRINTS = 4096
_BANDS_HZ, _RHYTHMS_HZ, _PEAKS_HZ = ((1, 6), (6, 16), (16, 30), (30, 45), (63, 95)), (7, 27), (5, 45)
_WHITE_WITHIN, _WHITE_DOUBT = 0.45, 1.5  # natural logs between bands; the doubt shrinks as looks add up
_LEAST_FLOOR = -6.8  # natural log of median over peak power; pure tones have nothing between them
_REMEMBERED_LOOKS = 10


class Liveness:
    """Looks at one usable frame a second. Without a `memory`, it finds no replay.

    Medians of the spectrum ignore peaks, so sine waves on white noise look as white as the noise.
    """

    def __init__(self, model: Embedder, hop: float, memory: ReplayMemory | None) -> None:
        self.fault: Literal["not_eeg", "replay"] | None = None
        self.fingerprints: deque[int] = deque(maxlen=_KEPT_FINGERPRINTS)
        self._rate, self._hop, self._memory = model.signal.rate, hop, memory
        self._fingerprinter, self._alarm = Fingerprinter(self._rate, len(model.montage.sites)), ReplayAlarm()
        samples = round(max(CONTEXT_S, model.signal.window) * self._rate)
        bands = [
            *(band for band in _BANDS_HZ if band[1] < 0.45 * self._rate or band[1] <= 45),
            _RHYTHMS_HZ,
            _PEAKS_HZ,
        ]
        *self._bins, peaks = [[round(hertz * samples / self._rate) for hertz in band] for band in bands]
        self._peak_bins, self._taper = slice(*peaks), np.hanning(samples).astype(np.float32)
        self._looks, self._shape = 0, np.zeros(len(self._bins))
        self._wait = 0.0  # so a look falls on a second's first hop, and the tests on its last

    @property
    def judged(self) -> bool:
        return self._looks >= _LOOKS_TO_JUDGE

    def add(self, frame: Frame, enrolled: Callable[[np.ndarray], np.ndarray] | None = None) -> None:
        """Take every usable frame. `enrolled` says which fingerprints were seen at an enrolment."""
        if self._wait < 1e-6:
            self._wait += 1
            self._look(frame, enrolled)
        self._wait -= self._hop

    def _look(self, frame: Frame, enrolled: Callable[[np.ndarray], np.ndarray] | None) -> None:
        assert frame.context is not None
        self._looks += 1
        shape = self._spectral_shape(frame.context[frame.good])
        looks = min(self._looks, _REMEMBERED_LOOKS)
        self._shape += (shape - self._shape) / looks
        prints, channels = self._fingerprinter.take(frame)
        self.fingerprints.extend(prints.tolist())
        known = np.zeros(len(prints), bool) if self._memory is None else self._memory.swap(prints)
        replayed = self._alarm.add(known if enrolled is None else known | enrolled(prints), channels)
        *levels, floor = self._shape.tolist()
        white = _WHITE_WITHIN + _WHITE_DOUBT / (looks * len(frame.good)) ** 0.5
        synthetic = self.judged and (max(levels) - min(levels) < white or floor < _LEAST_FLOOR)
        self.fault = "not_eeg" if synthetic else "replay" if replayed else None

    def _spectral_shape(self, signal: np.ndarray) -> np.ndarray:
        """Log median power in each band, then in the rhythms' over the highest peak; mean of channels."""
        spectrum = np.fft.rfft(signal * self._taper)
        power = spectrum.real**2 + spectrum.imag**2 + 1e-12
        medians = np.array([np.sort(power[:, low:high])[:, (high - low) // 2] for low, high in self._bins])
        medians[-1] /= power[:, self._peak_bins].max(axis=1)
        return np.log(medians).sum(axis=1) / len(signal)
