"""A new owner of a Cyton with four open pins, at a real terminal."""

import json
import os
import re
import signal
import sys
import time
from pathlib import Path

import numpy as np
import pytest

from eegauthd.client import Client
from eegauthd.config import Stream, load_config
from eegauthd.guard.accounts import own_name
from eegauthd.sources.simulator import Wearer
from tests.support.commands import output, refusal, wait_until
from tests.support.cyton import Cyton
from tests.support.scripted import ScriptedDaemon
from tests.support.terminal import open_terminal

QUICK_START = Path(__file__).parents[2] / "README.md"
RAIL = 187500.0
START_DAEMON = """[ "$2" = daemon-reload ] && exit
eegauthd run --headless > /dev/null 2>&1 &
echo $! > "$EEGAUTHD_HOME/pid"
until eegauthd status > /dev/null 2>&1; do sleep 0.5; done"""
AS_A_DONGLE = """
from serial.tools import list_ports, list_ports_common
port = list_ports_common.ListPortInfo({port!r}, skip_link_detection=True)
port.vid, port.pid = 0x0403, 0x6015
list_ports.comports = lambda: [port]
"""


@pytest.fixture
def board(tmp_path):
    samples = Wearer("owner").samples(300 * 250)
    samples[:, 2:6] = RAIL
    with Cyton(tmp_path / "tty", samples) as board:
        yield board


@pytest.fixture
def terminal(paths, desktop, board, tmp_path):
    """In it the board is the only headset: its port passes for a USB dongle, and LSL is not installed."""
    (tmp_path / "sitecustomize.py").write_text(AS_A_DONGLE.format(port=str(board.port)))
    (tmp_path / "pylsl.py").write_text("raise ImportError")
    desktop.install("eegauthd", f'exec {sys.executable} -m eegauthd "$@"')
    desktop.install("systemctl", f'echo "$@" >> {tmp_path}/systemctl.calls; {START_DAEMON}')
    with open_terminal(paths, desktop.environment | {"PYTHONPATH": str(tmp_path)}) as terminal:
        yield terminal


def quick_start():
    """The eegauthd commands of the page's first block that has `setup`, as they are written."""
    blocks = re.findall(r"```sh\n(.*?)```", QUICK_START.read_text(), re.DOTALL)
    block = next(block for block in blocks if "eegauthd setup" in block)
    return [line for line in block.splitlines() if line.startswith("eegauthd")]


def files_in(folder):
    return {file: file.read_bytes() for file in folder.rglob("*") if file.is_file()}


def test_the_quick_start_ends_with_a_lock_when_the_headset_comes_off(paths, desktop, board, terminal):
    setup, daemon, vouch, guard = quick_start()
    paths.config_file.write_text("# mine\n[guard]\nresume_grace = 1  # not patient\n")
    terminal.run(setup)
    terminal.wait_for("1 Fp1 good")
    terminal.answer("3 C3  railed")
    terminal.answer("Pins to leave out [3,4,5,6]")
    terminal.answer("Sites of pins 1,2,7,8 [Fp1,Fp2,O1,O2]", "Fp1,Fp2")
    terminal.answer("Please give 4 different names", "Fp1, Fp2, T7, T8")
    terminal.answer("Vouch that the wearer is")
    terminal.wait_for(f"authenticated as {own_name()}")
    for question in ("Enrol", "Guests to add now", "Install and start"):
        terminal.answer(question)
    assert "It cannot recognise you by EEG" in terminal.wait_for("status 0")
    sites = ("Fp1", "Fp2", "-", "-", "-", "-", "T7", "T8")
    assert load_config(paths).streams == (Stream(source="brainflow:cyton", sites=sites),)
    assert paths.config_file.read_text().startswith("# mine\n[guard]\nresume_grace = 1  # not patient\n")

    terminal.run(daemon)
    terminal.wait_for("Run `eegauthd vouch`")
    terminal.run(vouch)
    terminal.wait_for("status 0")
    assert Client(paths).wait_for(own_name(), timeout=60).via == "vouch"
    terminal.run(guard)
    terminal.wait_for(f"Guarding {own_name()}")
    assert desktop.locks() == []
    board.play(np.full((10, 8), RAIL))
    assert wait_until(desktop.locks) == ["lock-session"]


def test_ctrl_c_at_the_last_question_leaves_everything_as_it_was(paths, board, terminal):
    paths.config_file.write_text('[[streams]]\nsource = "brainflow:cyton"\n')
    before = files_in(paths.config)
    terminal.run("eegauthd setup --sites Fp1,Fp2,-,-,-,-,O1,O2 --seconds 3 --no-vouch --no-enroll --guests 0")
    terminal.wait_for("Install and start")
    terminal.interrupt()
    assert "Nothing was changed" in terminal.wait_for("status 130")
    assert files_in(paths.config) == before


@pytest.mark.slow
def test_with_flags_alone_it_enrols_and_hands_the_vouch_to_the_services(paths, terminal, tmp_path):
    terminal.run("eegauthd setup --yes --enroll --services < /dev/null")
    try:
        assert "The services are running" in terminal.wait_for("status 0")
        assert Client(paths).current().user == own_name()
    finally:
        os.kill(int((paths.config / "pid").read_text()), signal.SIGKILL)
    assert own_name() in output("users", "list")
    assert load_config(paths).streams[0].sites == ("Fp1", "Fp2", "-", "-", "-", "-", "O1", "O2")
    assert len(list(paths.config.rglob("eegauthd*.service"))) == 2
    assert "enable --now eegauthd eegauthd-guard" in (tmp_path / "systemctl.calls").read_text()


def test_it_does_not_start_without_a_terminal_or_beside_a_daemon(paths):
    assert "--yes" in refusal("setup", input="")
    with ScriptedDaemon(paths):
        assert "is using the headset" in refusal("setup", "--yes")


@pytest.mark.slow
def test_guests_are_recorded_one_after_another_and_saved_with_the_rest(paths, board, terminal):
    terminal.run("eegauthd setup --sites Fp1,Fp2,-,-,-,-,O1,O2 --seconds 3 --vouch --enroll --no-services")
    terminal.answer("Guests to add now", "3")
    for number in (1, 2, 3):
        terminal.wait_for(f"guest {number} of 3")
        board.play(np.full((10, 8), RAIL))
        time.sleep(2)
        board.play(Wearer(f"guest {number}").samples(300 * 250))
        terminal.answer(f"guest {number} of 3")
    terminal.answer("back on yourself")
    assert "It can recognise enrolled people" in terminal.wait_for("status 0")
    assert [each["guest"] for each in json.loads(output("users", "list", "--json"))].count(True) == 3
