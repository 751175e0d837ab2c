"""A network on a GPU. Only the windows go there, and only the embeddings come back."""

import copy
import logging
from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch import nn

_SMALLEST_CAPACITY = 8  # a source that delivers in bursts brings a few windows at once
_WARM_UP_RUNS = 3

log = logging.getLogger(__name__)


def accelerated(
    network: nn.Module, device: str, window: tuple[int, ...], load: int
) -> Callable[[Sequence[np.ndarray]], np.ndarray]:
    """A function from windows to embeddings that runs a copy of `network` on `device`."""
    network = copy.deepcopy(network).to(device).eval()
    if device == "cuda":
        return CudaGraphs(network, window, load)

    @torch.no_grad()
    def embed(windows: Sequence[np.ndarray]) -> np.ndarray:
        return network(torch.from_numpy(np.stack(windows)).to(device)).cpu().numpy()

    return embed


def batch_sizes(load: int) -> list[int]:
    """Powers of two, up to the first that holds a window from each of `load` headsets."""
    return [1 << power for power in range((max(load, _SMALLEST_CAPACITY) - 1).bit_length() + 1)]


class CudaGraphs:
    """One graph for each batch size. A batch runs in the smallest that holds it.

    Rows beyond the batch keep earlier windows: no row affects another, and theirs are never returned.
    """

    @torch.no_grad()
    def __init__(self, network: nn.Module, window: tuple[int, ...], load: int) -> None:
        torch.backends.cudnn.allow_tf32 = False  # its ten bits of mantissa would move scores
        self._network = network
        self._sizes = batch_sizes(load)
        self._stream = torch.cuda.Stream()
        self._staged = torch.randn(self._sizes[-1], *window).pin_memory()
        self._input = self._staged.cuda()
        torch.cuda.current_stream().synchronize()  # the weights and the input were copied on this stream
        with torch.cuda.stream(self._stream):
            for size in self._sizes * _WARM_UP_RUNS:  # cuDNN and cuFFT make their plans for each shape
                output = network(self._input[:size])
        self._stream.synchronize()
        self._result = torch.empty(output.shape, dtype=output.dtype, pin_memory=True)
        try:
            self._graphs = {size: self._capture(size) for size in self._sizes}
        except RuntimeError as error:
            log.warning("the model runs without CUDA graphs: %s", str(error).partition("\n")[0])
            self._graphs = {}

    def __call__(self, windows: Sequence[np.ndarray]) -> np.ndarray:
        capacity = self._sizes[-1]
        return np.concatenate(
            [self._run(windows[i : i + capacity]) for i in range(0, len(windows), capacity)]
        )

    def _capture(self, size: int) -> tuple[torch.cuda.CUDAGraph, torch.Tensor]:
        graph = torch.cuda.CUDAGraph()
        # The worker may be running another model meanwhile. The outer context restores this thread's
        # stream even when the capture fails.
        with (
            torch.cuda.stream(self._stream),
            torch.cuda.graph(graph, stream=self._stream, capture_error_mode="thread_local"),
        ):
            output = self._network(self._input[:size])
        return graph, output

    @torch.no_grad()
    def _run(self, windows: Sequence[np.ndarray]) -> np.ndarray:
        count = len(windows)
        size = next(size for size in self._sizes if size >= count)
        np.stack(windows, out=self._staged[:count].numpy())
        with torch.cuda.stream(self._stream):
            self._input[:count].copy_(self._staged[:count], non_blocking=True)
            if self._graphs:
                graph, output = self._graphs[size]
                graph.replay()
            else:
                output = self._network(self._input[:size])
            self._result[:count].copy_(output[:count], non_blocking=True)
        self._stream.synchronize()  # raises if anything failed, so an old result is never read
        return self._result[:count].numpy().copy()
