import json
import shutil

import numpy as np
import pytest
import torch
from scipy import signal, stats

from eegauthd.dsp.montage import Montage
from eegauthd.encoders.bundle import load_bundle
from eegauthd.encoders.spectral import BROAD, FINE, SpectralFeatures, channel_pairs
from eegauthd.errors import UserError
from eegauthd.identity.model import choose_model
from eegauthd.identity.offline import seconds_of, trace
from eegauthd.sources.simulator import Wearer
from tests.support.wearing import template_of

MUSE = Montage("muse", ("TP9", "AF7", "AF8", "TP10"), 256.0)


def windows(montage, count=8, name="ada"):
    return (
        Wearer(name, montage).samples(512 * count).reshape(count, 512, -1).swapaxes(1, 2).astype(np.float32)
    )


def test_features_agree_with_scipy():
    batch = windows(MUSE, 2)
    row = SpectralFeatures(256, 512, channel_pairs(4, 6), FINE, BROAD, ratios=False)(batch)[0]
    channel, pair, slope = row[:26], row[4 * 26 :][:18], np.diff(batch[0])
    taper = signal.windows.tukey(513, 0.25)[1:-1]
    options = {"fs": 256, "window": taper, "nfft": 512, "detrend": False}
    hertz, own = signal.welch(slope[:2], **options)
    alpha, cross = (hertz >= 8) & (hertz < 13), signal.csd(slope[1], slope[0], **options)[1]
    spectrum = np.log([own[0, (hertz >= low) & (hertz < high)].mean() for low, high in FINE])
    assert np.ptp(channel[:20] - spectrum) < 0.05
    coherency = cross[alpha].sum() / np.sqrt(own[:, alpha].sum(axis=1).prod())
    expected = coherency / abs(coherency) * np.arctanh(0.98 * abs(coherency))
    assert (pair[2], pair[8]) == pytest.approx((expected.real, expected.imag), abs=0.01)
    tail = batch[0, 0, 24:]
    assert channel[[20, 23]] == pytest.approx(
        [np.arcsinh(stats.skew(tail)), np.log(stats.kurtosis(tail) + 3)], abs=1e-3
    )


@pytest.mark.parametrize("name", ["muse", "any"])
def test_numpy_and_torch_give_one_embedding(name):
    model, batch = choose_model(name, MUSE), windows(MUSE)
    np.testing.assert_allclose(model.network(batch), model.network(torch.from_numpy(batch)), atol=2e-3)


@pytest.mark.parametrize("name", ["muse", "any"])
def test_nothing_of_a_bad_channel_is_left_in_the_evidence(name):
    model, batch, good = choose_model(name, MUSE), windows(MUSE, 1), np.array([True, False, True, True])
    spoilt = batch.copy()
    spoilt[0, 1] = 30 * windows(MUSE, 1, "stranger")[0, 1]
    first, second = (model.scorer.evidence(model.embed(b)[0], good) for b in (batch, spoilt))
    np.testing.assert_allclose(first, second, atol=1e-3)
    assert np.abs(model.embed(batch) - model.embed(spoilt)).max() > 0.5


@pytest.mark.parametrize(("channels", "rate"), [(1, 250), (2, 100), (16, 125), (64, 1000)])
def test_any_takes_any_montage(channels, rate):
    montage = Montage("generic", tuple(f"E{k}" for k in range(channels)), rate)
    model = choose_model(None, montage)
    ada, other = (
        seconds_of(model.scorer, trace(model, Wearer(n, montage).samples(32 * rate), 1), 1)
        for n in ("ada", "bo")
    )
    own, strange = model.scorer.matcher(ada[None, :20].mean(1)).scores(
        np.stack([ada[21:].mean(0), other.mean(0)])
    )
    assert (model.name, own > strange) == ("any", True)


def test_the_order_and_spelling_of_channels_do_not_matter():
    shuffled = Montage("muse", ("EEG AF8-REF", "tp9", "TP10", "af7"), 256.0)
    samples = Wearer("ada", MUSE).samples(12 * 256)
    for name in (None, "any"):
        plain, mixed = choose_model(name, MUSE), choose_model(name, shuffled)
        assert template_of(plain, "ada", samples) == template_of(mixed, "ada", samples[:, [2, 0, 3, 1]])


def test_a_second_day_does_not_widen_what_any_accepts():
    model = choose_model("any", MUSE)
    samples = Wearer("ada", MUSE).samples(20 * 256)
    days = np.stack(
        [np.frombuffer(template_of(model, "ada", g * samples).enrolments[0].vector, "<f4") for g in (1, 3)]
    )
    combined, single = (
        model.scorer.stretches(row[None])[0][1] for row in (model.scorer.combine(days), days[0])
    )
    np.testing.assert_allclose(combined, single, atol=1e-3)


@pytest.mark.parametrize(
    "montage",
    [
        Montage("cyton", MUSE.sites, 256),
        Montage("muse", MUSE.sites, 220),
        Montage("muse", MUSE.sites[::3], 256),
    ],
)
def test_a_bundle_is_refused_on_another_headset(montage):
    with pytest.raises(UserError, match="calibrated for muse"):
        choose_model("muse", montage)
    assert choose_model(None, montage).name == "any"


@pytest.fixture
def copy(tmp_path):
    return shutil.copytree(load_bundle("muse").path, tmp_path / "copy")


def edit(file, change):
    description = json.loads(file.read_text())
    change(description)
    file.write_text(json.dumps(description))


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda folder: (folder / "weights.safetensors").write_bytes(b"x"), "damaged"),
        (lambda folder: (folder / "weights.safetensors").unlink(), "damaged"),
        (lambda folder: (folder / "model.json").write_text("{"), "damaged"),
        (lambda folder: edit(folder / "model.json", lambda d: d["calibration"].update(reject=0)), "checksum"),
        (lambda folder: edit(folder / "model.json", lambda d: d.update(format=99)), "format 99"),
    ],
)
def test_a_damaged_bundle_is_refused(copy, damage, message):
    damage(copy)
    with pytest.raises(UserError, match=message):
        load_bundle(copy)


def test_a_bundle_keeps_its_id_when_copied_and_reformatted(copy):
    edit(copy / "model.json", lambda _: None)
    assert load_bundle(copy).id == load_bundle("muse").id
