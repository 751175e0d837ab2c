"""The inference worker alone: `python -m benchmarks.worker --device cuda`.

It needs no LSL, BrainFlow or ZeroMQ, so it runs on a bare GPU machine. Windows start in host memory and
embeddings end there. Filtering and deciding are not included.
"""

import argparse
import copy
import statistics
import time
from collections.abc import Iterator

import numpy as np
import torch

from benchmarks.table import HEADER, Figure
from eegauthd.config import Decision
from eegauthd.dsp.montage import GENERIC, Montage
from eegauthd.encoders.bundle import load_bundle
from eegauthd.identity.model import choose_model
from eegauthd.service.inference import MAX_BATCH, Runner, sample_windows

_MONTAGE = Montage(GENERIC, ("Fp1", "Fp2", "C3", "C4", "P7", "P8", "O1", "O2"), 250.0)


def worker(quick: bool, device: str = "cpu", model_name: str | None = None) -> Iterator[Figure]:
    torch.set_num_threads(1)
    montage = _MONTAGE
    if model_name is not None:
        montage = load_bundle(model_name).montage or montage
    model = choose_model(model_name, montage)
    runner = Runner(model, device, load=MAX_BATCH)
    if device not in ("auto", runner.device):
        raise RuntimeError(f"the model did not run on {device}")
    network = copy.deepcopy(model.network).to(runner.device)

    @torch.inference_mode()
    def eager(windows: list[np.ndarray]) -> np.ndarray:
        return network(torch.from_numpy(np.stack(windows)).to(runner.device)).cpu().numpy()

    on_gpu = runner.device != "cpu"
    for batch in (1, 16, MAX_BATCH):
        windows = sample_windows(model, batch)
        times: dict[object, list[float]] = {runner.embed: [], eager: []}
        deadline = time.perf_counter() + (0.3 if quick else 2)
        while time.perf_counter() < deadline:
            for embed, taken in times.items():
                start = time.perf_counter()
                embed(windows)
                taken.append(time.perf_counter() - start)
        ours, plain = map(statistics.median, times.values())
        work = f"Worker, `{model.name}` on {runner.device}, batch of {batch}"
        yield Figure(work, "time", 1000 * ours, " ms")
        if on_gpu:
            yield Figure(work, "eager torch over ours", plain / ours, "x", at_least=2)
    headsets = batch / ours * Decision().hop
    yield Figure(work, "headsets embedded in real time", headsets, at_least=1000 if on_gpu else None)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m benchmarks.worker", description=__doc__)
    parser.add_argument("--device", choices=["auto", "cpu", "cuda", "mps"], default="auto")
    parser.add_argument("--model", help="a shipped model or a bundle's path")
    parser.add_argument("--quick", action="store_true")
    arguments = parser.parse_args()
    print(HEADER, *worker(arguments.quick, arguments.device, arguments.model), sep="\n")
