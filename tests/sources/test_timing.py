"""Rate and loss on a simulated clock, so that every kind of sender can be tried in an instant."""

import itertools
from dataclasses import dataclass

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from eegauthd.dsp.montage import Montage
from eegauthd.sources.gaps import ClockGaps, CounterGaps
from eegauthd.sources.lsl_gaps import LslGaps
from eegauthd.sources.profiles import CounterSpec
from eegauthd.sources.rate import RateMeter
from tests.support.outlets import MuselslStamps

# How a chunk is stamped, from when its samples were taken and when it was sent.
STAMPS = {
    "exact": lambda taken, sent, rate, random: taken,
    "unix": lambda taken, sent, rate, random: taken + 1.8e9,
    "chunk": lambda taken, sent, rate, random: sent - np.arange(len(taken))[::-1] / rate,
    "exact chunk": lambda taken, sent, rate, random: taken[-1] - np.arange(len(taken))[::-1] / rate,
    "arrival": lambda taken, sent, rate, random: np.full(len(taken), sent),
    "jittered": lambda taken, sent, rate, random: taken + random.normal(0, 0.02, len(taken)),
    "stepping back": lambda taken, sent, rate, random: taken - 5 * (taken // 4),
    "stepping on": lambda taken, sent, rate, random: taken + 5 * (taken // 4),
}


@dataclass
class Heard:
    samples: np.ndarray  # each sample's number, or NaN
    confirmed_at: float | None
    wrong_at: float | None
    measured: float


def hear(
    declared,
    true,
    chunk,
    stamps,
    *,
    lose=None,
    delay=None,
    pause=(0, 0),
    seed=0,
    seconds=20,
    device="generic",
):
    """Run a sender through the gap filler and the meter, with a reader that is away during `pause`."""
    random, count = np.random.default_rng(seed), itertools.count(0, chunk)
    muselsl = MuselslStamps()
    stateful = {
        "muselsl": lambda taken, sent, *_: muselsl(taken, 1.8e9 + sent),
        "counted": lambda *_: (next(count) + np.arange(chunk)) / declared,  # no gap ever shows
    }
    stamp = (STAMPS | stateful)[stamps]
    gaps, meter = LslGaps(Montage(device, ("Cz",), declared)), RateMeter(declared)
    heard, waiting, sent, confirmed_at = [], [], 0.0, None
    for first in range(0, seconds * true, chunk):
        numbers = np.arange(first, first + chunk, dtype=float)
        due = numbers[-1] / true
        sent = max(sent, due + random.exponential(0.002) + (delay(due) if delay else 0))
        if lose and lose(due, random):
            continue
        waiting.append((numbers[:, None], stamp(numbers / true, sent, declared, random)))
        if pause[0] < sent < pause[1]:
            continue
        heard.append(gaps.fill(*map(np.concatenate, zip(*waiting, strict=True)), sent))
        waiting = []
        if len(heard[-1]):
            meter.add(len(heard[-1]), sent)
        if meter.confirmed and confirmed_at is None:
            confirmed_at = sent
        if meter.wrong:
            break
    return Heard(np.concatenate(heard)[:, 0], confirmed_at, sent if meter.wrong else None, meter.measured)


def assert_untouched(heard):
    np.testing.assert_array_equal(heard.samples, np.arange(len(heard.samples)))
    assert heard.wrong_at is None
    assert heard.measured == pytest.approx(250, rel=0.01)


@pytest.mark.parametrize("stamps", STAMPS)
@pytest.mark.parametrize("chunk", [2, 12, 120])
def test_timestamps_and_bursts_change_nothing(stamps, chunk):
    heard = hear(250, 250, chunk, stamps)
    assert_untouched(heard)
    assert len(heard.samples) >= 5000
    assert heard.confirmed_at < 4.5


@given(st.sampled_from(list(STAMPS)), st.floats(0.1, 1.2), st.floats(0.5, 10))
def test_a_sender_that_is_held_up_and_catches_up_loses_nothing(stamps, length, start):
    delay = lambda due: start + length - due if start < due < start + length else 0  # noqa: E731
    assert_untouched(hear(250, 250, 10, stamps, delay=delay))


@given(st.sampled_from(list(STAMPS)), st.floats(0, 5), st.floats(0.5, 10))
def test_a_backlog_after_our_own_pause_is_no_fault(stamps, start, length):
    assert_untouched(hear(250, 250, 10, stamps, pause=(start, start + length)))


@pytest.mark.parametrize("stamps", ["exact", "chunk", "exact chunk", "arrival", "jittered"])
@pytest.mark.parametrize("chunk", [1, 10, 25, 60])
@pytest.mark.parametrize(("declared", "true"), [(256, 200), (250, 125), (125, 250)])
def test_a_wrong_rate_is_measured_and_never_confirmed(declared, true, chunk, stamps):
    heard = hear(declared, true, chunk, stamps)
    assert heard.confirmed_at is None
    assert heard.wrong_at < 6
    assert heard.measured == pytest.approx(true, rel=0.02)


def test_a_rate_that_is_slightly_wrong_is_caught_later():
    heard = hear(220, 200, 10, "chunk")
    assert heard.confirmed_at is None
    assert heard.wrong_at < 10


def test_a_rate_that_changes_in_mid_stream_is_caught():
    heard = hear(250, 250, 10, "chunk", delay=lambda due: max(0, due - 10))
    assert heard.confirmed_at < 10 < heard.wrong_at < 24


@pytest.mark.parametrize("stamps", ["exact", "unix", "chunk"])
@pytest.mark.parametrize("chunk", [4, 12, 25])
@pytest.mark.parametrize("share", [0.1, 0.4])
@pytest.mark.parametrize("seed", range(3))
def test_lost_packets_are_marked_and_not_taken_for_a_wrong_rate(stamps, chunk, share, seed):
    heard = hear(250, 250, chunk, stamps, lose=lambda due, random: random.random() < share, seed=seed)
    assert heard.wrong_at is None
    assert np.isnan(heard.samples).mean() == pytest.approx(share, abs=0.08)


@pytest.mark.parametrize("stamps", ["exact", "chunk"])
def test_loss_in_a_fixed_pattern_is_loss(stamps):
    heard = hear(250, 250, 10, stamps, lose=lambda due, random: int(due * 25) % 5 < 2)
    assert heard.wrong_at is None
    assert np.isnan(heard.samples).mean() == pytest.approx(0.4, abs=0.03)


@pytest.mark.parametrize("stamps", ["exact", "chunk", "jittered"])
def test_one_dropout_is_marked_where_it_happened(stamps):
    heard = hear(250, 250, 10, stamps, lose=lambda due, random: 8 < due < 8.6)
    assert heard.wrong_at is None
    assert np.isnan(heard.samples[2000:2150]).sum() > 120
    assert not np.isnan(heard.samples[:2000]).any()


def assert_marked(samples, rate, length):
    """The one gap is marked at about its length, and all of that comes before the samples after it."""
    numbers = samples[~np.isnan(samples)]
    first_after = numbers[np.argmax(np.diff(numbers)) + 1]
    marked = np.flatnonzero(np.isnan(samples))
    assert len(marked) == pytest.approx(length, abs=0.05 * rate)
    assert np.ptp(marked) < len(marked) + 1
    assert marked[-1] < np.flatnonzero(samples == first_after)[0]


@pytest.mark.parametrize("stamps", [*STAMPS, "counted"])
@pytest.mark.parametrize("chunk", [10, 120])
@pytest.mark.parametrize(("start", "length"), [(1, 0.96), (1, 11.52), (6, 0.52), (6, 2.88), (6, 11.52)])
def test_a_dropout_is_marked_before_what_follows_whatever_the_timestamps_say(stamps, chunk, start, length):
    heard = hear(250, 250, chunk, stamps, lose=lambda due, random: start < due < start + length, seconds=22)
    assert heard.wrong_at is None and heard.confirmed_at
    assert_marked(heard.samples, 250, np.diff(heard.samples[~np.isnan(heard.samples)]).max() - 1)


def test_a_dropout_does_not_confirm_a_wrong_rate():
    heard = hear(256, 200, 10, "chunk", lose=lambda due, random: 1 < due < 12)
    assert heard.confirmed_at is None and heard.wrong_at


@pytest.mark.parametrize("share", [0, 0.02, 0.08, 0.4])
@pytest.mark.parametrize("seed", range(5))
def test_muselsl_losses_are_marked_in_their_places(share, seed):
    jitter = np.random.default_rng(seed)
    heard = hear(
        *(256, 256, 12, "muselsl"),
        lose=lambda due, random: due > 0.5 and random.random() < share,
        delay=lambda due: jitter.exponential(0.02),
        seed=seed,
        seconds=60,
        device="muse",
    )
    numbers = heard.samples[~np.isnan(heard.samples)]
    lost = np.diff(numbers) - 1
    marked = np.diff(np.flatnonzero(~np.isnan(heard.samples))) - 1
    assert heard.wrong_at is None
    assert np.abs(marked - lost).sum() <= 0.05 * lost.sum()


@pytest.mark.parametrize("seed", range(5))
def test_muselsl_losses_are_still_counted_when_an_early_one_has_ruined_its_timestamps(seed):
    def lose(due, random):
        return 0.2 < due < 0.25 or random.random() < 0.08

    heard = hear(256, 256, 12, "muselsl", lose=lose, seed=seed, seconds=60, device="muse")
    assert heard.wrong_at is None
    assert len(heard.samples) == pytest.approx(heard.samples[-1] - heard.samples[0], abs=100)


@given(
    st.sampled_from(
        [CounterSpec(modulus=256), CounterSpec(modulus=100, samples=2), CounterSpec(modulus=256, samples=12)]
    ),
    st.integers(125, 2950),
    st.booleans(),
    st.floats(0, 0.35),
)
def test_a_boards_dropout_is_marked_however_its_counter_went(counter, length, counts_on, read_late):
    length -= length % -12
    numbers = np.r_[:1200, 1200 + length : 1800 + length]
    counts = (numbers if counts_on else np.arange(len(numbers))) // counter.samples % counter.modulus
    counted, clocked, parts = CounterGaps(counter), ClockGaps(250, counter.wrap), []
    for end in range(12, len(numbers) + 1, 12):
        now = numbers[end - 1] / 250 + (read_late if end == 1200 else 0)
        parts.append(
            clocked.fill(counted.fill(numbers[end - 12 : end, None] * 1.0, counts[end - 12 : end]), now)
        )
    samples = np.concatenate(parts)[:, 0]
    marked = np.flatnonzero(np.isnan(samples))
    assert len(marked) == pytest.approx(length, abs=40)
    assert marked[0] == 1200 and np.ptp(marked) == len(marked) - 1
    assert not counts_on or samples[-1] == len(samples) - 1


@given(st.sampled_from([1, 2]), st.dictionaries(st.integers(20, 600), st.integers(1, 16)), st.integers(1, 50))
def test_packets_that_are_sent_again_are_dropped(step, resent, chunk):
    numbers = np.concatenate([np.arange(n - resent.get(n, 0), n + 1) for n in range(601)])
    gaps = CounterGaps(CounterSpec(modulus=256, step=step))
    parts = [
        gaps.fill(part[:, None], part * step % 256)
        for part in np.split(numbers, range(0, len(numbers), chunk))
    ]
    np.testing.assert_array_equal(np.concatenate(parts)[:, 0], np.arange(601))


@given(
    st.sampled_from(
        [CounterSpec(modulus=256), CounterSpec(modulus=256, step=2), CounterSpec(modulus=256, samples=12)]
    ),
    st.lists(st.integers(1, 100), max_size=30),
    st.integers(1, 50),
)
def test_a_counter_puts_each_sample_in_its_place_however_it_is_read(counter, strides, chunk):
    packets = np.cumsum([0, *strides])
    numbers = (packets[:, None] * counter.samples + np.arange(counter.samples)).ravel()
    counts = np.repeat((200 + packets * counter.step) % counter.modulus, counter.samples)
    gaps = CounterGaps(counter)
    parts = [
        gaps.fill(numbers[i : i + chunk, None], counts[i : i + chunk]) for i in range(0, len(counts), chunk)
    ]
    np.testing.assert_array_equal(np.flatnonzero(~np.isnan(np.concatenate(parts))), numbers)


@pytest.mark.parametrize(
    "counts", [[199, 199, 200, 200, 0, 101, 101], [100, 100, 0, 1, 1], [99, 99, 0, 0], [199, 199, 100, 100]]
)
def test_no_ganglion_firmware_looks_lossy_where_its_counter_wraps(counts):
    filled = CounterGaps(CounterSpec(modulus=100, samples=2)).fill(
        np.ones((len(counts), 4)), np.array(counts)
    )
    assert len(filled) == len(counts)
