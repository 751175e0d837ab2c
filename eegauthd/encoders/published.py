"""What the four published models have in common: training settings, validation and dense layers."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Annotated, Any

import torch
from msgspec import Meta
from torch import nn

from eegauthd.encoders.base import IDENTITY, Encoder, Options, TrainingSet
from eegauthd.encoders.examples import UNLABELLED, Examples
from eegauthd.encoders.trainer import Stage

Count = Annotated[int, Meta(ge=1, le=100_000)]
Width = Annotated[int, Meta(ge=1, le=4096)]
Widths = Annotated[tuple[Width, ...], Meta(min_length=1, max_length=16)]
Share = Annotated[float, Meta(ge=0, lt=1)]
Clip = Annotated[float, Meta(gt=0, le=1e6)]
Weight = Annotated[float, Meta(ge=0, le=100)]


class PublishedOptions(Options, frozen=True, kw_only=True):
    """Each setting's value and meaning is in the architecture's recipe, in configs/recipes."""

    epochs: Count
    batch_size: Annotated[int, Meta(ge=2, le=4096)]
    learning_rate: Annotated[float, Meta(gt=0, le=1)]
    bfloat16: bool

    def stage(
        self, name: str, module: nn.Module, losses: Callable[[], Iterable[torch.Tensor]], **changes: Any
    ) -> Stage:
        """A stage with these settings and a constant learning rate, but for `changes`."""
        stage = Stage(
            name=name,
            module=module,
            epochs=self.epochs,
            losses=losses,
            learning_rate=lambda _: self.learning_rate,
            bfloat16=self.bfloat16,
        )
        return replace(stage, **changes)


def validator(
    encoder: Encoder, data: TrainingSet, device: torch.device, heads: Sequence[str] = (IDENTITY,)
) -> Callable[[], float] | None:
    """Measures the mean accuracy of `heads` on the validation windows. None if there are none."""
    samples = encoder.signal.samples
    segments = [s for s in data.validation if s.signal.shape[1] >= samples and s.labels.keys() & set(heads)]
    if not segments:
        return None
    examples = Examples(segments, samples, samples)
    truth = {head: labels.to(device) for head, labels in examples.labels.items() if head in heads}

    def score() -> float:
        scores = encoder.classify(examples.map(encoder, device))
        hits = [(scores[head].argmax(1) == truth[head])[truth[head] != UNLABELLED] for head in sorted(truth)]
        return torch.stack([each.float().mean() for each in hits]).mean().item()

    return score


def dense_layers(sizes: Sequence[int], dropout: float = 0.0) -> list[nn.Module]:
    """A linear layer, batch norm, ReLU and dropout from each size to the next."""
    return [
        layer
        for inputs, outputs in pairwise(sizes)
        for layer in (nn.Linear(inputs, outputs), nn.BatchNorm1d(outputs), nn.ReLU(), nn.Dropout(dropout))
    ]
