"""The training loop: seeded, resumable, and on a GPU if there is one."""

import copy
import math
import zlib
from collections.abc import Callable
from pathlib import Path

import torch
from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

from eegauthd.encoders.base import Encoder, TrainingSet
from eegauthd.encoders.trainer import Stage
from eegauthd.errors import UserError
from eegauthd.training import checkpoint as checkpoints
from eegauthd.training.checkpoint import Position, State


class Loop:
    """Fits encoders, one after another.

    `checkpoint` is a folder, which gets a file for each stage after each epoch. Every epoch is seeded afresh,
    so a run that resumes from it ends with the weights of one that was never interrupted.
    """

    def __init__(
        self, seed: int = 0, device: str = "auto", checkpoint: Path | None = None, progress: bool = True
    ) -> None:
        self.seed = seed
        self.device = _device(device)
        self._checkpoint = checkpoint
        self._console = Console(stderr=True, quiet=not progress, markup=False, highlight=False)
        self._run = ""
        self._stages = 0

    def fit(self, build: Callable[[], Encoder], data: TrainingSet) -> Encoder:
        self._reseed("build")
        encoder = build()
        if self._checkpoint:
            self._run = checkpoints.run_id(encoder, data, self.seed)
        encoder.to(self.device).fit(data, self)
        return encoder.cpu().eval()

    def run(self, stage: Stage) -> None:
        optimizer = torch.optim.Adam(stage.module.parameters(), weight_decay=stage.weight_decay, fused=True)
        state = State(stage.module, optimizer, Position(), {})
        self._stages += 1
        path = self._checkpoint and self._checkpoint / f"{self._stages}{checkpoints.SUFFIX}"
        if path and path.exists():
            checkpoints.restore(path, self._run, state)
            self._console.print(f"{stage.name}: resuming after epoch {state.position.epoch}")
        terminal = self._console.is_terminal
        columns = (*Progress.get_default_columns(), MofNCompleteColumn())
        with Progress(*columns, console=self._console, disable=not terminal, refresh_per_second=2) as bar:
            task = bar.add_task(stage.name, total=stage.epochs, completed=state.position.epoch)
            while not _finished(stage, state.position):
                self._reseed(f"{stage.name} {state.position.epoch}")
                summary = _epoch(stage, state)
                if path:
                    checkpoints.save(path, self._run, state)
                bar.update(task, advance=1, description=summary)
                if not terminal:
                    self._console.print(f"{summary}, epoch {state.position.epoch} of {stage.epochs}")
        if state.best_weights:
            stage.module.load_state_dict(state.best_weights)
        stage.module.zero_grad()
        stage.module.eval()
        self._reseed(stage.name)

    def discard_checkpoint(self) -> None:
        """Call once the result is safely stored."""
        if self._checkpoint:
            checkpoints.discard(self._checkpoint)

    def _reseed(self, occasion: str) -> None:
        torch.manual_seed(zlib.crc32(f"{self.seed} {occasion}".encode()))


def _device(name: str) -> torch.device:
    available = ["cuda", "cpu"] if torch.cuda.is_available() else ["cpu"]
    if name not in ("auto", *available):
        raise UserError(f"cannot train on {name!r}; this machine has {' and '.join(available)}")
    return torch.device(available[0] if name == "auto" else name)


def _finished(stage: Stage, position: Position) -> bool:
    stale = position.epoch - position.best_epoch if position.best_score is not None else 0
    return position.epoch >= stage.epochs or (stage.patience is not None and stale >= stage.patience)


def _epoch(stage: Stage, state: State) -> str:
    """Run the next epoch and say how it went."""
    position = state.position
    state.optimizer.param_groups[0]["lr"] = stage.learning_rate(position.epoch)
    stage.module.train()
    losses = []
    device = next(stage.module.parameters()).device
    next_loss = torch.autocast(device.type, torch.bfloat16, enabled=stage.bfloat16)(next)
    batches = iter(stage.losses())
    while (loss := next_loss(batches, None)) is not None:
        state.optimizer.zero_grad()
        loss.backward()
        state.optimizer.step()
        losses.append(loss.detach())
    mean = torch.stack(losses).mean().item()
    if not math.isfinite(mean):
        raise UserError(f"training diverged in epoch {position.epoch + 1}; lower the learning rate")
    position.epoch += 1
    summary = f"{stage.name}: loss {mean:.3f}"
    if stage.score is None:
        return summary
    stage.module.eval()
    with torch.no_grad():
        score = stage.score()
    if position.best_score is None or score > position.best_score:
        position.best_score, position.best_epoch = score, position.epoch
        state.best_weights = copy.deepcopy(stage.module.state_dict())
    return f"{summary}, validation {score:.1%}"
