from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import welch

from eegauthd.config import Config, Stream
from eegauthd.errors import UserError
from eegauthd.sources.base import SourceError
from eegauthd.sources.factory import make_source
from eegauthd.sources.simulator import SimSource, Wearer
from tests.support.outlets import collect


@given(st.lists(st.integers(0, 700), min_size=1, max_size=8))
def test_a_wearers_signal_does_not_depend_on_chunking(sizes):
    wearer = Wearer("ada")
    chunks = np.concatenate([wearer.samples(size) for size in sizes])
    np.testing.assert_array_equal(chunks, Wearer("ada").samples(sum(sizes)))


def log_spectra(samples):
    hertz, power = welch(samples, 250, axis=0)
    return np.log10(power[(hertz > 1) & (hertz < 45)])


def test_wearers_look_like_eeg_and_like_themselves():
    halves = [np.split(Wearer(name).samples(10_000), 2) for name in ("ada", "bob", "eve", "owner")]
    spectra = [[log_spectra(half) for half in pair] for pair in halves]
    for (samples, _), (spectrum, _) in zip(halves, spectra, strict=True):
        assert (samples.std(axis=0) > 5).all() and (samples.std(axis=0) < 50).all()
        assert (spectrum[:4].mean(axis=0) > spectrum[-10:].mean(axis=0) + 0.5).all()
    within = max(np.abs(first - second).mean() for first, second in spectra)
    between = min(np.abs(one[0] - other[0]).mean() for one, other in combinations(spectra, 2))
    assert between > 2 * within


def test_a_simulated_headset_is_flat_while_nobody_wears_it():
    with SimSource(None) as source:
        source.open()
        assert not collect(source, 25).any()
        source.wear("ada")
        np.testing.assert_array_equal(collect(source, 25)[:25], Wearer("ada").samples(25))


def test_a_simulated_wearer_takes_a_profiles_montage_and_can_be_swapped(paths):
    with make_source(Stream(source="sim:ada", device="muse"), Config(), paths) as source:
        montage = source.open()
        source.wear("bob")
        samples = collect(source, 10)
    assert (montage.device, montage.rate, source.live) == ("muse", 256, False)
    np.testing.assert_array_equal(samples, Wearer("bob", montage).samples(len(samples)))


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"source": "cyton"}, "brainflow:PROFILE"),
        ({"source": "lsl:"}, "lsl:NAME"),
        ({"source": "brainflow:cython"}, "cyton-daisy"),
        ({"source": "brainflow:in-ear"}, "no BrainFlow board"),
        ({"source": "lsl:x", "device": "nope"}, "no headset profile 'nope'"),
        ({"source": "sim:ada", "channels": ("Xz",)}, "Xz"),
    ],
)
def test_a_wrong_setting_is_fatal_at_once(paths, settings, cause):
    with pytest.raises(UserError, match=cause) as error:
        make_source(Stream(**settings), Config(), paths)
    assert not isinstance(error.value, SourceError)
