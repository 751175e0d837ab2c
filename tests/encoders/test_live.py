"""Each architecture from `train` to published events, on real recordings replayed over LSL."""

import csv

import pytest

from eegauthd.encoders.registry import ARCHITECTURES
from tests.support.commands import output, wait_until
from tests.support.daemon import overhearing, start_daemon, vouch_when_ready
from tests.support.outlets import unique_name

QUICK = {
    "brainprint": [],
    "tib-mpcl": ["--epochs", 2],
    "bigru": ["--epochs", 1, "--window", 0.5, "--set", "max_rate=100"],
    "ear-dnn": ["--epochs", 2],
    "trinet": ["--epochs", 1],
}
IN_CI = "trinet"


@pytest.fixture
def manifest(data, tmp_path):
    """Six people, each with two runs that differ in language and in delivery."""
    rows = [
        [data / "auditory" / f"s0{person}_{run}.edf", f"s0{person}", "ganglion", *labels]
        for person in range(1, 7)
        for run, *labels in [("07", "native", "in-ear"), ("11", "non-native", "bone")]
    ]
    with (tmp_path / "people.csv").open("w", newline="") as file:
        csv.writer(file).writerows([["path", "person", "device", "language", "delivery"], *rows])
    return tmp_path / "people.csv"


@pytest.mark.parametrize(
    "arch", [pytest.param(arch, marks=[] if arch == IN_CI else pytest.mark.slow) for arch in ARCHITECTURES]
)
def test_a_new_person_enrols_and_is_followed_live(arch, manifest, data, paths, spawn, tmp_path):
    output("train", manifest, "--arch", arch, "--out", tmp_path / "model", *QUICK[arch], timeout=600)
    options, name = ("--model", tmp_path / "model", "--device", "ganglion"), unique_name()
    output("enroll", "ada", "--from", data / "auditory" / "s10_07.edf", *options)
    by_default = output("verify", data / "auditory" / "s10_08.edf", *options)
    assert '"verifying"' in by_default
    assert "language" not in by_default

    paths.config_file.write_text("[events]\nlabels = true\n")
    spawn("replay", data / "auditory" / "s10_08.edf", "--name", name)
    with overhearing(paths) as events:
        start_daemon(spawn, paths, "--source", f"lsl:{name}", *options)
        wait_until(lambda: any(e.state in ("verifying", "authenticated") for e in events))
        vouch_when_ready(paths, "ada")
        wait_until(lambda: sum(e.state == "authenticated" for e in events) >= 10)

    followed = [event for event in events if event.state == "authenticated"]
    assert {(event.user, event.live) for event in followed} == {("ada", True)}
    published = {head for event in followed for head in event.labels or ()}
    assert published == ({"language", "delivery"} if arch == "trinet" else set())
