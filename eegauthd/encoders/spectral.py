"""The features of each channel and each pair of channels that `brainprint` and `any` are built on."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import torch
from torch import nn

Bands = Sequence[tuple[float, float]]

BROAD: Bands = tuple(pairwise([1, 4, 8, 13, 20, 30, 45]))
FINE: Bands = tuple(pairwise([*range(1, 14), 15, 17, 20, 23, 27, 32, 38, 45]))
ABOVE_MAINS: Bands = ((63, 75), (75, 95))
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


class SpectralFeatures(nn.Module):
    """(batch, channels, samples) to features of channels and of pairs: (batch, channels | pairs, features).

    A channel has its log power in the `fine` bands, then the skewness and log kurtosis of the signal, of its
    slope and of its smoothed slope, which carry the shape of blinks and of alpha waves, then `cepstra`
    cepstral coefficients.

    A pair has, in each `broad` band, the real and the imaginary coherency (Fisher-transformed), the log
    ratio of the two powers, and the log power of the difference relative to their sum.
    """

    taper: torch.Tensor
    smoothing: torch.Tensor
    fine: torch.Tensor
    broad: torch.Tensor
    cosines: torch.Tensor
    pairs: torch.Tensor

    def __init__(
        self, rate: float, samples: int, pairs: np.ndarray, fine: Bands, broad: Bands, cepstra: int = 0
    ) -> None:
        super().__init__()
        hertz = np.fft.rfftfreq(samples, 1 / rate)
        fine_mean, broad_mean = _band_means(hertz, fine), _band_means(hertz, broad)
        self.bins = int(np.flatnonzero(np.c_[fine_mean, broad_mean].any(axis=1))[-1]) + 1
        edge = np.minimum(np.arange(samples) + 0.5, np.arange(samples, 0, -1) - 0.5) / (samples / 8)
        buffers = {
            "taper": np.sin(np.pi / 2 * edge.clip(max=1))[1:] ** 2 * rate / 250 / np.sqrt(samples),
            "smoothing": _smoothed_slope(samples, max(2, round(_SMOOTHING_S * rate))),
            "fine": fine_mean[: self.bins],
            "broad": broad_mean[: self.bins],
            "cosines": _cosines(fine_mean[: self.bins].any(axis=1), cepstra),
        }
        for name, values in buffers.items():
            self.register_buffer(name, torch.tensor(values, dtype=torch.float32), persistent=False)
        self.register_buffer("pairs", torch.tensor(pairs), persistent=False)
        self.channel_features, self.pair_features = (
            self.fine.shape[1] + MOMENTS + cepstra,
            4 * self.broad.shape[1],
        )

    def forward(self, windows: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        # The slope has a far flatter spectrum than the signal, so a blink does not leak into every band.
        slope = windows.diff()
        spectrum = torch.fft.rfft(slope * self.taper, windows.shape[-1])[..., : self.bins]
        real, imaginary = spectrum.real.contiguous(), spectrum.imag.contiguous()
        power = real * real + imaginary * imaginary
        moments = [
            *_moments(torch.stack([windows[..., 1:], slope])),
            *_moments((windows @ self.smoothing)[None]),
        ]
        cepstrum = [(power + _FLOOR).log() @ self.cosines] if self.cosines.shape[1] else []
        channels = torch.cat([(power @ self.fine + _FLOOR).log(), *moments, *cepstrum], -1)
        return channels, self._pair_features(real, imaginary, power @ self.broad + _FLOOR)

    def _pair_features(
        self, real: torch.Tensor, imaginary: torch.Tensor, power: torch.Tensor
    ) -> torch.Tensor:
        (a, c), (b, d), (p, q) = (x[:, self.pairs].unbind(1) for x in (real, imaginary, power))
        together, lagged = (a * c + b * d) @ self.broad, (b * c - a * d) @ self.broad
        size = torch.hypot(together, lagged) + _FLOOR**2
        stretch = torch.atanh(_MAX_COHERENCE * size * (p * q).rsqrt()) / size
        difference = (1.001 - 2 * together / (p + q)).log()
        return torch.cat([together * stretch, lagged * stretch, (p / q).log() / 2, difference], -1)


def _moments(signals: torch.Tensor) -> Sequence[torch.Tensor]:
    """(kinds, ..., samples) to, for each kind, (..., 2): squashed skewness and log kurtosis."""
    centred = signals - signals.mean(-1, keepdim=True)
    square = centred * centred
    variance = square.mean(-1) + _FLOOR
    skewness = (square * centred).mean(-1) / variance**1.5
    kurtosis = (square * square).mean(-1) / (variance * variance)
    return torch.stack([skewness.asinh(), (kurtosis + _FLOOR).log()], -1).unbind()


def _band_means(hertz: np.ndarray, bands: Bands) -> np.ndarray:
    """(bins, bands) averaging weights. A band above Nyquist, or without a bin, is left out."""
    inside = np.stack([(hertz >= low) & (hertz < high) & (high <= hertz[-1]) for low, high in bands], 1)
    inside = inside[:, inside.any(axis=0)]
    return inside / inside.sum(axis=0)


def _smoothed_slope(samples: int, width: int) -> np.ndarray:
    """(samples, steps): the differences between half-overlapping means of `width` samples."""
    offsets = np.arange(samples)[:, None] - np.arange(0, samples - width + 1, width // 2)
    return np.diff(((offsets >= 0) & (offsets < width)) / width)


def _cosines(used: np.ndarray, count: int) -> np.ndarray:
    """(bins, count): a cosine transform over the bins that are used."""
    position = (used.cumsum() - 0.5) / used.sum()
    return np.cos(np.pi * position[:, None] * np.arange(count)) * used[:, None] / used.sum()
