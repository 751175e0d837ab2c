import csv
import os
import random

import numpy as np
import pytest
from sklearn.metrics import roc_curve

from eegauthd.encoders.registry import ARCHITECTURES
from eegauthd.errors import UserError
from tests.support.commands import refusal
from tests.support.people import simulated_manifest, simulated_rows, write_manifest


def read(path):
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


def eer_of(rows):
    same = [row["enrolled"] == row["person"] for row in rows]
    fmr, tar, _ = roc_curve(same, [float(row["score"]) for row in rows], drop_intermediate=False)
    return np.maximum(fmr, 1 - tar).min()


def relabelled(manifest, folder, people):
    rows = zip(read(manifest), people, strict=False)
    changed = [row | {"path": manifest.parent / row["path"], "person": person} for row, person in rows]
    return write_manifest(folder / "relabelled.csv", changed)


def test_open_set_probes_other_days_within_each_fold(evaluate, manifest, tmp_path):
    result = evaluate(manifest, "--scores", tmp_path / "scores.csv")
    assert (result["protocol"], result["label"], result["people"]) == ("open-set", "another day", 9)
    assert result["eer"] < 0.25
    rows = read(tmp_path / "scores.csv")
    assert (result["genuine_trials"], result["impostor_trials"], len(rows)) == (27, 54, 81)
    assert {row["enrolled"] for row in rows if row["person"] == "p1"} == {"p1", "p4", "p7"}
    assert {(row["path"], row["start_s"]) for row in rows if row["person"] == "p1"} == {
        ("1-1.bdf", start) for start in ("0", "10", "20")
    }


def test_shuffled_labels_give_chance_and_the_score_file_agrees(evaluate, data, tmp_path):
    manifest = data / "muse-2014" / "recordings.csv"
    people = [row["person"] for row in read(manifest)][:60]
    random.Random(0).shuffle(people)
    result = evaluate(relabelled(manifest, tmp_path, people), "--scores", tmp_path / "scores.csv")
    assert result["label"] == "same visit"
    assert 0.35 < result["eer"] < 0.65
    assert result["eer_interval"][0] < 0.5 < result["eer_interval"][1]
    scored = [row | {"score": row["score"] or -1e9} for row in read(tmp_path / "scores.csv")]
    assert eer_of(scored) == pytest.approx(result["eer"], abs=0.002)


@pytest.mark.parametrize("arch", ARCHITECTURES)
def test_closed_set_takes_every_architecture(evaluate, manifest, tmp_path, arch):
    quick = ["--epochs", 1, "--window", 1, "--samples-per-person", 3, "--task", "task0"]
    scores = tmp_path / "scores.csv"
    result = evaluate(manifest, "--protocol", "closed-set", "--arch", arch, *quick, "--scores", scores)
    assert (result["label"], result["decided_by"], result["test_windows"]) == ("same visit", "classifier", 54)
    assert result["top1_interval"][0] <= result["top1"] <= result["top5"]
    assert result["tar_at_1pct_far"] == pytest.approx(1 - result["fnmr_at_1pct_fmr"])
    assert {float(row["start_s"]) for row in read(scores)} == set(range(24, 30))
    assert eer_of(read(scores)) == pytest.approx(result["eer"])


def test_a_random_split_says_that_it_flatters(evaluate, manifest):
    in_time = evaluate(manifest, "--protocol", "closed-set", "--channels", "C3,C4")
    assert in_time["top1"] > 0.9
    assert in_time["channels"] == ["C3", "C4"]
    assert "warning" not in in_time
    assert "flatters" in evaluate(manifest, "--protocol", "closed-set", "--split", "random")["warning"]


def test_an_auxiliary_head_is_scored_on_the_windows_that_have_its_label(evaluate, manifest, tmp_path):
    rows = [row | {"path": manifest.parent / row["path"]} for row in read(manifest)[:6]]
    rows = [row | {"language": {"p0": "native", "p1": "other", "p2": ""}[row["person"]]} for row in rows]
    settings = ["--protocol=closed-set", "--arch=trinet", "--window=1", "--epochs=6", "--set=batch_size=8"]
    settings += ["--set=learning_rate=1e-3", "--set=stride=1"]
    result = evaluate(write_manifest(tmp_path / "m.csv", rows), *settings, "--set", 'tasks=["language"]')
    assert result["decided_by"] == "cosine"
    assert result["language"] > 0.7  # a third of the windows have no label
    assert "delivery" not in result


def test_cross_day_learns_nothing_from_the_day_it_tests(evaluate, manifest, tmp_path):
    result = evaluate(manifest, "--protocol", "cross-day")
    assert (result["label"], [day["day"] for day in result["days"]]) == ("another day", [1, 2])
    assert result["top1"] > 0.9
    assert result["same_person_distance"] < result["different_person_distance"]
    assert result["wilcoxon_p"] == 2**-9
    passed_on = [
        f"p{(row // 2 + row % 2) % 9}" for row in range(18)
    ]  # on day 2, each has the next one's name
    result = evaluate(relabelled(manifest, tmp_path, passed_on), "--protocol", "cross-day")
    assert result["top1"] < 0.1


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--enrol-days", 2], "nobody has 3 sessions"),
        (["--task", "task0"], "nobody has two recordings"),
        (["--task", "task0", "--protocol", "cross-day"], "two sessions"),
        (["--samples-per-person", 1], "less than one window"),
        (["--window", 12], "does not fit in a probe"),
        (["--split", "random"], "--split does not apply"),
        (["--model", "any", "--epochs", 1], "--epochs does not apply"),
        (["--model", "muse"], "calibrated for muse"),
        (["--model", "any", "--protocol", "closed-set"], "open-set"),
        (["--protocol", "takeover", "--scores", "x.csv"], "decisions, not scores"),
        (["--protocol", "takeover"], "110 s"),
        (["--arch", "any"], "--model"),
        (["--protocol", "wearing"], "55 s"),
        (["--model", "any", "--guests", 8], "too few for an owner, 8 guests and a stranger"),
        (["--model", "any", "--setup", "windy"], "no set-up 'windy'; there are line"),
        (["--model", "any", "--enrol-wearings", 2], "nobody has 3 sessions"),
        (["--enrol-wearings", 1, "--enrol-days", 1], "--enrol-days does not apply"),
        (["--false-accept-rate", 0.001], "it is for --protocol continuous"),
        (["--tracking", "off"], "it is for --protocol takeover or wearing"),
        (["--off-head", "x.bdf"], "it is for --protocol wearing"),
        (["--guests", 3, "--protocol", "closed-set"], "--guests does not apply"),
    ],
)
def test_what_cannot_be_measured_is_refused(evaluate, manifest, arguments, message):
    with pytest.raises(UserError, match=message):
        evaluate(manifest, *arguments)


def test_too_few_people_for_three_folds_are_refused(evaluate, tmp_path):
    with pytest.raises(UserError, match="at least 5 people"):
        evaluate(simulated_manifest(tmp_path, "abcd", seconds=5))


def test_a_shipped_model_is_not_scored_on_its_own_people(evaluate, data):
    with pytest.raises(UserError, match="muse was trained on 45 of these 45 people"):
        evaluate(data / "muse", "--model", "muse")


def test_no_output_overwrites_an_input(evaluate, tmp_path):
    manifest = write_manifest(tmp_path / "recordings.csv", simulated_rows(tmp_path, "abcde", seconds=5))
    os.link(tmp_path / "0-0.bdf", tmp_path / "link")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    for outputs in (["--scores", manifest], ["--report", tmp_path / "link"], ["--scores=x", "--report=./x"]):
        with pytest.raises(UserError, match="also reads or writes"):
            evaluate(tmp_path, *outputs)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_a_bad_output_path_is_refused_before_the_manifest_is_read(tmp_path):
    assert "no folder" in refusal("evaluate", "missing.csv", "--report", tmp_path / "no" / "report.html")
    assert "it is a folder" in refusal("evaluate", "missing.csv", "--scores", tmp_path)
