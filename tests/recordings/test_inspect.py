import csv
import json

import mne
import numpy as np

from eegauthd.recordings.reader import open_recording
from tests.support.commands import output, refusal


def test_real_files_have_the_expected_channels_and_rate(data):
    with (data / "device-files" / "expected.csv").open() as file:
        expected = {
            row["file"]: (int(row["eeg_channels"]), int(row["rate_hz"])) for row in csv.DictReader(file)
        }
    assert "one row a second" in refusal("inspect", data / "device-files" / "mind-monitor-1hz.csv")
    del expected["mind-monitor-1hz.csv"]
    recordings = {name: open_recording(data / "device-files" / name) for name in expected}
    assert {name: (len(r.channels), r.rate) for name, r in recordings.items()} == expected


def test_one_recording_saved_by_two_programs_gives_the_same_samples(data):
    gui = open_recording(data / "device-files" / "gui-v5-cyton-railed.txt").read()
    brainflow = open_recording(data / "device-files" / "brainflow-cyton-railed.csv").read()
    assert len(gui) > 1000
    np.testing.assert_allclose(gui, brainflow[: len(gui)], atol=1e-6, rtol=0, equal_nan=False)


def test_a_real_cut_bdf_reads_as_in_mne(data):
    path = data / "device-files" / "gui-ganglion-truncated.bdf"
    theirs = mne.io.read_raw_bdf(path, verbose="error").get_data().T * 1e6
    np.testing.assert_allclose(open_recording(path).read(), theirs, atol=1e-6)


def test_inspect_reports_a_file_and_keeps_its_labels_harmless(tmp_path):
    path = tmp_path / "a.csv"
    path.write_text("time,Cz,\x1b[2J\n0,1.5,7\n0.004,,\n0.008,-2,8\n0.012,1,inf\n")
    report = json.loads(output("inspect", path, "--json"))
    assert (report["channels"], report["rate"], report["samples"]) == (["Cz", "\x1b[2J"], 250, 4)
    assert (report["lost"], report["ranges"]) == (1, [[-2, 1.5], [7, 8]])
    text = output("inspect", path)
    assert "250 Hz" in text and "\x1b" not in text


def test_inspect_refuses_what_is_no_recording(tmp_path):
    (tmp_path / "a.edf").write_bytes(np.random.default_rng(0).bytes(5000))
    assert "no other known format" in refusal("inspect", tmp_path / "a.edf")
    assert "no such file" in refusal("inspect", tmp_path / "b.edf")
