import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from eegauthd.dsp.signal_spec import SignalSpec
from eegauthd.encoders.balance import class_weights, mixup, oversample, smote
from eegauthd.encoders.base import IDENTITY, Segment
from eegauthd.encoders.contrastive import draw_positives
from eegauthd.encoders.examples import Examples, batches
from eegauthd.errors import UserError

WINDOW = 10
# (person, day, samples) of each segment
layouts = st.lists(st.tuples(st.integers(0, 2), st.sampled_from("12"), st.integers(WINDOW, 120)), min_size=1)


def numbered(layout):
    """Segments in which a sample's value is 1000 times its segment's number plus its position."""
    return [
        Segment(1000 * k + np.arange(length, dtype=np.float32)[None], {IDENTITY: person}, day, k)
        for k, (person, day, length) in enumerate(layout)
    ]


def positives(layout, kind):
    """The segment and start of each window and of its positive."""
    torch.manual_seed(0)
    grid = Examples(numbered(layout), WINDOW, WINDOW // 2)
    places = [divmod(first, 1000) for first in grid.windows()[:, 0, 0].int().tolist()]
    return [(*places[k], *places[j]) for k, j in enumerate(draw_positives(grid, kind, gap=4))]


@given(layouts, st.integers(1, 15), st.integers(0, 30))
def test_windows_stay_inside_their_segment_and_keep_its_label(layout, step, max_shift):
    examples = Examples(numbered(layout), WINDOW, step)
    windows = examples.windows(max_shift=max_shift)[:, 0]
    assert len(windows) == sum((length - WINDOW) // step + 1 for *_, length in layout)
    assert (windows.diff() == 1).all()
    assert (windows - examples.windows()[:, 0]).abs().max() <= max_shift
    assert examples.labels[IDENTITY].tolist() == [layout[int(w[0]) // 1000][0] for w in windows]


@pytest.mark.parametrize(("kind", "distance"), [("overlapping", 5), ("adjacent", 10)])
@given(layouts)
def test_near_positives_keep_their_distance_wherever_there_is_room(kind, distance, layout):
    for segment, start, other, other_start in positives(layout, kind):
        assert layout[other][0] == layout[segment][0]
        if start >= distance or start + distance + WINDOW <= layout[segment][2]:
            assert (other, abs(other_start - start)) == (segment, distance)


def test_non_adjacent_positives_leave_two_windows_free_or_come_from_another_day():
    pairs = positives([(0, "1", 900), (1, "1", 900), (0, "2", 900)], "non-adjacent")
    assert {(segment, other) for segment, _, other, _ in pairs} == {(0, 0), (0, 2), (2, 0), (2, 2), (1, 1)}
    assert min(abs(a - b) for segment, a, other, b in pairs if segment == other) == 3 * WINDOW


@given(layouts)
def test_a_non_adjacent_positive_is_always_the_same_person(layout):
    assert all(layout[a][0] == layout[b][0] for a, _, b, _ in positives(layout, "non-adjacent"))


@pytest.mark.parametrize("lengths", [(5, 5), (50, 5)])
def test_too_little_signal_is_refused(lengths):
    segments = numbered([(person, "1", length) for person, length in enumerate(lengths)])
    with pytest.raises(UserError, match="window"):
        Examples.for_training(segments, SignalSpec(WINDOW, 1.0, (1, 4)), stride=1.0)


def test_batches_never_hold_a_single_example():
    assert [len(batch) for batch in batches(9, 4)] == [4, 4]
    assert sorted(torch.cat(batches(10, 4)).tolist()) == list(range(10))


def test_smote_fills_classes_with_points_between_their_own():
    labels = torch.tensor([0] * 6 + [1, 1, 2])
    examples = torch.tensor([0.0] * 6 + [10.0, 20.0, 90.0]).view(-1, 1, 1).repeat(1, 2, 3)
    filled, classes = smote(examples, labels)
    assert classes.bincount().tolist() == [6, 6, 1]
    assert torch.equal(filled[:9], examples)
    assert ((filled[9:] > 10) & (filled[9:] < 20)).all()


def test_oversampling_keeps_everything_and_evens_the_classes():
    labels = torch.tensor([0, 2, 0, 0, 0, 2])
    index = oversample(labels)
    assert set(index.tolist()) == set(range(6))
    assert labels[index].bincount().tolist() == [4, 0, 4]


def test_mixup_blends_features_and_targets_alike():
    features, targets = mixup(5 * torch.eye(3), torch.eye(3), count=50, alpha=1.0)
    torch.testing.assert_close(features, 5 * targets)
    torch.testing.assert_close(targets.sum(1), torch.ones(50))
    assert targets.amax(1).min() < 0.9


def test_class_weights_are_inverse_to_the_classes_sizes():
    assert class_weights(torch.eye(3)[[0, 0, 0, 1]]).tolist() == pytest.approx([2 / 3, 2, 0])
