"""The labelled windows that the published models learn from."""

from collections.abc import Callable, Sequence

import numpy as np
import torch

from eegauthd.dsp.signal_spec import SignalSpec
from eegauthd.encoders.base import IDENTITY, Segment
from eegauthd.errors import UserError

UNLABELLED = -100  # what cross-entropy ignores
_CHUNK_VALUES = 2**17  # of signal handled at once, so that intermediate results stay small


class Examples:
    """Windows every `step` samples, none across the end of a segment, by person, day and time.

    They are cut on demand from one (channels, samples) `signal`, so overlap costs no memory.
    `segment` and `day` number each window's segment and its (person, session), in rising order.
    """

    def __init__(self, segments: Sequence[Segment], samples: int, step: int) -> None:
        kept = sorted((s for s in segments if s.signal.shape[1] >= samples), key=_day)
        if not kept:
            raise UserError("no stretch of signal to learn from is as long as one window")
        self.signal = torch.from_numpy(np.concatenate([segment.signal for segment in kept], axis=1))
        self._samples = samples
        lengths = torch.tensor([segment.signal.shape[1] for segment in kept])
        offsets = [torch.arange(0, length - samples + 1, step) for length in lengths.tolist()]
        self.segment = torch.repeat_interleave(torch.tensor([len(each) for each in offsets]))
        self._earliest = (lengths.cumsum(0) - lengths)[self.segment]
        self._latest = (lengths.cumsum(0) - samples)[self.segment]
        self._starts = self._earliest + torch.cat(offsets)
        days = {day: number for number, day in enumerate(dict.fromkeys(map(_day, kept)))}
        self.day = torch.tensor([days[_day(segment)] for segment in kept])[self.segment]
        self.labels = {
            head: torch.tensor([segment.labels.get(head, UNLABELLED) for segment in kept])[self.segment]
            for head in {head for segment in kept for head in segment.labels}
        }

    @classmethod
    def for_training(cls, segments: Sequence[Segment], spec: SignalSpec, stride: float) -> "Examples":
        examples = cls(segments, spec.samples, max(1, round(stride * spec.rate)))
        if len(examples.labels[IDENTITY].unique()) < 2:
            raise UserError(f"training needs a window of {spec.window:g} s from two people or more")
        return examples

    def __len__(self) -> int:
        return len(self._starts)

    def windows(self, index: torch.Tensor | slice = slice(None), max_shift: int = 0) -> torch.Tensor:
        """(batch, channels, samples), each moved within its segment by up to `max_shift` random samples."""
        starts = self._starts[index]
        if max_shift:
            starts = starts + torch.randint(-max_shift, max_shift + 1, starts.shape)
            starts = starts.clamp(self._earliest[index], self._latest[index])
        return self.signal.unfold(1, self._samples, 1).transpose(0, 1)[starts].contiguous()

    def map(
        self, function: Callable[[torch.Tensor], torch.Tensor], device: torch.device, max_shift: int = 0
    ) -> torch.Tensor:
        """What `function` makes of each window."""
        chunks = torch.arange(len(self)).split(max(32, _CHUNK_VALUES // (len(self.signal) * self._samples)))
        with torch.no_grad():
            return torch.cat([function(self.windows(chunk, max_shift).to(device)) for chunk in chunks])


def _day(segment: Segment) -> tuple[int, str]:
    return segment.labels[IDENTITY], segment.session


def batches(count: int, size: int) -> list[torch.Tensor]:
    """One epoch's shuffled indices. A last batch of one is left out, as batch norm cannot learn from it."""
    return [batch for batch in torch.randperm(count).split(size) if len(batch) > 1]
