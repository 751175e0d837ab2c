"""The features of each channel and each pair of channels that `brainprint` and `any` are built on."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import torch

from eegauthd.encoders.portable import Array, Portable, namespace

Bands = Sequence[tuple[float, float]]

HIGH_PASS_HZ = 0.7
BROAD: Bands = tuple(pairwise([1, 4, 8, 13, 20, 30, 45]))
FINE: Bands = tuple(pairwise([*range(1, 14), 15, 17, 20, 23, 27, 32, 38, 45]))
ABOVE_MAINS: Bands = ((52, 58), (63, 75), (77, 95))
MOMENTS = 6

_FLOOR = 1e-6
_MAX_COHERENCE = 0.98
_SMOOTHING_S = 1 / 16


def channel_pairs(channels: int, most: int) -> np.ndarray:
    """(2, pairs): every pair if `most` allows, else each channel with the next few, as if in a ring."""
    first, second = np.triu_indices(channels, 1)
    if len(first) <= most:
        return np.stack([first, second])
    near = np.minimum(second - first, channels + first - second) <= max(1, most // channels)
    return np.stack([first[near], second[near]])


class Layout(NamedTuple):
    """Facts about each feature."""

    sources: np.ndarray  # (features, channels): which channels it is made from
    hertz: np.ndarray  # its band's lower edge, or 0
    gains: np.ndarray  # (features, channels): roughly how it moves with the log of each channel's gain


class SpectralFeatures(Portable):
    """(batch, channels, samples) to one row a window: the features of each channel, then of each pair.

    A channel has its log power in the `fine` bands, then the skewness and the log kurtosis of the signal, of
    its slope and of its smoothed slope, which carry the shape of blinks and of alpha waves.

    A pair has, in each `broad` band, the real and the imaginary coherency (Fisher-transformed) and the log
    power of the difference, which is what a bipolar lead would see. `ratios` adds the log ratio of the two
    powers, for a model that takes each pair alone.
    """

    def __init__(
        self, rate: float, samples: int, pairs: np.ndarray, fine: Bands, broad: Bands, ratios: bool
    ) -> None:
        super().__init__()
        hertz = np.fft.rfftfreq(samples, 1 / rate)
        self.pairs, self.fine_bands, self.broad_bands = pairs, _within(hertz, fine), _within(hertz, broad)
        self._bins = int(hertz.searchsorted(max(high for _, high in [*self.fine_bands, *self.broad_bands])))
        self._ratios = ratios
        self._width = max(2, round(_SMOOTHING_S * rate))
        edge = np.minimum(np.arange(samples) + 0.5, np.arange(samples, 0, -1) - 0.5) / (samples / 8)
        span = samples - self._width - self._width // 2
        buffers = {
            "taper": np.sin(np.pi / 2 * edge.clip(max=1))[1:] ** 2 * rate / 250 / np.sqrt(samples),  # Tukey
            "fine": _band_means(hertz[: self._bins], self.fine_bands),
            "broad": _band_means(hertz[: self._bins], self.broad_bands),
            "average": np.full((span, 1), 1 / span),
        }
        for name, values in buffers.items():
            self.register_buffer(name, torch.tensor(values, dtype=torch.float32), persistent=False)
        self.register_buffer("first", torch.tensor(pairs[0]), persistent=False)
        self.register_buffer("second", torch.tensor(pairs[1]), persistent=False)

    def forward(self, windows: Array) -> Array:
        xp, own = namespace(windows), self.tensors_for(windows)
        # The slope has a far flatter spectrum than the signal, so a blink does not leak into every band.
        slope = windows[..., 1:] - windows[..., :-1]
        spectrum = xp.fft.rfft(slope * own.taper, windows.shape[-1])[..., : self._bins]
        conjugate = spectrum.conj()
        power = (spectrum * conjugate).real + _FLOOR
        channels = xp.concatenate([xp.log(power @ own.fine), *self._moments(windows, slope)], -1)

        cross, broad = spectrum[:, own.first] * conjugate[:, own.second], power @ own.broad
        together, lagged = (cross.real + 0) @ own.broad, (cross.imag + 0) @ own.broad  # + 0: contiguous
        p, q = broad[:, own.first], broad[:, own.second]
        size = xp.hypot(together, lagged) + _FLOOR**2
        stretch = xp.atanh(_MAX_COHERENCE * size / xp.sqrt(p * q)) / size
        bipolar = xp.log(1.001 * (p + q) - 2 * together)
        ratio = [xp.log(p / q) / 2] if self._ratios else []
        pairs = xp.concatenate([together * stretch, lagged * stretch, *ratio, bipolar], -1)
        rows = len(windows)
        return xp.concatenate(
            [channels.reshape(rows, -1), pairs.reshape(rows, len(self.pairs[0]) * pairs.shape[-1])], 1
        )

    def _moments(self, windows: Array, slope: Array) -> tuple[Array, Array]:
        """Squashed skewness and log kurtosis, each (batch, channels, 3)."""
        xp, average = namespace(windows), self.tensors_for(windows).average
        width, span = self._width, len(average)
        sums = windows.cumsum(-1)
        means = (sums[..., width:] - sums[..., :-width]) / width
        signals = [windows[..., -span:], slope[..., -span:], means[..., -span:] - means[..., :span]]
        stacked = xp.concatenate(signals, -1).reshape(-1, span)
        centred = stacked - stacked @ average
        square = centred * centred
        variance = square @ average + _FLOOR
        skewness = (square * centred) @ average / variance**1.5
        kurtosis = (square * square) @ average / (variance * variance)
        shape = (*windows.shape[:2], 3)
        return xp.asinh(skewness).reshape(shape), xp.log(kurtosis + _FLOOR).reshape(shape)

    def layout(self, channels: int) -> Layout:
        own, bands, kinds = np.eye(channels), len(self.broad_bands), 3 + self._ratios
        first, second = own[self.pairs]
        per_channel = np.array([(low, 2) for low, _ in self.fine_bands] + [(0, 0)] * MOMENTS)
        by_kind = [0 * first, 0 * first, *[first - second] * self._ratios, first + second]
        sources = np.r_[own.repeat(len(per_channel), 0), (first + second).repeat(kinds * bands, 0)]
        return Layout(
            sources=sources > 0,
            hertz=np.r_[
                np.tile(per_channel[:, 0], channels),
                [low for low, _ in self.broad_bands] * kinds * len(first),
            ],
            gains=np.r_[
                np.kron(own, per_channel[:, 1:]), np.stack(by_kind, 1).repeat(bands, 1).reshape(-1, channels)
            ],
        )


def _within(hertz: np.ndarray, bands: Bands) -> Bands:
    """The bands that lie below Nyquist and hold a bin."""
    return [
        (low, high) for low, high in bands if high <= hertz[-1] and ((hertz >= low) & (hertz < high)).any()
    ]


def _band_means(hertz: np.ndarray, bands: Bands) -> np.ndarray:
    """(bins, bands) averaging weights."""
    inside = np.stack([(hertz >= low) & (hertz < high) for low, high in bands], 1)
    return inside / inside.sum(axis=0)
