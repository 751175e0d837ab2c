import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import norm

from eegauthd.identity.tracker import TESTS
from eegauthd.training.calibrate import CHANCES, admission_thresholds, lock_thresholds
from eegauthd.training.trials import Likenesses, Trials

ONE_PERCENT = int(np.argmin(abs(CHANCES - 0.01)))


def strangers(people, random):
    """Each pair has a standard normal score, the same from both sides but for a little noise."""
    pairs = random.standard_normal(people * (people - 1) // 2).repeat(2)
    return Trials(set(range(people)), (pairs + 0.1 * random.standard_normal(len(pairs))).tolist())


@pytest.mark.parametrize("people", [3, 5, 13, 45])
def test_the_budget_holds_on_average_over_cohorts(people):
    random = np.random.default_rng(0)
    thresholds = [admission_thresholds(strangers(people, random))[ONE_PERCENT] for _ in range(300)]
    assert 0.001 < norm.sf(thresholds).mean() < 0.015


@given(people=st.integers(2, 60), seed=st.integers(0, 1000))
def test_a_smaller_chance_never_has_a_lower_threshold(people, seed):
    thresholds = admission_thresholds(strangers(people, np.random.default_rng(seed)))
    assert np.isfinite(thresholds).all()
    assert (np.diff(thresholds) >= -1e-9).all()


@pytest.mark.parametrize(("wearer", "usual", "last_resort"), [(10, 1.88, 1.88), (-1, None, 0)])
def test_locks_are_neither_needlessly_strict_nor_blind(wearer, usual, last_resort):
    random = np.random.default_rng(0)
    found = Likenesses(
        list(wearer + random.standard_normal(300)), [wearer + 5], list(random.standard_normal(5000))
    )
    for test, lock in zip(TESTS, lock_thresholds(Trials(tests=[found] * len(TESTS)), 1)[0], strict=True):
        expected = last_resort if test.last_resort else usual
        assert lock < -3 if expected is None else lock == pytest.approx(expected, abs=0.1)
