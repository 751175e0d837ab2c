"""Whether a signal comes from a head, now: not from a signal generator, and not from a recording."""

from collections import deque
from collections.abc import Callable
from typing import Literal

import numpy as np

from eegauthd.dsp.frontend import Frame
from eegauthd.identity.model import Embedder
from eegauthd.identity.replay import Fingerprinter, ReplayAlarm, ReplayMemory

_LOOKS_TO_JUDGE = 3
_KEPT_FINGERPRINTS = 4096
_SLOW_HZ, _FAST_HZ, _RHYTHM_HZ = (3, 14), (28, 45), (7, 27)
_LEAST_FALL = 0.6  # natural log of slow over fast power; white noise has 0
_LEAST_FLOOR = -9.0  # natural log of median over peak power; pure tones have nothing between them
_FORGETTING = 0.15


class Liveness:
    """Looks at one usable frame a second. Without a `memory`, it finds no replay.

    Medians of the spectrum ignore peaks, so sine waves on white noise look as white as the noise.
    """

    def __init__(self, model: Embedder, hop: float, memory: ReplayMemory | None) -> None:
        self.fault: Literal["not_eeg", "replay"] | None = None
        self.fingerprints: deque[int] = deque(maxlen=_KEPT_FINGERPRINTS)
        self._rate, self._hop, self._memory = model.signal.rate, hop, memory
        self._fingerprinter, self._alarm = Fingerprinter(self._rate, len(model.montage.sites)), ReplayAlarm()
        self._looks, self._shape = 0, np.zeros(2)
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
        self._shape += max(1 / self._looks, _FORGETTING) * (shape - self._shape)
        prints, channels = self._fingerprinter.take(frame)
        self.fingerprints.extend(prints.tolist())
        known = np.zeros(len(prints), bool) if self._memory is None else self._memory.swap(prints)
        replayed = self._alarm.add(known if enrolled is None else known | enrolled(prints), channels)
        synthetic = self.judged and (self._shape < (_LEAST_FALL, _LEAST_FLOOR)).any()
        self.fault = "not_eeg" if synthetic else "replay" if replayed else None

    def _spectral_shape(self, signal: np.ndarray) -> np.ndarray:
        samples = signal.shape[1]
        power = np.abs(np.fft.rfft(signal * np.hanning(samples).astype(np.float32))) ** 2 + 1e-12
        bands = [[round(f * samples / self._rate) for f in band] for band in (_SLOW_HZ, _FAST_HZ, _RHYTHM_HZ)]
        slow, fast, rhythm = (np.sort(power[:, low:high])[:, (high - low) // 2] for low, high in bands)
        return np.log([slow / fast, rhythm / power[:, bands[0][0] : bands[1][1]].max(axis=1)]).mean(axis=1)
