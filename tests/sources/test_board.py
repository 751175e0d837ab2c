"""BrainFlow's real drivers, against a board on a pseudo-terminal."""

import threading
from types import SimpleNamespace

import numpy as np
import pytest

from eegauthd.config import Config, Stream
from eegauthd.recordings.reader import open_recording
from eegauthd.sources import board_driver, discovery, ports
from eegauthd.sources.base import SourceError
from eegauthd.sources.factory import make_source
from eegauthd.sources.simulator import Wearer
from tests.support.commands import wait_until
from tests.support.cyton import MICROVOLTS_A_COUNT, Cyton
from tests.support.outlets import collect

SIGNAL = Wearer("ada").samples(2000)


def source_for(port, paths, profile="cyton"):
    return make_source(Stream(source=f"brainflow:{profile}", port=str(port)), Config(), paths)


def reason_of(action):
    with pytest.raises(SourceError) as error:
        action()
    return error.value.reason, str(error.value)


@pytest.mark.parametrize(("profile", "channels"), [("cyton", 8), ("cyton-daisy", 16)])
def test_real_eeg_arrives_intact_with_nan_for_lost_packets(data, paths, tmp_path, profile, channels):
    eeg = open_recording(data / "eegmmidb-sample/S001/S001R01.edf").read()[:, :channels]
    packets = channels // 8  # for each sample
    lost = [3, *range(100, 140)]
    with (
        Cyton(tmp_path / "tty", eeg, lose=lambda number: number // packets in lost) as board,
        source_for(board.port, paths, profile) as source,
    ):
        montage = source.open()
        samples = collect(source, 160)[:160]
        source.close()
        wait_until(lambda: not board.streaming)
    expected = eeg[:160].copy()
    expected[lost] = np.nan
    np.testing.assert_allclose(samples, expected, atol=MICROVOLTS_A_COUNT)
    assert (montage.device, montage.rate) == (profile, 250 / packets)


def test_a_board_that_is_off_stops_or_is_unplugged_is_named_and_reconnects(paths, tmp_path):
    with Cyton(tmp_path / "tty", SIGNAL, on=False) as board, source_for(board.port, paths) as source:
        assert "switch the board on" in reason_of(source.open)[1]
        board.on = True
        source.open()
        collect(source, 10)
        assert "in use" in reason_of(source_for(board.port, paths).open)[1]

        board.on = False
        assert reason_of(lambda: collect(source, 2000))[0] == "no_samples"
        source.close()
        board.on = True
        source.open()
        collect(source, 10)

        board.unplug()
        assert reason_of(lambda: collect(source, 2000))[0] == "disconnected"
        source.close()
        assert reason_of(source.open)[0] == "not_found"


def test_the_synthetic_board_streams_on_while_another_is_off(paths, tmp_path):
    with (
        Cyton(tmp_path / "tty", SIGNAL, on=False) as board,
        source_for(board.port, paths) as dead,
        make_source(Stream(source="brainflow:synthetic"), Config(), paths) as synthetic,
    ):
        assert len(synthetic.open().sites) == 16
        trying = threading.Thread(target=reason_of, args=[dead.open])
        trying.start()
        reads = 0
        while trying.is_alive():
            assert np.isfinite(collect(synthetic, 5)).all()
            reads += 1
    assert reads > 20  # in one process, BrainFlow would allow none while it waits for the other board


def test_a_port_that_is_no_terminal_is_left_alone(paths, tmp_path):
    (tmp_path / "notes").write_text("mine")
    assert "not a serial port" in reason_of(source_for(tmp_path / "notes", paths).open)[1]
    assert (tmp_path / "notes").read_text() == "mine"


@pytest.mark.parametrize(("channels", "profile"), [(8, "cyton"), (16, "cyton-daisy")])
def test_a_lone_dongle_is_found_and_asked_whether_it_has_a_daisy(
    paths, tmp_path, monkeypatch, channels, profile
):
    with Cyton(tmp_path / "tty", np.zeros((10, channels))) as board:
        monkeypatch.setattr(
            ports, "usb_ports", lambda: [ports.SerialPort(str(board.port), "0403:6015", "FTDI")]
        )
        monkeypatch.setattr(discovery, "find_streams", lambda scope: [])
        assert discovery.find_headset(Config(), paths) == Stream(source=f"brainflow:{profile}")
        assert ports.find_dongle("0403:6015") == str(board.port)


@pytest.mark.parametrize("burst", [1, 4, 12, 120])
def test_the_driver_sees_a_burst_soon_without_looking_all_the_time(monkeypatch, burst):
    """On a simulated clock."""
    sleeps, taken, delays = [], 0, []
    monkeypatch.setattr(
        board_driver, "time", SimpleNamespace(monotonic=lambda: sum(sleeps), sleep=sleeps.append)
    )

    def arrived():
        return int(sum(sleeps) * 250 / burst) * burst

    poller = board_driver.Poller(lambda: arrived() - taken, 250)
    for end in range(150, 4500, 150):
        poller.wait(board_driver.Pull(timeout=5, at_least=end - taken))
        taken = arrived()
        assert taken >= end
        delays.append(sum(sleeps) - -(-end // burst) * burst / 250)
    assert max(delays[5:]) <= max(0.001, burst / 250 / 40)
    assert len(sleeps) < 100 * len(delays)
