"""Removes from embeddings what varies within a person, so that a cosine measures what does not."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import torch

from eegauthd.encoders.portable import Array, Portable

RANK = 512
_WINDOW_WEIGHT = 0.2
_SHRINKAGE = 0.15  # of the covariance between windows, towards the identity
_DECORRELATION = 0.15  # of the whole covariance, towards its diagonal
_BLOCK = 10  # windows, a second apart
_MOST_ROWS = 30_000


class Prior(NamedTuple):
    used: torch.Tensor  # (dimensions,): which are worth using
    shifts: torch.Tensor  # (count, dimensions): typical moves that say nothing of who it is


class Whitener(Portable):
    """x to ((x - mean) gain) (I + axes diag(bend) axes'). Until it is fitted or loaded, it changes nothing.

    The covariance that it undoes is the sum of three within people: between windows, between 10-s blocks and
    between recordings. The encoder's prior adds shifts that the recordings may not show.
    """

    mean: torch.Tensor
    gain: torch.Tensor
    axes: torch.Tensor
    bend: torch.Tensor

    def __init__(self) -> None:
        super().__init__()
        self.fitted = False
        for name in ("mean", "gain", "axes", "bend"):
            self.register_buffer(name, torch.zeros(0))

    def forward(self, embeddings: Array) -> Array:
        if not self.fitted:
            return embeddings
        own = self.tensors_for(embeddings)
        standard = (embeddings - own.mean) * own.gain
        return standard + (standard @ own.axes * own.bend) @ own.axes.T

    def invert(self, whitened: torch.Tensor) -> torch.Tensor:
        standard = whitened - (whitened @ self.axes * self.bend / (1 + self.bend)) @ self.axes.T
        return standard / self.gain + self.mean

    def fit(self, people: Sequence[Sequence[torch.Tensor]], prior: Callable[[torch.Tensor], Prior]) -> None:
        """From each person's recordings, (windows, dimensions) in time order."""
        everything = torch.cat([recording for person in people for recording in person])
        self.mean, self.fitted = everything.mean(0), True
        spread = (everything - self.mean).square().mean(0).sqrt()
        used, shifts = prior(self.mean)
        self.gain = used / (spread + 1e-3 * spread.mean() + 1e-12)
        runs = [[((run - self.mean) * self.gain)[:, used] for run in person] for person in people]
        centres = [torch.cat(person).mean(0) for person in runs]
        residuals = [run - centre for person, centre in zip(runs, centres, strict=True) for run in person]

        step = max(2, len(everything) // _MOST_ROWS)
        windows = _covariance(torch.cat([run[::step] for run in residuals]))
        blocks = [
            block.mean(0) for run in residuals for block in run.tensor_split(max(1, len(run) // _BLOCK))
        ]
        noise = _WINDOW_WEIGHT * (1 - _SHRINKAGE) * windows + _covariance(torch.stack(blocks))
        noise += _covariance(torch.stack([run.mean(0) for run in residuals]))
        shifts = (shifts * self.gain)[:, used]
        noise = torch.lerp(noise, noise.diagonal().diag(), _DECORRELATION) + shifts.T @ shifts

        values, axes = _leading_axes(noise)
        unexplained = (noise.trace() - values.sum()).clamp(min=0) / max(1, len(noise) - len(values))
        floor = _WINDOW_WEIGHT * _SHRINKAGE * windows.diagonal().mean() + 1e-9
        self.bend = ((floor + unexplained) / (floor + values)).sqrt() - 1
        self.axes = torch.zeros(len(used), len(values))
        self.axes[used] = axes

    def _load_from_state_dict(self, state_dict: Any, prefix: str, *more: Any, **options: Any) -> None:
        for name, _ in list(self.named_buffers()):
            setattr(self, name, torch.empty_like(state_dict[prefix + name]))
        super()._load_from_state_dict(state_dict, prefix, *more, **options)
        self.fitted = len(self.mean) > 0


def _covariance(rows: torch.Tensor) -> torch.Tensor:
    return rows.T @ rows / len(rows)


def _leading_axes(covariance: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    """Up to `RANK` eigenvalues and eigenvectors, by subspace iteration if there are more."""
    if len(covariance) <= RANK:
        values, vectors = torch.linalg.eigh(covariance.double())
        return values.clamp(min=0).float(), vectors.float()
    basis = torch.randn(len(covariance), RANK, generator=torch.Generator().manual_seed(0))
    for _ in range(3):
        basis = torch.linalg.qr(covariance @ basis).Q
    values, vectors = _leading_axes(basis.T @ covariance @ basis)
    return values, basis @ vectors
