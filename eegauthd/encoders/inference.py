"""Rearranges a trained network so that it gives the same embeddings sooner."""

import copy
from typing import Any, TypeVar

import torch
from torch import nn
from torch.nn.utils import fuse_conv_bn_eval, fuse_linear_bn_eval

M = TypeVar("M", bound=nn.Module)
_MANY_ROWS = 8  # below this, oneDNN's overhead for each call outweighs its speed


def folded(module: M) -> M:
    """A frozen copy, with batch norms merged into the layer before them and quicker matrix products."""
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
    for name, layer in list(module.named_modules()):
        if isinstance(layer, nn.Linear):
            module.set_submodule(name, _Linear(layer))
        elif isinstance(layer, nn.Conv1d):
            module.set_submodule(name, _Convolution(layer))
    return module.requires_grad_(False)


def linear(inputs: torch.Tensor, weight: torch.Tensor, bias: torch.Tensor | None) -> torch.Tensor:
    """`nn.functional.linear` without gradients.

    Torch multiplies single precision with MKL, which on AMD processors has half of oneDNN's speed.
    """
    many = inputs.numel() >= _MANY_ROWS * inputs.shape[-1]
    if many and inputs.is_cpu and torch.backends.mkldnn.is_available():
        return torch.ops.mkldnn._linear_pointwise.default(inputs, weight, bias, "none", [], "")
    return nn.functional.linear(inputs, weight, bias)


class _Linear(nn.Module):
    def __init__(self, layer: nn.Linear) -> None:
        super().__init__()
        self.weight, self.bias = layer.weight, layer.bias

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        return linear(inputs, self.weight, self.bias)


class _Convolution(nn.Module):
    """A matrix product with the patches. Its output has time before channels in memory, so that the next
    convolution's patches are contiguous."""

    def __init__(self, layer: nn.Conv1d) -> None:
        super().__init__()
        self.weight, self.bias = nn.Parameter(layer.weight.mT.flatten(1)), layer.bias
        self._padding = (int(layer.padding[0]) * layer.in_channels,) * 2
        self._step = layer.stride[0] * layer.in_channels

    def forward(self, signal: torch.Tensor) -> torch.Tensor:
        padded = nn.functional.pad(signal.mT.flatten(1), self._padding)
        return linear(padded.unfold(1, self.weight.shape[1], self._step), self.weight, self.bias).mT
