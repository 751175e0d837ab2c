"""The takeover protocol: vouch for a wearer, then count false locks, and changes of wearer with no break."""

from collections.abc import Iterable

import numpy as np

from eegauthd.errors import UserError
from eegauthd.evaluation.folds import Fold, Plan
from eegauthd.evaluation.metrics import median, share
from eegauthd.evaluation.splicing import SEAMLESS_S, join, swap
from eegauthd.evaluation.vouched import FalseLocks, fork, trusted, vouched_for
from eegauthd.evaluation.wearing import long_enough
from eegauthd.identity.session import Session

SHORTEST_S, SWAP_AT_S, WITHIN_S, SWAPS = 110, 90, 30, 6


def takeover(folds: Iterable[Fold], plan: Plan) -> dict[str, object]:
    single, joined, swaps = FalseLocks(mend_s=0), FalseLocks(mend_s=0), []
    for model, corpus in folds:
        rate, random = corpus.montage.rate, np.random.default_rng(plan.seed)
        entries = long_enough(corpus, SHORTEST_S).entries
        for entry in entries:
            samples = corpus.samples(entry)
            single.add(model, plan.settings, samples)
            others = [other for other in entries if other.person != entry.person]
            if session := vouched_for(model, plan.settings, samples[: round(SWAP_AT_S * rate)]):
                for index in np.resize(random.permutation(len(others)), SWAPS if others else 0):
                    stranger = corpus.samples(others[index])
                    start = min(round(SWAP_AT_S * rate), len(stranger) - round((WITHIN_S + 1) * rate))
                    swaps.append((entry.person, seconds_to_catch(session, samples, stranger[start:])))
        for sitting in dict.fromkeys((entry.person, entry.session) for entry in entries):
            runs = [corpus.samples(entry) for entry in entries if (entry.person, entry.session) == sitting]
            joined.add(model, plan.settings, join(runs, rate))
    if not swaps:
        raise UserError(f"takeover needs two test people with usable recordings of {SHORTEST_S} s or more")
    caught = share(
        "caught_within_30s", [time <= WITHIN_S for _, time in swaps], [person for person, _ in swaps]
    )
    figures = single.figures() | joined.figures("_joined") | {"swaps": len(swaps)}
    return figures | caught | median("seconds_to_catch", swaps)


def seconds_to_catch(session: Session, owner: np.ndarray, stranger: np.ndarray) -> float:
    """`session` has been through the owner's signal until the swap. Infinite if trust outlasts `WITHIN_S`."""
    rate = session.model.source.rate
    swapped = swap(owner[: round((SWAP_AT_S + SEAMLESS_S) * rate)], stranger, rate)
    still = trusted(fork(session), swapped[round(SWAP_AT_S * rate) : round((SWAP_AT_S + WITHIN_S) * rate)])
    return np.inf if still.all() else round(float(still.argmin() + 1) * session.settings.hop, 3)
