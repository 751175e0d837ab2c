"""Modules that are written once and run on torch tensors or on numpy arrays.

A live window comes after a fifth of a second of sleep, when caches are cold and the cost is all in starting
each operation. numpy starts one several times faster than torch. Batches and GPUs use torch.
"""

from types import ModuleType, SimpleNamespace
from typing import Any

import numpy as np
import torch
from torch import nn

Array = Any  # a torch.Tensor or a numpy.ndarray


def namespace(array: Array) -> ModuleType:
    return np if isinstance(array, np.ndarray) else torch


class Portable(nn.Module):
    """`forward` gives the kind of array that it is given, and takes its own tensors from `tensors_for`."""

    _views: SimpleNamespace | None = None

    def tensors_for(self, array: Array) -> Any:
        """The module itself or, for a numpy array, views of its tensors, which must be final by then."""
        if not isinstance(array, np.ndarray):
            return self
        if self._views is None:
            own = [*self.named_buffers(recurse=False), *self.named_parameters(recurse=False)]
            self._views = SimpleNamespace(**{name: tensor.detach().numpy() for name, tensor in own})
        return self._views


class Linear(Portable, nn.Linear):
    def forward(self, values: Array) -> Array:
        own = self.tensors_for(values)
        return values @ own.weight.T + own.bias
