"""One window through each published model, against its plain form.

Each model has its paper's input. The two forms take turns, on one thread, and the figure is the median CPU
time. Weights are untrained, which changes no timing.
"""

import statistics
import time
from collections.abc import Iterator

import torch

from benchmarks.published_plain import PLAIN
from benchmarks.table import Figure
from eegauthd.encoders.base import IDENTITY, Shape
from eegauthd.training.recipe import load_recipe

INPUTS = {"tib-mpcl": (64, 160.0), "bigru": (64, 160.0), "ear-dnn": (8, 1000.0), "trinet": (4, 200.0)}
WARM_UP = 5


def published(quick: bool) -> Iterator[Figure]:
    torch.set_num_threads(1)
    for arch in INPUTS:
        yield from _compare(arch, 10 if quick else 100)


def _compare(arch: str, repeats: int) -> Iterator[Figure]:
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
    work = f"`{arch}`, one window of {channels} x {encoder.signal.samples}"
    yield Figure(work, "time", ours, " ms", at_most=30 if arch == "bigru" else None)
    yield Figure(work, "plain form over ours", plain / ours, "x", at_least=2)
