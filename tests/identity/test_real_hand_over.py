"""Real people hand the headset over, while it gives noise that passes for a head."""

from itertools import pairwise

import numpy as np

from eegauthd.config import Decision
from eegauthd.evaluation.off_head import made_up
from eegauthd.evaluation.vouched import trusted, vouched_for
from eegauthd.identity.model import choose_model
from eegauthd.training.corpus import load_corpus


def test_few_strangers_are_trusted_after_three_seconds_of_floating_noise(data):
    corpus, random = load_corpus(data / "muse" / "recordings.csv"), np.random.default_rng(0)
    montage, rate, floating = corpus.montage, round(corpus.montage.rate), dict(made_up())["floating"]
    model, carried = choose_model("any", montage), []
    worn = [corpus.samples(corpus.only([person]).entries[0])[: 60 * rate] for person in corpus.people]
    for owner, stranger in pairwise(worn):
        if session := vouched_for(model, Decision(), owner):
            session.push(floating(owner, 3 * rate, montage, random))
            carried.append(trusted(session, stranger[-10 * rate :])[-1])
    assert len(carried) > 35
    assert np.mean(carried) < 0.15
