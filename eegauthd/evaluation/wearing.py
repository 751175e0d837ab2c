"""The wearing protocol: false locks, dropouts, hand-overs and removals, after a vouch."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping

import numpy as np

from eegauthd.config import Guard
from eegauthd.errors import UserError
from eegauthd.evaluation.folds import Fold, Plan
from eegauthd.evaluation.metrics import share
from eegauthd.evaluation.off_head import OffHead, made_up
from eegauthd.evaluation.vouched import FalseLocks, fork, trusted, vouched_for
from eegauthd.identity.session import Session
from eegauthd.training.corpus import Corpus

SHORTEST_S, AT_S = 55, 45
_DROPOUTS_S, _RESUME_S, _WATCH_S = (1, 3, 8), 10, 15
_HAND_OVER_S = (2.0, 4.0)
_REMOVAL_S = 10


def long_enough(corpus: Corpus, seconds: float) -> Corpus:
    return corpus.where(lambda entry: entry.open().samples >= seconds * corpus.montage.rate)


def wearing(folds: Iterable[Fold], plan: Plan, recorded: Mapping[str, OffHead]) -> dict[str, object]:
    """`recorded` adds real off-head signals, by name, to the made-up ones."""
    locks, kinds = FalseLocks(Guard().resume_grace), dict(made_up()) | dict(recorded)
    results: dict[str, list[tuple[str, bool]]] = defaultdict(list)
    for model, corpus in folds:
        random, entries = np.random.default_rng(plan.seed), long_enough(corpus, SHORTEST_S).entries
        for entry in entries:
            samples = corpus.samples(entry)
            locks.add(model, plan.settings, samples)
            others = [other for other in entries if other.person != entry.person]
            session = vouched_for(model, plan.settings, samples[: round(AT_S * corpus.montage.rate)])
            if session and others:
                strangers = (
                    corpus.samples(others[k]) for k in random.integers(len(others), size=len(kinds) + 3)
                )
                for figure, hit in _trials(session, samples, strangers, kinds, random):
                    results[figure].append((entry.person, hit))
    if not results:
        raise UserError(f"this needs two test people with usable recordings of {SHORTEST_S} s or more")
    figures = locks.figures()
    for figure, own in results.items():
        figures |= share(figure, [hit for _, hit in own], [person for person, _ in own]) | {
            f"{figure}_of": len(own)
        }
    return figures


def _trials(
    session: Session,
    samples: np.ndarray,
    strangers: Iterator[np.ndarray],
    kinds: Mapping[str, OffHead],
    random: np.random.Generator,
) -> Iterator[tuple[str, bool]]:
    montage, hop = session.model.source, session.settings.hop
    worn, watched = samples[: round(AT_S * montage.rate)], round(_WATCH_S * montage.rate)

    def after(interruption: np.ndarray, then: np.ndarray) -> np.ndarray:
        """Whether each event is trusted, from the first that holds signal from after the interruption."""
        return trusted(fork(session), np.r_[interruption, then])[
            int(len(interruption) / montage.rate / hop + 1e-6) :
        ]

    def stranger() -> np.ndarray:
        other = next(strangers)
        return other[min(len(worn), len(other) - watched) :][:watched]

    for seconds in _DROPOUTS_S:
        gap = np.full((round(seconds * montage.rate), worn.shape[1]), np.nan)
        rest = samples[len(worn) + len(gap) :][: round(_RESUME_S * montage.rate)]
        if len(rest) == round(_RESUME_S * montage.rate):
            yield "dropouts_resumed", bool(after(gap, rest).any())
        yield "strangers_trusted_after_dropout", bool(after(gap, stranger()).any())
    for name, kind in kinds.items():
        off = kind(worn, round(_REMOVAL_S * montage.rate), montage, random)
        still = trusted(fork(session), off)
        for within in (2, 8):
            yield f"removal_{name}_within_{within}s", not still[round(within / hop) - 1 :].any()
        stretch = off[: round(random.uniform(*_HAND_OVER_S) * montage.rate)]
        yield f"strangers_trusted_after_{name}", bool(after(stretch, stranger()).any())
