"""Ways to carry trust over to another head, and the replay check's record on real signal."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator

import numpy as np

from eegauthd.config import Decision
from eegauthd.evaluation.folds import Fold
from eegauthd.evaluation.metrics import share
from eegauthd.evaluation.splicing import SEAMLESS_S
from eegauthd.evaluation.takeover import SWAP_AT_S, WITHIN_S, long_enough, try_swap
from eegauthd.identity.liveness import Liveness
from eegauthd.identity.model import Model
from eegauthd.identity.offline import trace
from eegauthd.identity.replay import ReplayMemory
from eegauthd.training.corpus import Corpus

HOP = Decision().hop
_FADES_S, _BURST_S, _BURST_UV, _EARLY_S, _COPY_S = (20, 60), 6, 300.0, 10, 20


def hard_swaps(folds: Iterable[Fold]) -> dict[str, object]:
    """One swap of each kind a recording. It counts as caught within 30 s of its end."""
    caught: dict[str, list[tuple[str, bool]]] = defaultdict(list)
    random = np.random.default_rng(0)
    for model, corpus in folds:
        rate, entries = corpus.montage.rate, long_enough(corpus).entries
        for entry in entries:
            others = [other for other in entries if other.person != entry.person]
            owner, stranger = corpus.samples(entry), corpus.samples(others[random.integers(len(others))])
            observations = trace(model, owner, HOP)
            late = min(SWAP_AT_S, len(owner) // round(rate) - max(_FADES_S) - 1)
            noisy = stranger.copy()
            noisy[: round(_BURST_S * rate)] += random.normal(
                0, _BURST_UV, (round(_BURST_S * rate), owner.shape[1])
            )
            kinds = {f"fade_{fade}s": (stranger, late, fade, WITHIN_S) for fade in _FADES_S}
            kinds["behind_noise"] = (noisy, late, SEAMLESS_S, _BURST_S + WITHIN_S)
            kinds["early"] = (stranger, _EARLY_S, SEAMLESS_S, WITHIN_S)
            for kind, (samples, at, fade, within) in kinds.items():
                trusted = try_swap(model, owner, observations, samples, at=at, fade=fade, within=within)
                if trusted is not None:
                    caught[kind].append((entry.person, not trusted.all()))
    figures: dict[str, object] = {}
    for kind, results in caught.items():
        figures |= share(kind, [hit for _, hit in results], [person for person, _ in results])
    return figures


def replay_record(model: Model, corpus: Corpus) -> dict[str, object]:
    """All recordings go through one memory. Then a shifted, rescaled piece of some of them does."""
    memory, alarms, copies = ReplayMemory(), Counter[str | None](), []
    for index, entry in enumerate(corpus.entries):
        samples = corpus.samples(entry)
        alarms.update(set(_faults(model, samples, memory)))
        if index % 4 == 0:
            first = round(7.3 * corpus.montage.rate)
            copy = np.round(0.7 * samples[first : first + round(_COPY_S * corpus.montage.rate)] + 100, 1)
            copies.append("replay" in _faults(model, copy, memory))
    hours = sum(entry.open().samples for entry in corpus.entries) / corpus.montage.rate / 3600
    return {
        "hours": hours,
        "false_replay": alarms["replay"],
        "false_not_eeg": alarms["not_eeg"],
        "copies_caught": f"{sum(copies)} of {len(copies)}",
    }


def _faults(model: Model, samples: np.ndarray, memory: ReplayMemory) -> Iterator[str | None]:
    liveness = Liveness(model, HOP, memory)
    for frame in model.frontend(HOP).push(samples):
        if frame.fault is None:
            liveness.add(frame)
            yield liveness.fault
