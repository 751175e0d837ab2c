"""Real people hand the headset over, with no break or behind noise that passes for a head."""

from itertools import pairwise, permutations

import numpy as np

from eegauthd import Session
from eegauthd.config import Decision
from eegauthd.evaluation.off_head import made_up
from eegauthd.evaluation.splicing import join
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


def test_a_stranger_who_takes_over_after_a_minute_is_seldom_learnt(data):
    corpus, learnt = load_corpus(data / "graz-days" / "recordings.csv"), []
    model, rate = choose_model("any", corpus.montage), round(corpus.montage.rate)
    worn = [corpus.samples(corpus.only([person]).entries[0]) for person in corpus.people]
    for owner, stranger in permutations(worn, 2):
        session = Session.of(model, on_learnt=lambda _, wearing: learnt.append(wearing.seconds))
        session.push(owner[: 8 * rate])
        if session.wearing.refusal() is None:
            session.vouch("ada", learn=True)
            session.push(join([owner[8 * rate : 70 * rate], stranger[: 100 * rate]], rate))
            session.reset()
    assert len(learnt) > 30
    assert sum(seconds > 70 for seconds in learnt) <= 0.05 * len(learnt)
