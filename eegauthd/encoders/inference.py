"""Rearranges a trained network so that it gives the same embeddings sooner."""

import copy
from typing import TypeVar

import torch
from torch import nn
from torch.nn.utils import fuse_conv_bn_eval, fuse_linear_bn_eval

M = TypeVar("M", bound=nn.Module)


def folded(module: M) -> M:
    """A frozen copy whose sequences have no dropout, and each batch norm merged into the layer before it."""
    module = copy.deepcopy(module).eval()
    for sequence in [each for each in module.modules() if isinstance(each, nn.Sequential)]:
        layers: list[nn.Module] = []
        for layer in sequence:
            if isinstance(layer, nn.BatchNorm1d):
                last = layers.pop()
                fuse = fuse_linear_bn_eval if isinstance(last, nn.Linear) else fuse_conv_bn_eval
                layers.append(fuse(last, layer))
            elif not isinstance(layer, nn.Dropout):
                layers.append(layer)
        del sequence[:]
        sequence.extend(layers)
    return module.requires_grad_(False)


def linear(inputs: torch.Tensor, weight: torch.Tensor, bias: torch.Tensor) -> torch.Tensor:
    """`nn.functional.linear` for many rows, without gradients.

    Torch multiplies single precision with MKL, which on AMD processors has half of oneDNN's speed.
    """
    if inputs.is_cpu and torch.backends.mkldnn.is_available():
        return torch.ops.mkldnn._linear_pointwise(inputs, weight, bias, "none", [], "")
    return nn.functional.linear(inputs, weight, bias)
