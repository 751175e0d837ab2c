"""Runs a model on the device that suits it. Nothing here knows a headset or a socket."""

import logging
import time
from collections.abc import Callable, Sequence

import numpy as np
import torch

from eegauthd.errors import UserError
from eegauthd.identity.model import Model
from eegauthd.service.accelerators import accelerated

MAX_BATCH = 256
_BATCH_S = 0.1  # a batch may hold other work up for about this long
_QUICK_S = 0.002  # no accelerator can repay its start-up and memory below this
_FEW_HEADSETS = 4  # more keep the processor awake by themselves

Embed = Callable[[Sequence[np.ndarray]], np.ndarray]

log = logging.getLogger(__name__)


class Runner:
    """A warmed-up model. `load` is how many headsets use it, and so the largest batch that is usual.

    It is `light` if it has so little to do that waking up for a window costs more than the window.
    """

    def __init__(self, model: Model, compute: str = "auto", load: int = 1) -> None:
        check_compute(compute)
        self.device = "cpu"
        self._model = model
        self._embed: Embed = self._model.embed
        sample = sample_windows(model, min(load, MAX_BATCH))
        self._model.embed(sample[:1])  # the first call makes plans, and is slow
        seconds = _time(self._model.embed, sample)
        if compute == "auto" and seconds > _QUICK_S and (found := _accelerators()):
            seconds = self._try(found[0], sample, to_beat=seconds) or seconds
        elif compute not in ("auto", "cpu"):
            seconds = self._try(compute, sample, to_beat=float("inf")) or seconds
        self.batch_limit = int(np.clip(_BATCH_S * len(sample) / seconds, 1, MAX_BATCH))
        self.light = self.device == "cpu" and load <= _FEW_HEADSETS and seconds < _QUICK_S

    def embed(self, windows: Sequence[np.ndarray]) -> np.ndarray:
        """Windows of (channels, samples) to (batch, dimensions). After a GPU error, the CPU does them."""
        if self.device != "cpu":
            try:
                return self._embed(windows)
            except RuntimeError as error:
                _report(self.device, error)
                self.device, self._embed = "cpu", self._model.embed
                self.batch_limit = 1 + self.batch_limit // 16
        return self._model.embed(windows)

    def _try(self, device: str, sample: list[np.ndarray], to_beat: float) -> float | None:
        """Move to `device` if it agrees with the CPU and is quick enough, and give its time."""
        try:
            embed = accelerated(self._model.network, device, sample[0].shape, len(sample))
            expected = self._model.embed(sample)
            if not np.linalg.norm(embed(sample) - expected) <= 1e-2 * np.linalg.norm(expected):
                raise RuntimeError("its embeddings differ from the CPU's")
            seconds = _time(embed, sample)
        except (RuntimeError, TypeError) as error:  # MPS refuses float64 with a TypeError
            _report(device, error)
            return None
        if seconds >= to_beat:
            return None
        self.device, self._embed = device, embed
        return seconds


def check_compute(compute: str) -> None:
    if compute not in ("auto", "cpu") and compute not in _accelerators():
        raise UserError(f'compute = "{compute}", but torch {torch.__version__} finds no such device')


def sample_windows(model: Model, count: int) -> list[np.ndarray]:
    """Seeded noise of the shape that the model takes, for warming up and timing."""
    shape = (count, len(model.columns), model.signal.samples)
    return list(10 * np.random.default_rng(0).standard_normal(shape, dtype=np.float32))


def _accelerators() -> list[str]:
    return [name for name, backend in (("cuda", torch.cuda), ("mps", torch.mps)) if backend.is_available()]


def _time(embed: Embed, windows: Sequence[np.ndarray]) -> float:
    """The best of three runs, or of one that is slow."""
    times: list[float] = []
    while len(times) < 3 and sum(times) < _BATCH_S:
        start = time.perf_counter()
        embed(windows)
        times.append(time.perf_counter() - start)
    return min(times)


def _report(device: str, error: Exception) -> None:
    log.warning("%s failed, so the CPU takes over: %s", device, str(error).partition("\n")[0])
