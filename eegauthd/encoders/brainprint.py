"""Our architecture: spectra, coherency and waveform shape, whitened against what varies within a person."""

import math

import numpy as np
import torch
from torch import nn

from eegauthd.encoders.base import IDENTITY, Encoder, Options, Shape, TrainingSet
from eegauthd.encoders.portable import Array
from eegauthd.encoders.spectral import (
    ABOVE_MAINS,
    BROAD,
    FINE,
    HIGH_PASS_HZ,
    MOMENTS,
    SpectralFeatures,
    channel_pairs,
)
from eegauthd.encoders.trainer import Trainer
from eegauthd.encoders.whitening import Prior, Whitener

_MOST_PAIRS = 192
_GAIN_SPREAD = 0.15  # of the log of a channel's gain, from one wearing to the next
_FILTERED_AWAY = math.log(30)  # the top band against the strongest, in the slope's spectrum


class BrainPrintOptions(Options, frozen=True):
    max_rate: float = 256.0
    above_mains: bool = True


class BrainPrint(Encoder):
    """Only the whitening is learned, in closed form.

    `fit` is for closed-set tests. A bundle leaves the encoder unfitted, because every bundle whitens its
    encoder's output anyway, and calibration has to refit that step on many subsets of the people.
    """

    options_type = BrainPrintOptions
    fixed_features = True
    centres: torch.Tensor

    def __init__(self, shape: Shape, options: BrainPrintOptions) -> None:
        super().__init__(shape, options, (HIGH_PASS_HZ, 0.45 * options.max_rate), notch=True)
        extra = ABOVE_MAINS if options.above_mains else ()
        pairs = channel_pairs(shape.channels, _MOST_PAIRS)
        rate, samples = self.signal.rate, self.signal.samples
        self.features = SpectralFeatures(
            rate, samples, pairs, (*FINE, *extra), (*BROAD, *extra), ratios=False
        )
        self.whitener = Whitener()
        self._layout = self.features.layout(shape.channels)
        self.register_buffer(
            "centres", torch.zeros(len(shape.heads.get(IDENTITY, ())), len(self._layout.hertz))
        )

    def forward(self, windows: Array) -> Array:
        return self.whitener(self.features(windows))

    def channel_map(self) -> np.ndarray:
        return self._layout.sources

    def prior(self, mean: torch.Tensor) -> Prior:
        """Electrodes sit differently each time, which one visit a person does not show. And where the
        recordings were low-passed, the bands above the mains show the filter, not the person."""
        bands, channels = len(self.features.fine_bands), self.shape.channels
        spectrum = mean[: channels * (bands + MOMENTS)].view(channels, -1).mean(0)[:bands]
        passed = bool(spectrum[-1] > spectrum.max() - _FILTERED_AWAY)
        used = torch.from_numpy(passed | (self._layout.hertz < ABOVE_MAINS[0][0]))
        return Prior(used, _GAIN_SPREAD * torch.from_numpy(self._layout.gains.T).float())

    def classify(self, embeddings: torch.Tensor) -> dict[str, torch.Tensor]:
        return {IDENTITY: _unit(embeddings) @ self.centres.T}

    @torch.no_grad()
    def fit(self, data: TrainingSet, trainer: Trainer) -> None:
        self.cpu()
        recordings: list[dict[int, list[torch.Tensor]]] = [{} for _ in self.centres]
        step = max(1, round(self.options.stride * self.signal.rate))
        for segment in [*data.train, *data.validation]:
            windows = torch.from_numpy(segment.signal).unfold(1, self.signal.samples, step).transpose(0, 1)
            recordings[segment.labels[IDENTITY]].setdefault(segment.recording, []).append(self(windows))
        people = [[torch.cat(parts) for parts in person.values()] for person in recordings]
        self.whitener.fit(people, self.prior)
        self.centres = torch.stack([_unit(_unit(self.whitener(torch.cat(own))).mean(0)) for own in people])


def _unit(vectors: torch.Tensor) -> torch.Tensor:
    return nn.functional.normalize(vectors, dim=-1)


ENCODER = BrainPrint
