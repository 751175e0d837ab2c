import csv
import io

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import poisson
from sklearn.metrics import roc_auc_score, roc_curve

from eegauthd.evaluation.cross_day import distances
from eegauthd.evaluation.metrics import Ranking, poisson_interval, roc, share
from eegauthd.evaluation.scores import Probe, Scores

tied_scores = st.lists(st.integers(0, 12), min_size=1, max_size=150)


def table(values, owners, people="abcdefgh"):
    values = np.array(values, dtype=float)
    probes = [Probe(owner, "x.edf", 10.0 * k) for k, owner in enumerate(owners)]
    return Scores.of_all_pairs(list(people)[: values.shape[1]], probes, values)


@given(tied_scores, tied_scores)
def test_rates_agree_with_scikit_learn(genuine, impostor):
    truth, scores = [1] * len(genuine) + [0] * len(impostor), genuine + impostor
    fmr, tar, _ = roc_curve(truth, scores, drop_intermediate=False)
    curve = roc(genuine, impostor)
    assert curve.auc == pytest.approx(roc_auc_score(truth, scores))
    assert curve.eer == pytest.approx(np.maximum(fmr, 1 - tar).min())
    assert curve.fnmr_at(0.1) == pytest.approx(1 - tar[fmr <= 0.1].max())


def test_an_unscored_trial_is_a_rejection_at_every_threshold():
    curve = roc([np.nan, 5, 6, 7], [np.nan, 1])
    assert (curve.fnmr.min(), curve.fmr.max()) == (0.25, 0.5)
    assert curve.eer == 0.25
    assert roc([np.nan], [np.nan]).eer == 1


@given(st.lists(st.tuples(st.integers(0, 5), st.booleans(), st.integers(1, 3)), max_size=30))
def test_a_weight_is_a_repeated_trial(trials):
    scores, genuine, weights = map(np.array, zip(*trials, (2, True, 1), (3, False, 1), strict=True))
    repeated = Ranking(np.repeat(scores, weights), np.repeat(genuine, weights)).roc()
    weighted = Ranking(scores, genuine).roc(weights)
    np.testing.assert_allclose([weighted.fmr, weighted.fnmr], [repeated.fmr, repeated.fnmr])


def test_intervals_resample_people_and_not_trials():
    people = np.repeat(np.arange(10), 1000)
    by_person = share("x", people < 5, people)
    by_trial = share("x", np.arange(10_000) % 2, people)
    assert by_person["x"] == by_trial["x"] == 0.5
    assert by_person["x_interval"] == pytest.approx([0.2, 0.8], abs=0.11)
    assert by_trial["x_interval"] == pytest.approx([0.49, 0.51], abs=0.001)
    assert share("x", [], []) == {"x": None, "x_interval": None}


def test_no_hits_in_few_trials_do_not_prove_a_rate_of_zero():
    assert share("x", [False] * 54, np.arange(54) % 9)["x_interval"] == pytest.approx(
        [0, 1 - 0.025 ** (1 / 54)]
    )


def test_one_hard_person_widens_the_interval_of_the_eer():
    owners = np.repeat(list("abcdefgh"), 50)
    scores = table(np.random.default_rng(0).normal(size=(400, 8)), owners)
    scores.values[scores.genuine] += np.where(owners == "a", -20, 20)
    figures = scores.verification()
    assert figures["eer"] == 0.125
    assert figures["eer_interval"][0] == 0
    assert figures["eer_interval"][1] >= 0.25
    assert (figures["genuine_trials"], figures["impostor_trials"]) == (400, 2800)
    assert (scores.values[~scores.genuine] >= scores.eer_threshold()).mean() <= 0.125


def test_the_poisson_interval_is_exact():
    low, high = poisson_interval(3, 2.0)
    assert (poisson.sf(2, 2 * low), poisson.cdf(3, 2 * high)) == pytest.approx((0.025, 0.025))
    assert poisson_interval(0, 1.0) == pytest.approx([0, -np.log(0.025)])


def test_a_tie_or_an_unscored_probe_is_never_first():
    scores = table([[3, 1, 2], [1, 1, 0], [np.nan, 0, 0], [1, np.nan, 2]], "aaaa")
    assert scores.ranks.tolist() == [1, 2, np.inf, 2]


def test_the_score_file_lists_only_trials_and_holds_no_formula():
    first, second = Probe("=ada", "@a,b.edf", 10.0), Probe("bob", "b.edf", 0.0)
    scores = Scores.of_trials([("=ada", first, 0.1 + 0.2), ("bob", first, np.nan), ("bob", second, -1.5)])
    assert list(csv.reader(io.StringIO(scores.csv()))) == [
        ["enrolled", "person", "path", "start_s", "score"],
        ["'=ada", "'=ada", "'@a,b.edf", "10", "0.30000000000000004"],
        ["bob", "'=ada", "'@a,b.edf", "10", ""],
        ["bob", "bob", "b.edf", "0", "-1.5"],
    ]


def test_distances_pair_each_person_once():
    cosines = [[0.9, 0.1, 0.3], [0.7, 0.1, 0.3], [0.0, 0.5, 0.2], [0.3, 0.3, 0.8]]
    assert distances(table(cosines, "aabc")) == pytest.approx(
        {"same_person_distance": 0.3, "different_person_distance": 0.8, "wilcoxon_p": 1 / 8}
    )
