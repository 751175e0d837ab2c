import struct
import sys
import tracemalloc

import mne
import numpy as np
import pytest

from eegauthd.errors import UserError
from eegauthd.recordings.reader import open_recording
from tests.support.files import noise, write_xdf

EEG = noise(2000, 3)
CHANNELS = [("C3", "microvolts"), ("C4", "millivolts"), ("Right AUX", "microvolts")]


def test_xdf_gives_its_eeg_stream_in_microvolts(tmp_path):
    path = write_xdf(
        tmp_path / "a.xdf",
        ("fft", "EEG", 250, 25, noise(200, 125), []),
        ("motion", "ACC", 50, 50, noise(400, 3), []),
        ("cap", "EEG", 250, 249, EEG, CHANNELS),
    )
    recording = open_recording(path)
    assert (recording.channels, recording.rate) == (("C3", "C4"), 250)
    np.testing.assert_allclose(recording.read(), EEG[:, :2] * [1, 1000])


@pytest.mark.parametrize("missing", [33, 1000, 3312, 3314])
def test_a_cut_xdf_gives_what_it_holds(tmp_path, capfd, missing):
    path = write_xdf(tmp_path / "a.xdf", ("cap", "EEG", 0, 250, EEG, []))
    path.write_bytes(path.read_bytes()[:-missing])
    recording = open_recording(path)
    assert recording.rate == 250
    np.testing.assert_allclose(recording.read(), EEG[:1900])
    assert capfd.readouterr().err == ""


def test_a_damaged_count_in_the_markers_of_a_cut_xdf_costs_no_memory(tmp_path):
    path = write_xdf(
        tmp_path / "a.xdf", ("m", "Markers", 0, 1, EEG[:1], []), ("cap", "EEG", 250, 250, EEG, [])
    )
    content = (
        path.read_bytes()
        .replace(b"double64", b"string  ", 1)
        .replace(b"  </channel_format>", b"</channel_format>  ")
    )
    content = content.replace(struct.pack("<IBI", 0, 4, 1), struct.pack("<IBI", 0, 4, 10**6), 1)
    path.write_bytes(content + b"\x04\x01")
    tracemalloc.start()
    try:
        np.testing.assert_allclose(open_recording(path).read(), EEG)
        assert tracemalloc.get_traced_memory()[1] < 20e6
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    ("streams", "cause"),
    [
        ([("a", "EEG", 250, 250, EEG, []), ("b", "EEG", 250, 250, EEG, [])], r"a \(EEG\), b \(EEG\)"),
        ([("pulse", "PPG", 64, 64, EEG, [])], r"pulse \(PPG\)"),
        ([("cap", "EEG", 256, 200, EEG, [])], "declares 256 Hz.*200 Hz"),
    ],
)
def test_a_doubtful_xdf_is_refused(tmp_path, streams, cause):
    with pytest.raises(UserError, match=cause):
        open_recording(write_xdf(tmp_path / "a.xdf", *streams))


@pytest.mark.parametrize("declared", ["nan", "inf", -250])
def test_an_xdf_without_a_usable_rate_goes_by_its_timestamps(tmp_path, declared):
    assert open_recording(write_xdf(tmp_path / "a.xdf", ("cap", "EEG", declared, 250, EEG, []))).rate == 250
    path = write_xdf(tmp_path / "b.xdf", ("cap", "EEG", declared, np.nan, EEG, []))
    with pytest.raises(UserError, match="--rate"):
        open_recording(path)
    recording = open_recording(path, 500, "mV")
    assert recording.rate == 500
    np.testing.assert_allclose(recording.read(), 1000 * EEG)


def test_a_damaged_marker_stream_takes_no_memory(tmp_path):
    path = write_xdf(
        tmp_path / "a.xdf", ("notes", "Markers", 0, 1, noise(7, 1), []), ("cap", "EEG", 250, 250, EEG, [])
    )
    seven, millions = (struct.pack("<IBI", 0, 4, count) for count in (7, 2_000_000))
    path.write_bytes(path.read_bytes().replace(b">double64<", b"  >string<", 1).replace(seven, millions))
    tracemalloc.start()
    assert open_recording(path).samples == len(EEG)
    used = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert used < 30e6


def save_with_mne(path):
    info = mne.create_info(["C3", "C4", "HEOG"], 250, "eeg")
    raw = mne.io.RawArray(EEG.T / 1e6, info, verbose="error")
    if path.suffix == ".fif":
        raw.save(path, verbose="error")
    else:
        raw.export(path, verbose="error")
    return path


@pytest.mark.parametrize("name", ["a.vhdr", "a.set", "a.fif"])
def test_mne_formats(tmp_path, name):
    recording = open_recording(save_with_mne(tmp_path / name))
    assert (recording.channels, recording.rate) == (("C3", "C4"), 250)
    np.testing.assert_allclose(recording.read(), EEG[:, :2], atol=1e-4)
    recording = open_recording(tmp_path / name, 500, "mV")
    assert recording.rate == 500
    np.testing.assert_allclose(recording.read() / (1e-3 if name == "a.fif" else 1e3), EEG[:, :2], atol=1e-4)


@pytest.mark.parametrize(("name", "holder"), [("a.vhdr", "a.eeg"), ("a.fif", "a.fif")])
def test_cut_mne_formats_give_what_they_hold(tmp_path, name, holder):
    save_with_mne(tmp_path / name)
    (tmp_path / holder).write_bytes((tmp_path / holder).read_bytes()[:-1001])
    samples = open_recording(tmp_path / name).read()
    assert 1750 <= len(samples) < 2000
    np.testing.assert_allclose(samples, EEG[: len(samples), :2], atol=1e-4)


@pytest.mark.parametrize(
    ("name", "cause"),
    [("a.vhdr", "as BrainVision"), ("a.set", "as EEGLAB"), ("a.fif", "as FIF"), ("a.eeg", r"\.vhdr file")],
)
def test_a_file_that_is_not_what_its_name_says(tmp_path, name, cause):
    (tmp_path / name).write_text("nothing of the kind\n" * 20)
    with pytest.raises(UserError, match=cause):
        open_recording(tmp_path / name)


def test_without_mne_the_message_says_what_to_install(tmp_path, monkeypatch):
    path = save_with_mne(tmp_path / "a.fif")
    monkeypatch.setitem(sys.modules, "mne", None)
    with pytest.raises(UserError, match=r"\.\[research\]"):
        open_recording(path)
