"""Removes from embeddings what varies within a person, so that a cosine measures what does not."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import nn

RANK = 512
_SHRINKAGE = 0.1  # of the covariance between windows, towards the identity
_WINDOW_WEIGHT = 0.2
_BLOCK = 10  # windows, a second apart
_MOST_ROWS = 30_000


class Whitener(nn.Module):
    """x to ((x - mean) / scale) (I - axes diag(1 - keep) axes'), a symmetric map once x is standardised.

    The covariance that it undoes is the sum of three: between a person's windows, between their 10-s blocks,
    and between their recordings. Until it is fitted or loaded, it changes nothing.
    """

    mean: torch.Tensor
    scale: torch.Tensor
    axes: torch.Tensor
    keep: torch.Tensor

    def __init__(self) -> None:
        super().__init__()
        for name in ("mean", "scale", "axes", "keep"):
            self.register_buffer(name, torch.zeros(0))

    def forward(self, embeddings: torch.Tensor) -> torch.Tensor:
        if not len(self.mean):
            return embeddings
        standard = (embeddings - self.mean) / self.scale
        return torch.addmm(standard, (standard @ self.axes) * (self.keep - 1), self.axes.T)

    def invert(self, whitened: torch.Tensor) -> torch.Tensor:
        return (
            whitened + (whitened @ self.axes) * (1 / self.keep - 1) @ self.axes.T
        ) * self.scale + self.mean

    def fit(self, people: Sequence[Sequence[torch.Tensor]]) -> None:
        """From each person's recordings, each (windows, dimensions) in time order."""
        everything = torch.cat([recording for person in people for recording in person])
        self.mean = everything.mean(0)
        spread = (everything - self.mean).square().mean(0).sqrt()
        self.scale = spread + 1e-3 * spread.mean() + 1e-12
        residuals = [(r - torch.cat(list(person)).mean(0)) / self.scale for person in people for r in person]
        step = max(2, len(everything) // _MOST_ROWS)
        windows = _covariance(torch.cat([r[::step] for r in residuals]))
        blocks = [block.mean(0) for r in residuals for block in r.tensor_split(max(1, len(r) // _BLOCK))]
        noise = _WINDOW_WEIGHT * (1 - _SHRINKAGE) * windows + _covariance(torch.stack(blocks))
        noise += _covariance(torch.stack([r.mean(0) for r in residuals]))
        values, self.axes = _leading_axes(noise)
        unexplained = (noise.trace() - values.sum()).clamp(min=0) / max(1, len(noise) - len(values))
        floor = _WINDOW_WEIGHT * _SHRINKAGE * windows.diagonal().mean() + 1e-9
        self.keep = ((floor + unexplained) / (floor + values)).sqrt()

    def _load_from_state_dict(
        self, state_dict: dict[str, Any], prefix: str, *arguments: Any, **options: Any
    ) -> None:
        for name, _ in list(self.named_buffers()):
            setattr(self, name, torch.empty_like(state_dict[prefix + name]))
        super()._load_from_state_dict(state_dict, prefix, *arguments, **options)


def _covariance(rows: torch.Tensor) -> torch.Tensor:
    return rows.T @ rows / len(rows)


def _leading_axes(covariance: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    """Up to `RANK` eigenvalues and eigenvectors, by subspace iteration if there are more."""
    basis = torch.eye(len(covariance), RANK)
    if len(covariance) <= RANK:
        basis = basis[:, : len(covariance)]
    else:
        basis = torch.randn(basis.shape, generator=torch.Generator().manual_seed(0))
        for _ in range(3):
            basis = torch.linalg.qr(covariance @ basis).Q
    values, vectors = torch.linalg.eigh(basis.T @ covariance @ basis)
    return values.clamp(min=0), (basis @ vectors).contiguous()
