import numpy as np
import pytest

from eegauthd.encoders.rules import TrackerTest
from eegauthd.identity.scoring import near
from eegauthd.identity.tracker import Tracker
from tests.support.wearing import new_session, wearer

MODEL = new_session().model
RULES = MODEL.rules.wearing.tracker


@pytest.fixture(scope="module")
def seconds():
    return [second for _, second in MODEL.trace(wearer("ada")(61), 1.0) if second]


@pytest.mark.parametrize(("recent", "gap"), [(8, 2), (26, 2), (20, 30)])
def test_a_score_is_that_of_the_nearest_recent_and_earlier_blocks(seconds, recent, gap):
    rows, block = np.array([second.features for second in seconds]), MODEL.rules.block_s
    means = {end: rows[end - block : end].mean(axis=0) for end in range(block, 61, RULES.stride_s)}
    cutoff = 60 - recent - gap

    def nearest(end, before):
        earlier = np.array([mean for other, mean in means.items() if other <= before])
        return near(MODEL.whitening, means[end] - earlier, RULES.softness, 0).max()

    best = max(nearest(end, cutoff) for end in means if end - block >= 60 - recent)
    apart = max(RULES.own_gap_s, block)
    own = sorted(nearest(end, end - apart) for end in means if block + apart <= end <= cutoff)
    total = own[len(own) // 2] * len(own) if own else 0
    usual = (total + RULES.own_prior * RULES.own_prior_blocks) / (len(own) + RULES.own_prior_blocks)
    scale = 1 + RULES.few_features / rows.shape[1] ** 0.5
    bonus = RULES.few_references / sum(end <= cutoff for end in means) ** 0.5
    found = Tracker(MODEL, seconds).score(TrackerTest(recent_s=recent, gap_s=gap, least=0))
    assert found == pytest.approx((best - usual) / scale + bonus, abs=1e-4)


def test_the_weakest_test_that_is_due_sets_the_trust(seconds):
    tracker = Tracker(MODEL, seconds + [s._replace(features=s.features + 3) for s in seconds[:10]])
    passes, fails, early = (
        TrackerTest(recent_s=n, gap_s=gap, least=-0.2) for n, gap in [(26, 2), (8, 2), (8, 80)]
    )
    assert tracker.trust([early]) is None
    assert tracker.trust([passes, early]) > 0 >= tracker.trust([passes, fails])


def test_blocks_that_lack_different_features_are_compared_on_those_they_share(seconds):
    lacking = MODEL.features.sources[:, 0]
    blanked = [s._replace(features=np.where(lacking, np.nan, s.features).astype("f4")) for s in seconds]
    shifted = [s._replace(features=s.features + np.float32(50) * lacking) for s in seconds]
    test = TrackerTest(recent_s=20, gap_s=4, least=0)
    plain, odd = (Tracker(MODEL, early[:36] + blanked[36:]).score(test) for early in (seconds, shifted))
    assert plain > 0
    assert odd == pytest.approx(plain, abs=1e-3)


def test_signal_that_cannot_be_compared_ends_trust(seconds):
    blank = [second._replace(features=second.features * np.nan) for second in seconds[:30]]
    assert Tracker(MODEL, seconds + blank).trust(RULES.patient.values()) <= 0
