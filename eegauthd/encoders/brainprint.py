"""Our architecture: spectra, coherency and waveform shape, whitened against what varies within a person."""

import numpy as np
import torch
from torch import nn

from eegauthd.dsp.signal_spec import SignalSpec
from eegauthd.encoders.base import IDENTITY, Encoder, Options, Segment, Shape, TrainingSet
from eegauthd.encoders.spectral import ABOVE_MAINS, BROAD, FINE, SpectralFeatures, channel_pairs
from eegauthd.encoders.trainer import Trainer
from eegauthd.encoders.whitening import Whitener

HIGH_PASS_HZ = 0.7
_MOST_PAIRS, _CEPSTRA = 192, 12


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
        self.features = SpectralFeatures(rate, samples, pairs, (*FINE, *extra), (*BROAD, *extra), _CEPSTRA)
        self.whitener = Whitener()
        self.register_buffer(
            "centres", torch.zeros(len(shape.heads.get(IDENTITY, ())), len(self.channel_map()))
        )

    def forward(self, windows: torch.Tensor) -> torch.Tensor:
        channels, pairs = self.features(windows)
        return self.whitener(torch.cat([channels.flatten(1), pairs.flatten(1)], 1))

    def channel_map(self) -> np.ndarray:
        own = np.eye(self.shape.channels, dtype=bool)
        paired = own[self.features.pairs.cpu().numpy()].any(axis=0)
        return np.r_[
            own.repeat(self.features.channel_features, 0), paired.repeat(self.features.pair_features, 0)
        ]

    def classify(self, embeddings: torch.Tensor) -> dict[str, torch.Tensor]:
        return {IDENTITY: _unit(embeddings) @ self.centres.T}

    @torch.no_grad()
    def fit(self, data: TrainingSet, trainer: Trainer) -> None:
        self.cpu()
        recordings: list[dict[int, list[torch.Tensor]]] = [{} for _ in self.centres]
        for segment in [*data.train, *data.validation]:
            windows = _windows(segment, self.signal, self.options.stride)
            recordings[segment.labels[IDENTITY]].setdefault(segment.recording, []).append(self(windows))
        people = [[torch.cat(parts) for parts in person.values()] for person in recordings]
        self.whitener.fit(people)
        self.centres = torch.stack([_unit(_unit(self.whitener(torch.cat(own))).mean(0)) for own in people])


def _windows(segment: Segment, spec: SignalSpec, stride: float) -> torch.Tensor:
    return (
        torch.from_numpy(segment.signal)
        .unfold(1, spec.samples, max(1, round(stride * spec.rate)))
        .transpose(0, 1)
    )


def _unit(vectors: torch.Tensor) -> torch.Tensor:
    return nn.functional.normalize(vectors, dim=-1)


ENCODER = BrainPrint
