"""Rearranges a trained network so that it gives the same embeddings sooner."""

import copy
from typing import Any, TypeVar

import torch
from torch import nn
from torch.nn.utils import fuse_conv_bn_eval, fuse_linear_bn_eval

M = TypeVar("M", bound=nn.Module)


def folded(module: M) -> M:
    """A frozen copy, without dropout in its sequences, and with batch norms merged into the layer before."""
    module = copy.deepcopy(module).eval()
    for sequence in [each for each in module.modules() if isinstance(each, nn.Sequential)]:
        layers: list[Any] = []
        for layer in sequence:
            if isinstance(layer, nn.BatchNorm1d):
                fuse = fuse_linear_bn_eval if isinstance(layers[-1], nn.Linear) else fuse_conv_bn_eval
                layers[-1] = fuse(layers[-1], layer)
            elif not isinstance(layer, nn.Dropout):
                layers.append(layer)
        del sequence[:]
        sequence.extend(layers)
    return module.requires_grad_(False)


def linear(inputs: torch.Tensor, weight: torch.Tensor, bias: torch.Tensor | None) -> torch.Tensor:
    """`nn.functional.linear` for large matrices, without gradients.

    Torch multiplies single precision with MKL, which on AMD processors has half of oneDNN's speed.
    """
    if inputs.is_cpu and torch.backends.mkldnn.is_available():
        return torch.ops.mkldnn._linear_pointwise.default(inputs, weight, bias, "none", [], "")
    return nn.functional.linear(inputs, weight, bias)
