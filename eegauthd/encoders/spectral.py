"""The features of each channel and each pair of channels, from which wearers are followed and recognised.

They are written once, for numpy arrays and for torch tensors alike, so torch is needed only on a GPU.
"""

from collections.abc import Sequence
from functools import cached_property, lru_cache
from itertools import pairwise
from typing import Any, Literal, NamedTuple

import msgspec
import numpy as np
from array_api_compat import array_namespace, device

from eegauthd.dsp.frame import Setup
from eegauthd.dsp.signal_spec import SignalSpec

Array = Any  # a numpy.ndarray or a torch.Tensor
Bands = tuple[tuple[float, float], ...]
Kind = Literal["power", "moment", "real", "imaginary", "ratio", "bipolar"]

MOMENTS = 6
SLOPE_KURTOSIS = -2  # its place among a channel's features
ABOVE_MAINS: Bands = ((52, 58), (63, 75), (77, 95))
_SPOILT_BINS = 2
_FLOOR = 1e-6
_MAX_COHERENCE = 0.98
_SMOOTHING_S = 1 / 16


class FeatureSet(msgspec.Struct, frozen=True, kw_only=True):
    """Which features there are. A band that does not lie below Nyquist is left out."""

    window: float = 2.0
    max_rate: float = 256.0
    high_pass_hz: float = 0.7
    fine: Bands = tuple(pairwise([*range(1, 14), 15, 17, 20, 23, 27, 32, 38, 45]))
    broad: Bands = tuple(pairwise([1, 4, 8, 13, 20, 30, 45]))
    most_pairs: int = 64
    ratios: bool = False


def brainprint_features(window: float, max_rate: float, above_mains: bool) -> FeatureSet:
    usual, more = FeatureSet(), ABOVE_MAINS if above_mains else ()
    return FeatureSet(window=window, max_rate=max_rate, fine=usual.fine + more, broad=usual.broad + more)


class Feature(NamedTuple):
    kind: Kind
    band: tuple[float, float]  # of a moment: its number, and 0

    @property
    def antisymmetric(self) -> bool:
        return self.kind in ("imaginary", "ratio")


def channel_pairs(channels: int, most: int) -> np.ndarray:
    """(2, pairs): every pair if `most` allows, else each channel with the next few, as if in a ring."""
    first, second = np.triu_indices(channels, 1)
    if len(first) <= most:
        return np.stack([first, second])
    near = np.minimum(second - first, channels + first - second) <= max(1, most // channels)
    return np.stack([first[near], second[near]])


class SpectralFeatures:
    """(batch, channels, samples) to one row a window: the features of each channel, then of each pair.

    A channel has its log power in the `fine` bands, then the skewness and the log kurtosis of the signal, of
    its slope and of its smoothed slope, which carry the shape of blinks and of alpha waves.

    A pair with cross-spectrum S and powers P, Q has, in each `broad` band, the real and imaginary parts of
    the coherency S / sqrt(PQ) (Nolte et al., 2004), whose modulus is Fisher-transformed; with `ratios`,
    log(P / Q) / 2; and log(P + Q - 2 Re S), the power that a bipolar lead would see.
    """

    def __init__(self, chosen: FeatureSet, channels: int, rate: float) -> None:
        band = (chosen.high_pass_hz, 0.45 * chosen.max_rate)
        self.signal = SignalSpec(min(rate, chosen.max_rate), chosen.window, band, notch=True)
        self.chosen, self.channels, self.pairs = chosen, channels, channel_pairs(channels, chosen.most_pairs)
        rate, samples = self.signal.rate, self.signal.samples
        hertz = np.fft.rfftfreq(samples, 1 / rate)
        fine, broad = _within(hertz, chosen.fine), _within(hertz, chosen.broad)
        kinds: list[Kind] = (
            ["real", "imaginary", "ratio", "bipolar"] if chosen.ratios else ["real", "imaginary", "bipolar"]
        )
        self.of_channel = [Feature("power", b) for b in fine] + [
            Feature("moment", (k, 0)) for k in range(MOMENTS)
        ]
        self.of_pair = [Feature(kind, b) for kind in kinds for b in broad]
        self._bins = int(hertz.searchsorted(max(high for _, high in [*fine, *broad])))
        self._width = max(2, round(_SMOOTHING_S * rate))
        edge = np.minimum(np.arange(samples) + 0.5, np.arange(samples, 0, -1) - 0.5) / (samples / 8)
        taper = np.sin(np.pi / 2 * edge.clip(max=1))[1:] ** 2 * rate / 250 / np.sqrt(samples)  # Tukey
        weights = [taper, _band_means(hertz[: self._bins], fine), _band_means(hertz[: self._bins], broad)]
        self._constants = {"cpu": [*(w.astype(np.float32) for w in weights), *self.pairs]}

    def __call__(self, windows: Array) -> Array:
        xp = np if isinstance(windows, np.ndarray) else array_namespace(windows)
        taper, fine, broad, first, second = self._constants_for(windows)
        # The slope has a far flatter spectrum than the signal, so a blink does not leak into every band.
        slope = windows[..., 1:] - windows[..., :-1]
        spectrum = xp.fft.rfft(slope * taper, n=windows.shape[-1])[..., : self._bins]
        conjugate = xp.conj(spectrum)
        power = (spectrum * conjugate).real + _FLOOR
        channels = xp.concat([xp.log(power @ fine), *self._moments(xp, windows, slope)], axis=-1)

        cross, powers = spectrum[:, first] * conjugate[:, second], power @ broad
        together, lagged = (cross.real + 0) @ broad, (cross.imag + 0) @ broad  # + 0: contiguous
        p, q = powers[:, first], powers[:, second]
        size = xp.hypot(together, lagged) + _FLOOR**2
        stretch = xp.atanh(_MAX_COHERENCE * size / xp.sqrt(p * q)) / size
        ratio = [xp.log(p / q) / 2] if self.chosen.ratios else []
        bipolar = xp.log(1.001 * (p + q) - 2 * together)
        pairs = xp.concat([together * stretch, lagged * stretch, *ratio, bipolar], axis=-1)
        rows = len(windows)
        return xp.concat(
            [channels.reshape(rows, -1), pairs.reshape(rows, len(first) * len(self.of_pair))], axis=1
        )

    @property
    def size(self) -> int:
        return len(self.sources)

    @cached_property
    def sources(self) -> np.ndarray:
        """(features, channels): which channels each feature is made from."""
        own = np.eye(self.channels, dtype=bool)
        return np.r_[own.repeat(len(self.of_channel), 0), own[self.pairs].any(0).repeat(len(self.of_pair), 0)]

    @cached_property
    def features(self) -> list[Feature]:
        return self.of_channel * self.channels + self.of_pair * self.pairs.shape[1]

    @cached_property
    def _edges(self) -> np.ndarray:
        return np.array([feature.band for feature in self.features]).T

    def spoilt(self, good: np.ndarray, setup: Setup) -> np.ndarray | None:
        """Which features depend on a bad channel, on discounted frequencies, or on a tone's shape."""
        if good.all() and not (setup.discounted.any() or setup.lined.any()):
            return None
        spoilt = np.zeros(self.size, bool)
        if len(hertz := setup.discounted.nonzero()[0] / self.signal.window):
            low, high = self._edges
            spoilt |= hertz.searchsorted(high) - hertz.searchsorted(low) >= _SPOILT_BINS
        if not good.all():
            spoilt |= self.sources[:, ~good].any(1)
        if setup.lined.any():
            spoilt |= (self._edges[1] == 0) & self.sources[:, setup.lined].any(1)
        return spoilt

    def translate(self, rows: np.ndarray, other: "SpectralFeatures", channels: Sequence[int]) -> np.ndarray:
        """`other`'s rows as these features, where our channel k is its `channels[k]`. NaN where it lacks."""
        columns, sign = _translation(self, other, tuple(channels))
        return np.where(columns < 0, np.nan, rows[..., columns] * sign).astype(np.float32)

    def _constants_for(self, windows: Array) -> list[Array]:
        if isinstance(windows, np.ndarray):
            return self._constants["cpu"]
        if (place := f"torch {device(windows)}") not in self._constants:
            xp = array_namespace(windows)
            self._constants[place] = [
                xp.asarray(c.copy(), device=device(windows)) for c in self._constants["cpu"]
            ]
        return self._constants[place]

    def _moments(self, xp: Any, windows: Array, slope: Array) -> tuple[Array, Array]:
        """Squashed skewness and log kurtosis, each (batch, channels, 3)."""
        width = self._width
        span = windows.shape[-1] - width - width // 2
        sums = windows.cumsum(-1)
        means = (sums[..., width:] - sums[..., :-width]) / width
        signals = [windows[..., -span:], slope[..., -span:], means[..., -span:] - means[..., :span]]
        stacked = xp.concat(signals, axis=-1).reshape(*windows.shape[:2], 3, span)
        centred = stacked - stacked.sum(-1)[..., None] / span
        square = centred * centred
        variance = xp.vecdot(centred, centred) / span + _FLOOR
        skewness = xp.vecdot(square, centred) / span / variance**1.5
        kurtosis = xp.vecdot(square, square) / span / (variance * variance)
        return xp.asinh(skewness), xp.log(kurtosis + _FLOOR)


spectral_features = lru_cache(maxsize=32)(SpectralFeatures)


@lru_cache(maxsize=32)
def _translation(
    ours: SpectralFeatures, theirs: SpectralFeatures, channels: tuple[int, ...]
) -> tuple[np.ndarray, np.ndarray]:
    """Their column for each of our features, or -1; and -1 where its pair is the other way round."""
    index = {
        (f, frozenset(np.flatnonzero(s).tolist())): at
        for at, (f, s) in enumerate(zip(theirs.features, theirs.sources, strict=True))
    }
    columns, signs = [], []
    for feature, sources in zip(ours.features, ours.sources, strict=True):
        own = [channels[k] for k in np.flatnonzero(sources)]
        columns.append(index.get((feature, frozenset(own)), -1))
        signs.append(-1 if feature.antisymmetric and own[0] > own[1] else 1)
    return np.array(columns), np.array(signs, np.float32)


def _within(hertz: np.ndarray, bands: Bands) -> Bands:
    """The bands that lie below Nyquist and hold a bin."""
    return tuple(
        (low, high) for low, high in bands if high <= hertz[-1] and ((hertz >= low) & (hertz < high)).any()
    )


def _band_means(hertz: np.ndarray, bands: Bands) -> np.ndarray:
    """(bins, bands) averaging weights."""
    inside = np.stack([(hertz >= low) & (hertz < high) for low, high in bands], 1)
    return inside / inside.sum(axis=0)
