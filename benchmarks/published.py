"""One window through each published model, against its plain form: `python -m benchmarks.published`.

Each model has its paper's input. The two forms take turns, on one thread, and the figure is the median CPU
time. Weights are untrained, which changes no timing.
"""

import statistics
import time
from dataclasses import dataclass

import torch

from benchmarks.published_plain import PLAIN
from eegauthd.encoders.base import IDENTITY, Shape
from eegauthd.training.recipe import load_recipe

INPUTS = {"tib-mpcl": (64, 160.0), "bigru": (64, 160.0), "ear-dnn": (8, 1000.0), "trinet": (4, 200.0)}
WARM_UP = 5


@dataclass(frozen=True)
class Row:
    arch: str
    channels: int
    samples: int
    ours_ms: float
    plain_ms: float

    @property
    def speed_up(self) -> float:
        return self.plain_ms / self.ours_ms


def measure(repeats: int = 100) -> list[Row]:
    torch.set_num_threads(1)
    return [_compare(arch, repeats) for arch in INPUTS]


def _compare(arch: str, repeats: int) -> Row:
    channels, rate = INPUTS[arch]
    encoder = load_recipe(arch).build(Shape(channels, rate, {IDENTITY: ("a", "b")})).eval()
    times = {encoder.for_inference(): [], PLAIN[arch](encoder): []}
    with torch.inference_mode():
        for turn in range(WARM_UP + repeats):
            window = torch.randn(1, channels, encoder.signal.samples)
            embeddings = []
            for form, taken in list(times.items())[:: 1 if turn % 2 else -1]:  # going first costs more
                start = time.process_time()
                embeddings.append(form(window))
                taken.append(time.process_time() - start)
            torch.testing.assert_close(*embeddings, atol=1e-4, rtol=1e-4)
    ours, plain = (1000 * statistics.median(taken[WARM_UP:]) for taken in times.values())
    return Row(arch, channels, encoder.signal.samples, ours, plain)


if __name__ == "__main__":
    print("| Model | Window | eegauthd | Plain | Speed-up |\n|---|---|---|---|---|")
    for row in measure():
        times = f"{row.ours_ms:.2f} ms | {row.plain_ms:.2f} ms | {row.speed_up:.1f}"
        print(f"| {row.arch} | {row.channels} x {row.samples} | {times} |")
