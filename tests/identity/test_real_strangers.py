"""Strangers stay out on real recordings, on set-ups that make everybody look alike.

These are small samples, so each allows for sampling noise above the budget of 1%. `any` did not learn from
`auditory`. Of `muse` and `arithmetic` it holds only how features vary, summed over many people.
"""

import numpy as np
import pytest
from scipy.stats import binom

from eegauthd.evaluation.continuous import continuous
from eegauthd.evaluation.folds import Plan
from eegauthd.evaluation.off_head import pink_noise
from eegauthd.evaluation.setups import SETUPS, altered
from eegauthd.identity.model import Model, choose_model
from eegauthd.identity.session import Session
from eegauthd.training.corpus import Corpus, load_corpus
from eegauthd.training.loop import Loop
from eegauthd.training.recipe import load_recipe
from eegauthd.training.train import train
from tests.support.wearing import states, users


class Minutes(Corpus):
    def samples(self, entry):
        return super().samples(entry)[: round(60 * self.montage.rate)]


def first_minutes(folder):
    """Of each person's first two recordings."""
    corpus = load_corpus(folder)
    entries = [entry for person in corpus.people for entry in corpus.only([person]).entries[:2]]
    return Minutes(corpus.montage, tuple(entries), corpus.columns)


def trained(corpus):
    return Model(train(corpus, load_recipe(), Loop(progress=False), name="own"), corpus.montage)


def admitted(model, corpus, guests=0):
    """The share of owners admitted, once that of strangers is seen to be within the budget."""
    figures = continuous([(model, corpus)], Plan(guests=guests), harder=False)
    trials = figures["impostors_admitted_of"]
    assert trials >= 40
    assert round(figures["impostors_admitted"] * trials) <= binom.ppf(0.95, trials, 0.01)
    return figures["genuine_admitted"]


def line(samples, time, *_):
    return samples + 5 * np.sin(2 * np.pi * 21 * time)


@pytest.fixture(scope="module")
def muse(data):
    """A model made as `muse` is, and people whom it has not seen."""
    corpus = first_minutes(data / "muse")
    unseen = corpus.people[::5]
    return trained(corpus.only(set(corpus.people) - set(unseen))), corpus.only(unseen)


def test_a_muse_model_admits_owners_and_not_strangers(muse):
    assert admitted(*muse) >= 0.4


@pytest.mark.parametrize("setup", ["line", "average-reference", "floating", "white-noise"])
def test_what_a_set_up_adds_to_everybody_is_not_identity(muse, setup, monkeypatch):
    monkeypatch.setitem(SETUPS, "line", line)
    model, corpus = muse
    admitted(model, altered(corpus, setup, seed=0))


def test_noise_with_the_same_line_is_nobody(muse):
    (model, corpus), random = muse, np.random.default_rng(0)
    session, time = Session.of(model), np.arange(60 * 256)[:, None] / 256
    for person in corpus.people[1:7]:
        session.enroll(person, line(corpus.samples(corpus.only([person]).entries[0]), time))
    assert session.gallery.calibrated
    for shared in (0, 1):  # with a part in common, it passes for a head
        session.reset()
        noise = 10 * (pink_noise(len(time), 4, random) + shared * pink_noise(len(time), 1, random))
        events = session.push(line(noise, time))
        assert users(events) == set()
    assert "unrecognized" in states(events)


@pytest.mark.parametrize(
    ("folder", "sites", "setup"),
    [
        ("arithmetic", ["P3", "Pz", "O1", "O2"], None),
        ("arithmetic", ["Fp1", "Fp2", "C3", "C4", "P7", "P8", "O1", "O2"], "half-open"),
        ("auditory", None, "half-open"),
    ],
)
def test_any_with_three_guests_keeps_strangers_out(data, folder, sites, setup):
    corpus = first_minutes(data / folder)
    corpus = corpus.only(corpus.people[:10]).with_sites(sites or corpus.montage.sites)
    model = choose_model("any", corpus.montage)
    assert admitted(model, altered(corpus, setup, 0) if setup else corpus, guests=3) > 0


def test_a_model_trained_on_ten_people_keeps_strangers_out(data):
    corpus = first_minutes(data / "auditory")
    assert admitted(trained(corpus.only(corpus.people[::2])), corpus.only(corpus.people[1::2])) > 0
