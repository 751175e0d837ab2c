"""TIB-MPCL's positives and losses (sections 3.2, 3.5 and 3.6 of its paper)."""

from typing import Literal

import torch
from torch import nn

from eegauthd.encoders.base import IDENTITY
from eegauthd.encoders.examples import Examples
from eegauthd.encoders.published import dense_layers

Positive = Literal["overlapping", "adjacent", "non-adjacent"]
Span = tuple[torch.Tensor, torch.Tensor]  # starts and stops


def draw_positives(grid: Examples, kind: Positive, gap: int) -> torch.Tensor:
    """For each window of `grid`, whose step is half a window, the index of a random positive.

    A non-adjacent one leaves `gap` steps free, or half the time comes from another of the person's days.
    Where a segment is too short for the kind, any other window of the person stands in.
    """
    here = torch.arange(len(grid))
    person, segment = _span(grid.labels[IDENTITY]), _span(grid.segment)
    stand_in = _draw(person, (here, here + 1), otherwise=here)
    if kind == "non-adjacent":
        same_day = _draw(segment, (here - gap - 1, here + gap + 2), otherwise=stand_in)
        return _draw(person, _span(grid.day), otherwise=same_day).where(torch.rand(len(grid)) < 0.5, same_day)
    shift = (1 if kind == "overlapping" else 2) * (2 * torch.randint(2, here.shape) - 1)
    chosen = stand_in
    for candidate in (here - shift, here + shift):
        chosen = candidate.where((segment[0] <= candidate) & (candidate < segment[1]), chosen)
    return chosen


def _span(groups: torch.Tensor) -> Span:
    """Where each element's group starts and stops in the sorted `groups`."""
    return torch.searchsorted(groups, groups), torch.searchsorted(groups, groups, right=True)


def _draw(span: Span, hole: Span, otherwise: torch.Tensor) -> torch.Tensor:
    """A uniform index in each span but outside its hole, if there is one."""
    hole_start, hole_stop = hole[0].maximum(span[0]), hole[1].minimum(span[1])
    room = (span[1] - span[0]) - (hole_stop - hole_start)
    drawn = span[0] + (torch.rand(len(room), dtype=torch.float64) * room).long()
    return (drawn + (drawn >= hole_start) * (hole_stop - hole_start)).where(room > 0, otherwise)


def supervised_contrastive_loss(
    anchors: torch.Tensor, positives: torch.Tensor, labels: torch.Tensor, temperature: float
) -> torch.Tensor:
    """Equations 7 to 11, for two (batch, dimensions) views of unit length."""
    embeddings, labels = torch.cat([anchors, positives]), labels.repeat(2)
    itself = torch.eye(len(labels), dtype=torch.bool, device=labels.device)
    similarity = (embeddings @ embeddings.T).float() / temperature
    log_probability = similarity.masked_fill(itself, -torch.inf).log_softmax(1)
    alike = (labels[:, None] == labels) & ~itself
    return -(log_probability.where(alike, 0).sum(1) / alike.sum(1)).mean()


class Alignment(nn.Module):
    """Equation 12, averaged over the batch: each view should predict the other through a bottleneck."""

    def __init__(self, dimensions: int, bottleneck: int) -> None:
        super().__init__()
        self.from_anchor, self.from_positive = (
            nn.Sequential(*dense_layers([dimensions, bottleneck]), nn.Linear(bottleneck, dimensions))
            for _ in range(2)
        )

    def forward(self, anchors: torch.Tensor, positives: torch.Tensor) -> torch.Tensor:
        errors = self.from_anchor(anchors) - positives, self.from_positive(positives) - anchors
        return torch.cat(errors, 1).square().sum(1).mean()
