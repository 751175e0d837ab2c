from types import SimpleNamespace

import numpy as np
import pytest

from eegauthd.encoders.bundle import Calibration
from eegauthd.identity.tracker import TESTS, History, Tracker


def test_each_test_compares_the_means_of_its_own_seconds():
    seconds, history = np.random.default_rng(0).standard_normal((300, 3)).astype(np.float32), History()
    for now, second in enumerate(seconds, 1):
        history.add(second)
        due, stretches = history.stretches()
        for index, pair in zip(due, stretches, strict=True):
            parts = seconds[slice(*TESTS[index].span(now))], seconds[now - TESTS[index].recent : now]
            np.testing.assert_allclose(pair, [part.mean(axis=0) for part in parts], atol=1e-6)
    assert len(due) == 6


@pytest.mark.parametrize(("weakest", "trust"), [(9.0, 1.0), (2.0, 0.5), (0.0, -0.5), (np.nan, 0.0)])
def test_the_weakest_test_sets_the_trust_and_one_without_a_score_ends_it(weakest, trust):
    scorer = SimpleNamespace(likeness=lambda pairs: np.r_[[9.0] * (len(pairs) - 1), weakest])
    tracker = Tracker(scorer, Calibration((0, 0), 0, lock=(1.0,) * len(TESTS), usual=(3.0,) * len(TESTS)))
    assert [tracker.add(np.ones(3, np.float32)) for _ in range(60)][-1] == trust
