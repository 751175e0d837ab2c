"""The model `any`: weights shared over channels and over pairs, so that it takes any montage.

With no cohort to say what is usual on a headset, it never looks at a feature's value. It looks at how far
each feature moved between two stretches of signal, against how much it varies within them.
"""

import torch
from torch import nn

from eegauthd.dsp.signal_spec import SignalSpec
from eegauthd.encoders.portable import Array, Linear, Portable, namespace
from eegauthd.encoders.spectral import BROAD, FINE, HIGH_PASS_HZ, MOMENTS, SpectralFeatures, channel_pairs

ARCH = "any"
WINDOW_S, MIN_RATE, MAX_RATE = 2.0, 100.0, 256.0
CHANNEL_FEATURES, PAIR_FEATURES = len(FINE) + MOMENTS, 4 * len(BROAD)
MANY_CHANNELS = 4  # more count as this many
_NOTHING_IN_COMMON = -30.0
_MOST_PAIRS = 64
_HIDDEN, _SUMMARY = 32, 8

# A stretch of signal on some units (channels or pairs): the mean and the variance of each feature,
# both (batch, units, features), and a 1 for each unit that was sound, (batch, units).
Stretch = tuple[Array, Array, Array]


class UniversalFeatures(SpectralFeatures):
    def __init__(self, channels: int, rate: float) -> None:
        signal = SignalSpec(min(rate, MAX_RATE), WINDOW_S, (HIGH_PASS_HZ, 0.45 * MAX_RATE), notch=True)
        super().__init__(
            signal.rate, signal.samples, channel_pairs(channels, _MOST_PAIRS), FINE, BROAD, ratios=True
        )
        self.signal = signal


class Perceptron(nn.Module):
    def __init__(self, inputs: int, hidden: int, outputs: int) -> None:
        super().__init__()
        self.first, self.last = Linear(inputs, hidden), Linear(hidden, outputs)

    def forward(self, values: Array) -> Array:
        hidden = self.first(values)
        return self.last(hidden * (hidden > 0))


class UnitComparer(Portable):
    """Sums up how two stretches differ, over one kind of unit. `whitening` is set before training."""

    def __init__(self, features: int) -> None:
        super().__init__()
        self.register_buffer("whitening", torch.eye(features))
        self.rotation = nn.Parameter(torch.eye(features))
        self.layers = Perceptron(3 * features, _HIDDEN, _SUMMARY)

    def forward(self, first: Stretch, second: Stretch) -> Array:
        xp, own = namespace(first[0]), self.tensors_for(first[0])
        shift, a, b = first[0] - second[0], first[1] + 1e-3, second[1] + 1e-3
        turned = shift @ (own.whitening @ own.rotation)
        signs = [xp.log1p(turned * turned), xp.log1p(shift * shift / (a + b)), 0.3 * abs(xp.log(a / b))]
        sound = (first[2] * second[2])[:, None]
        return (sound @ self.layers(xp.concatenate(signs, -1)))[:, 0] / (sound.sum(-1) + 1e-6)


class Comparer(Portable):
    """How likely it is that two stretches, each given as (channels, pairs), are of one person.

    It is trained on log odds. `zero` and `unit` then put those on one scale for each count of channels.
    """

    def __init__(self) -> None:
        super().__init__()
        self.units = nn.ModuleList([UnitComparer(CHANNEL_FEATURES), UnitComparer(PAIR_FEATURES)])
        self.head = Perceptron(2 * _SUMMARY + 1, 16, 1)
        self.register_buffer("zero", torch.zeros(MANY_CHANNELS + 1))
        self.register_buffer("unit", torch.ones(MANY_CHANNELS + 1))

    def forward(self, first: tuple[Stretch, ...], second: tuple[Stretch, ...]) -> Array:
        xp, own = namespace(first[0][0]), self.tensors_for(first[0][0])
        sound = xp.asarray((first[0][2] * second[0][2]).sum(1).clip(max=MANY_CHANNELS), dtype=xp.int64)
        summaries = [unit(a, b) for unit, a, b in zip(self.units, first, second, strict=True)]
        odds = self.head(
            xp.concatenate([*summaries, xp.asarray(sound[:, None] / MANY_CHANNELS, dtype=xp.float32)], 1)
        )[:, 0]
        return xp.where(sound > 0, (odds - own.zero[sound]) / own.unit[sound], _NOTHING_IN_COMMON)


class Comparers(nn.Module):
    """All that `any` learns: one comparer for separate recordings, one for stretches of one wearing."""

    def __init__(self) -> None:
        super().__init__()
        self.naming, self.tracking = Comparer(), Comparer()
