"""The model `any`: weights shared over channels and over pairs, so that it takes any montage.

With no cohort to say what is usual on a headset, it never looks at a feature's value. It looks at how far
each feature moved between two stretches of signal, against how much it varies within them.
"""

import torch
from torch import nn

from eegauthd.dsp.signal_spec import SignalSpec
from eegauthd.encoders.brainprint import HIGH_PASS_HZ
from eegauthd.encoders.spectral import BROAD, FINE, MOMENTS, SpectralFeatures, channel_pairs

ARCH = "any"
MIN_RATE, MAX_RATE = 100.0, 256.0
CHANNEL_FEATURES, PAIR_FEATURES = len(FINE) + MOMENTS, 4 * len(BROAD)
_MOST_PAIRS = 64
_HIDDEN, _SUMMARY = 32, 8

# A stretch of signal on some units (channels or pairs): the mean and the variance of each feature,
# both (batch, units, features), and whether each unit was sound, (batch, units).
Stretch = tuple[torch.Tensor, torch.Tensor, torch.Tensor]


class UniversalFeatures(nn.Module):
    """(batch, channels, samples) to the features of every channel, then of every pair, in one row."""

    def __init__(self, channels: int, rate: float) -> None:
        super().__init__()
        self.signal = SignalSpec(min(rate, MAX_RATE), 2.0, (HIGH_PASS_HZ, 0.45 * MAX_RATE), notch=True)
        self.pairs = channel_pairs(channels, _MOST_PAIRS)
        self.features = SpectralFeatures(self.signal.rate, self.signal.samples, self.pairs, FINE, BROAD)

    def forward(self, windows: torch.Tensor) -> torch.Tensor:
        return torch.cat([part.flatten(1) for part in self.features(windows)], 1)


class UnitComparer(nn.Module):
    """Sums up how two stretches differ, over one kind of unit. `whitening` is set before training."""

    whitening: torch.Tensor

    def __init__(self, features: int) -> None:
        super().__init__()
        self.register_buffer("whitening", torch.eye(features))
        self.rotation = nn.Parameter(torch.eye(features))
        self.layers = nn.Sequential(nn.Linear(3 * features, _HIDDEN), nn.ReLU(), nn.Linear(_HIDDEN, _SUMMARY))

    def forward(self, first: Stretch, second: Stretch) -> torch.Tensor:
        shift, variances = first[0] - second[0], (first[1] + 1e-3, second[1] + 1e-3)
        evidence = [
            (shift @ self.whitening @ self.rotation).square().log1p(),
            (shift.square() / (variances[0] + variances[1])).log1p(),
            0.3 * (variances[0] / variances[1]).log().abs(),
        ]
        sound = (first[2] & second[2])[..., None]
        return (self.layers(torch.cat(evidence, -1)) * sound).sum(1) / sound.sum(1).clamp(min=1)


class Comparer(nn.Module):
    """The log odds that two stretches, each given as (channels, pairs), are of one person."""

    def __init__(self) -> None:
        super().__init__()
        self.units = nn.ModuleList([UnitComparer(CHANNEL_FEATURES), UnitComparer(PAIR_FEATURES)])
        self.head = nn.Sequential(nn.Linear(2 * _SUMMARY + 1, 16), nn.ReLU(), nn.Linear(16, 1))

    def forward(self, first: tuple[Stretch, ...], second: tuple[Stretch, ...]) -> torch.Tensor:
        sound = (first[0][2] & second[0][2]).sum(1, keepdim=True)
        summaries = [unit(a, b) for unit, a, b in zip(self.units, first, second, strict=True)]
        odds = self.head(torch.cat([*summaries, 1 / sound.clamp(1, 4)], 1))
        return odds.where(sound > 0, -30.0)[:, 0]


class Comparers(nn.Module):
    """All that `any` learns: one comparer for separate recordings, one for stretches of one wearing."""

    def __init__(self) -> None:
        super().__init__()
        self.naming, self.tracking = Comparer(), Comparer()
