"""What an encoder's `fit` may ask of whoever trains it."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Protocol

import torch
from torch import nn

from eegauthd.encoders.base import Encoder, TrainingSet


@dataclass(frozen=True, kw_only=True)
class Stage:
    """Epochs of Adam on the parameters of `module`, which holds all that the stage changes.

    `losses` yields the loss of each batch of one epoch, and takes its randomness from torch's generator.
    `learning_rate` is a function of the epoch, counted from 0. With a `score` (higher is better), the best
    epoch's weights are kept, and the stage ends once `patience` epochs have not bettered it.
    `bfloat16` computes the losses in mixed precision; weights and scores stay in single precision.
    """

    name: str
    module: nn.Module
    epochs: int
    losses: Callable[[], Iterable[torch.Tensor]]
    learning_rate: Callable[[int], float]
    weight_decay: float = 0.0
    score: Callable[[], float] | None = None
    patience: int | None = None
    bfloat16: bool = False


class Trainer(Protocol):
    seed: int
    device: torch.device

    def fit(self, build: Callable[[], Encoder], data: TrainingSet) -> Encoder:
        """Build an encoder from the seed and fit it on the device. It comes back on the CPU, in eval mode."""

    def run(self, stage: Stage) -> None:
        """Called by an encoder's `fit`, once for each stage."""
