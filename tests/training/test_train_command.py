import json
import signal
import subprocess

import pytest

from eegauthd.encoders.bundle import load_bundle
from eegauthd.errors import UserError
from tests.support.commands import invoke, wait_until
from tests.support.people import MONTAGE, simulated_manifest


@pytest.fixture(scope="module")
def manifest(tmp_path_factory):
    return simulated_manifest(tmp_path_factory.mktemp("people"), "abcdef", seconds=40)


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_a_bundle_is_written_then_replaced_and_other_files_stay(manifest, tmp_path):
    out = tmp_path / "new" / "model"
    first = json.loads(invoke("train", manifest, "--out", out, "--json").stdout)
    assert (load_bundle(out).id, load_bundle(out).montage) == (first["id"], MONTAGE)
    (out / "README.md").write_text("a card")
    before = contents(out)
    with pytest.raises(UserError, match="Oz"):
        invoke("train", manifest, "--out", out, "--channels", "Oz")
    assert contents(out) == before
    invoke("train", manifest, "--out", out, "--channels", "C3,C4")
    assert load_bundle(out).montage.sites == ("C3", "C4")
    assert contents(out).keys() == before.keys()

    for protocol in ("open-set", "closed-set"):
        result = json.loads(
            invoke("evaluate", manifest, "--model", out, "--protocol", protocol, "--json").stdout
        )
        assert "trained on 6 of these 6 people" in result["warning"]
        assert result["impostor_trials"] == 5 * result["genuine_trials"]


@pytest.mark.parametrize("name", ["thesis.tex", "model.json"])
def test_a_folder_that_is_no_bundle_is_left_alone(manifest, tmp_path, name):
    (tmp_path / name).write_text('{"format": 1}')
    for out in (tmp_path, tmp_path / name, tmp_path / name / "below"):
        with pytest.raises(UserError, match=r"not a (bundle|folder)"):
            invoke("train", manifest, "--out", out)
    assert contents(tmp_path) == {name: b'{"format": 1}'}


def test_only_any_takes_several_manifests_and_it_takes_no_recipe(manifest, tmp_path):
    with pytest.raises(UserError, match="only --arch any"):
        invoke("train", manifest, manifest, "--out", tmp_path)
    with pytest.raises(UserError, match="--window does not apply"):
        invoke("train", manifest, manifest, "--out", tmp_path, "--arch", "any", "--window", 1)


def test_a_killed_run_resumes_to_the_same_weights(manifest, tmp_path, spawn):
    arguments = ["train", manifest, "--arch", "ear-dnn", "--epochs", 12, "--set", "patience=12", "--out"]
    broken, unbroken = tmp_path / "one" / "model", tmp_path / "two" / "model"
    process = spawn(*arguments, broken, stderr=subprocess.DEVNULL)
    wait_until(lambda: (tmp_path / "one" / "model.checkpoint" / "1.checkpoint").exists())
    process.kill()
    assert process.wait() == -signal.SIGKILL
    (tmp_path / "one" / "model.checkpoint" / ".partial-x").touch()  # as a kill within a write leaves
    assert "resuming after epoch" in invoke(*arguments, broken).stderr
    invoke(*arguments, unbroken)
    assert contents(broken) == contents(unbroken)
    assert list(broken.parent.iterdir()) == [broken]
