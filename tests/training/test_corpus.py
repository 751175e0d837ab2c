import numpy as np
import pytest
from msgspec.structs import replace

from eegauthd.dsp.filters import Conditioner
from eegauthd.dsp.signal_spec import SignalSpec
from eegauthd.errors import UserError
from eegauthd.sources.simulator import Wearer
from eegauthd.training.corpus import load_corpus
from tests.support.people import MONTAGE, simulated_manifest, simulated_rows, write_manifest, write_recording

SPEC = SignalSpec(128.0, 2.0, (1.0, 45.0))


def rewritten(folder, samples, montage=MONTAGE):
    """A corpus of two people in which the second's only recording holds `samples`."""
    rows = simulated_rows(folder, ["ada", "grace"], sessions="1")
    write_recording(folder / "other.bdf", samples, montage)
    rows[1]["path"] = "other.bdf"
    return load_corpus(write_manifest(folder / "recordings.csv", rows))


def test_segments_are_filtered_and_labelled(tmp_path):
    corpus = load_corpus(simulated_manifest(tmp_path, ["grace", "ada"], sessions="123"))
    assert corpus.shape().heads == {"identity": ("ada", "grace"), "side": ("left", "right")}
    segments = corpus.segments(SPEC)
    assert [s.labels for s in segments[:3]] == [
        {"identity": 1, "side": 0},
        {"identity": 1, "side": 1},
        {"identity": 1},
    ]
    expected = Conditioner(128.0, 3, SPEC).process(corpus.samples(corpus.entries[4]))
    assert (segments[4].session, segments[4].recording) == ("2", 4)
    np.testing.assert_array_equal(segments[4].signal, expected)
    assert corpus.only(["grace"]).shape().heads["identity"] == ("grace",)


def test_channels_are_matched_by_name(tmp_path):
    samples = Wearer("grace", MONTAGE).samples(1280)
    corpus = rewritten(tmp_path, samples[:, ::-1], replace(MONTAGE, sites=("c4", "EEG Cz", "C3")))
    np.testing.assert_allclose(corpus.samples(corpus.entries[1]), samples, atol=0.1)
    two = corpus.with_sites(["C4", "C3"])
    assert two.montage.sites == ("C4", "C3")
    np.testing.assert_allclose(two.samples(two.entries[1]), samples[:, [2, 0]], atol=0.1)


def test_a_long_gap_ends_a_segment_and_a_short_one_does_not(tmp_path):
    samples = Wearer("grace", MONTAGE).samples(20 * 128)
    samples[300:303] = samples[5 * 128 : 6 * 128] = samples[7 * 128 : 8 * 128] = np.nan
    segments = rewritten(tmp_path, samples).segments(SPEC)[1:]
    assert [(s.start, s.signal.shape[1] / 128) for s in segments] == [(0, 5), (8, 12)]
    assert all(np.isfinite(s.signal).all() for s in segments)


def test_a_person_without_one_window_is_named(tmp_path):
    with pytest.raises(UserError, match="grace has no 2 s"):
        rewritten(tmp_path, Wearer("grace", MONTAGE).samples(128)).segments(SPEC)


def test_tasks_and_channels_are_chosen_or_refused_with_what_there_is(tmp_path):
    manifest = simulated_manifest(tmp_path, ["ada", "grace"])
    corpus = load_corpus(manifest, tasks=["TASK1"], channels=["cz"])
    assert [entry.listed for entry in corpus.entries] == ["0-1.bdf", "1-1.bdf"]
    assert corpus.montage.sites == ("Cz",)
    with pytest.raises(UserError, match="no task 'rest'; it has task0, task1"):
        load_corpus(manifest, tasks=["rest"])
    with pytest.raises(UserError, match=r"Oz.*C3 Cz C4"):
        load_corpus(manifest, channels=["Oz"])


def test_two_headset_families_are_refused_with_the_row(tmp_path):
    rows = simulated_rows(tmp_path, ["ada", "grace"])
    rows[2]["device"] = "other"
    with pytest.raises(UserError, match=r"row 4.*other.*lab"):
        load_corpus(write_manifest(tmp_path / "recordings.csv", rows))
