"""A bidirectional GRU layer with batch norm: the form that learns, and a faster one for a CPU."""

import numpy as np
import torch
from torch import nn

from eegauthd.encoders.inference import linear


class BiGruLayer(nn.Module):
    """(batch, time, inputs) to (batch, time, 2 * hidden)."""

    def __init__(self, inputs: int, hidden: int, dropout: float) -> None:
        super().__init__()
        self.gru = nn.GRU(inputs, hidden, batch_first=True, bidirectional=True)
        self.norm = nn.BatchNorm1d(2 * hidden)
        self.dropout = nn.Dropout(dropout)

    def forward(self, sequence: torch.Tensor) -> torch.Tensor:
        return self.finish(self.gru(sequence)[0])

    def finish(self, states: torch.Tensor) -> torch.Tensor:
        return self.dropout(self.norm(states.flatten(0, 1))).view_as(states)


class FusedBiGruLayer(nn.Module):
    """A trained layer. On a GPU it is left to cuDNN.

    On a CPU, one window's steps are so small that torch's overhead for each operation outweighs the work.
    Here both directions advance together, in NumPy, on gates that lie side by side in memory.
    """

    def __init__(self, layer: BiGruLayer) -> None:
        super().__init__()
        self.layer = layer
        hidden = layer.gru.hidden_size

        def by_gate(name: str) -> torch.Tensor:
            """(gate, direction, hidden, ...), with the reset and update gates negated."""
            both = torch.stack([getattr(layer.gru, f"{name}_l0{side}") for side in ("", "_reverse")])
            gates = both.detach().cpu().unflatten(1, (3, hidden)).transpose(0, 1)
            return torch.cat([-gates[:2], gates[2:]])

        input_bias, state_bias = by_gate("bias_ih"), by_gate("bias_hh")
        input_bias[:2] += state_bias[:2]
        self._input_weights = by_gate("weight_ih").flatten(0, 2)
        self._input_bias = input_bias.flatten()
        self._state_weights = by_gate("weight_hh").mT.contiguous().numpy()
        self._new_bias = state_bias[2, :, None].numpy()

    def forward(self, sequence: torch.Tensor) -> torch.Tensor:
        if not sequence.is_cpu:
            return self.layer(sequence)
        batch, time, _ = sequence.shape
        projected = linear(sequence.contiguous(), self._input_weights, self._input_bias).numpy()
        forward, backward = projected.reshape(batch, time, 3, 2, -1).transpose(3, 1, 2, 0, 4)
        states = _recur(np.stack([forward, backward[::-1]], axis=2), self._state_weights, self._new_bias)
        both = np.concatenate([states[:, 0].swapaxes(0, 1), states[::-1, 1].swapaxes(0, 1)], axis=2)
        return self.layer.finish(torch.from_numpy(np.ascontiguousarray(both)))


def _recur(inputs: np.ndarray, weights: np.ndarray, new_bias: np.ndarray) -> np.ndarray:
    """The states, (time, direction, batch, hidden), for (time, gate, direction, batch, hidden) inputs.

    A sigmoid gate is applied as a division by 1 + exp(-x), which is also right when exp overflows.
    """
    states = inputs[:, 2].copy()  # each step turns its new gate's input into its state
    inputs[:, 2] = new_bias
    gates = np.empty_like(inputs[0])
    sigmoids, (reset, update, new) = gates[:2], gates
    ones, kept, previous = np.ones_like(sigmoids), np.empty_like(new), np.zeros_like(new)
    with np.errstate(over="ignore"):
        for step, state in zip(inputs, states, strict=True):
            np.matmul(previous, weights, gates)
            gates += step
            np.exp(sigmoids, sigmoids)
            sigmoids += ones
            new /= reset
            new += state
            np.tanh(new, new)
            np.subtract(previous, new, kept)
            kept /= update
            previous = np.add(new, kept, state)
    return states
