"""What the daemon, training and evaluation rely on in every architecture."""

import copy

import pytest
import torch
from safetensors.torch import load, save

from eegauthd.encoders.base import IDENTITY
from eegauthd.encoders.examples import Examples
from eegauthd.encoders.registry import ARCHITECTURES
from eegauthd.training.loop import Loop
from tests.support.toy_people import PEOPLE, build, segments, training_set

QUICK = {
    "brainprint": [],
    "tib-mpcl": ["epochs=3", "fine_tuning=2", "batch_size=16", "learning_rate=1e-3"],
    "bigru": ["epochs=3", "window=0.25", "stride=0.5", "batch_size=8", "dropout=0"],
    "ear-dnn": ["epochs=5", "batch_size=32"],
    "trinet": ["epochs=5", "window=1", "stride=0.5", "learning_rate=1e-3"],
}
CLOSE = {"atol": 1e-3, "rtol": 1e-3}

pytestmark = pytest.mark.parametrize("arch", ARCHITECTURES, scope="module")


def fit(arch, device="cpu"):
    return Loop(device=device, progress=False).fit(lambda: build(arch, *QUICK[arch]), training_set())


@pytest.fixture(scope="module")
def encoder(arch):
    return fit(arch).requires_grad_(False)


@pytest.fixture
def unseen(encoder):
    return Examples(segments(8, seed=5), encoder.signal.samples, 100)


def accuracy(encoder, unseen):
    scores = encoder.classify(encoder(unseen.windows()))[IDENTITY]
    assert scores.shape == (len(unseen), PEOPLE)
    return (scores.argmax(1) == unseen.labels[IDENTITY]).float().mean()


def test_it_learns_who_is_who(encoder, unseen):
    assert accuracy(encoder, unseen) > 0.8


def test_its_state_dict_is_all_that_it_learned(arch, encoder, unseen):
    restored = build(arch, *QUICK[arch]).eval()
    restored.load_state_dict(load(save({k: v.contiguous() for k, v in encoder.state_dict().items()})))
    torch.testing.assert_close(restored(unseen.windows()), encoder(unseen.windows()), **CLOSE)


def test_the_inference_form_gives_the_same_embeddings_in_any_batch(encoder, unseen):
    windows = unseen.windows()
    expected, network = encoder(windows), encoder.for_inference()
    torch.testing.assert_close(network(windows), expected, **CLOSE)
    torch.testing.assert_close(network(windows[-1:]), expected[-1:], **CLOSE)
    assert torch.equal(windows, unseen.windows())
    assert torch.equal(encoder(windows), expected)


def test_flat_and_huge_signals_give_finite_embeddings(encoder, unseen):
    windows = unseen.windows(slice(3))
    windows[0], windows[1, 0] = 0, 0
    windows[2] *= 1e4
    assert encoder.for_inference()(windows).isfinite().all()


def test_it_never_reads_a_value_back_from_the_device(encoder, unseen):
    """A meta tensor has a shape and no values, so whatever would break a CUDA graph fails on it."""
    network = copy.deepcopy(encoder).for_inference().to("meta")
    assert network(unseen.windows(slice(2)).to("meta")).shape == encoder(unseen.windows(slice(2))).shape


@pytest.mark.parametrize(("channels", "rate"), [(1, 100.0), (3, 220.0), (64, 1000.0)])
def test_it_takes_any_channel_count_and_rate(arch, channels, rate):
    encoder = build(arch, channels=channels, rate=rate).eval()
    with torch.no_grad():
        embeddings = encoder.for_inference()(10 * torch.randn(2, channels, encoder.signal.samples))
    assert (embeddings.ndim, len(embeddings)) == (2, 2)
    assert embeddings.isfinite().all()


@pytest.mark.cuda
@pytest.mark.skipif(not torch.cuda.is_available(), reason="no CUDA device")
def test_it_learns_on_a_gpu(arch, unseen):
    assert accuracy(fit(arch, "cuda"), unseen) > 0.8
