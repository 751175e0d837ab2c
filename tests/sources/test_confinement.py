"""What another host can reach, tried between private network namespaces."""

import os
import shutil
import subprocess
import sys

import pytest

from eegauthd.sources.simulator import MONTAGE, Wearer
from tests.support.commands import COMMAND, wait_until
from tests.support.people import write_recording

PORT = 16572  # the first outlet in a namespace gets liblsl's first port
ASK = f"""
import socket, sys
with socket.create_connection((sys.argv[1], {PORT}), 10) as connection:
    connection.sendall(b"LSL:fullinfo\\r\\n")
    print(connection.makefile().read())
"""
UNSHARE = ["unshare", "--user", "--map-root-user", "--net"]


def inside(process):
    return ["nsenter", f"--target={process.pid}", "--user", "--net", "--preserve-credentials"]


def ip(process, commands):
    subprocess.run([*inside(process), "ip", "-batch", "-"], input=commands, text=True, check=True)


@pytest.fixture
def start():
    """Start a command and wait for its first line on stderr. It is killed after the test."""
    if not all(map(shutil.which, ["unshare", "nsenter", "ip"])) or subprocess.call([*UNSHARE, "true"]):
        pytest.skip("network namespaces cannot be made here")
    processes = []

    def run(*command, **options):
        processes.append(subprocess.Popen(command, stderr=subprocess.PIPE, text=True, **options))
        assert processes[-1].stderr.readline()
        return processes[-1]

    yield run
    for process in processes:
        with process:
            process.kill()


@pytest.fixture
def desk(start):
    """A host that has only `lo`."""
    host = start(*UNSHARE, "sh", "-c", "echo >&2; exec sleep 300")
    ip(host, "link set lo up multicast on\nroute add 224.0.0.0/4 dev lo")
    return host


@pytest.fixture
def recording(tmp_path):
    return write_recording(tmp_path / "a.bdf", Wearer("ada").samples(500), MONTAGE)


@pytest.mark.parametrize("options", [[], ["--network"]])
def test_another_host_reads_a_replay_only_if_that_is_asked_for(start, desk, recording, options):
    other = start(*inside(desk), "unshare", "--net", "sh", "-c", "echo >&2; exec sleep 300")
    ip(desk, f"link add near type veth peer far netns {other.pid}")
    ip(desk, "addr add 192.0.2.1/24 dev near\nlink set near up")
    ip(other, "addr add 192.0.2.2/24 dev far\nlink set far up")
    start(*inside(desk), *COMMAND, "replay", recording, "--name", "private", *options)

    def ask(host, address):
        return subprocess.run(
            [*inside(host), sys.executable, "-c", ASK, address], capture_output=True, text=True
        )

    wait_until(lambda: "<name>private</name>" in ask(desk, "127.0.0.1").stdout)
    answer = ask(other, "192.0.2.1")
    if options:
        assert "<name>private</name>" in answer.stdout
    else:
        assert "ConnectionRefusedError" in answer.stderr


@pytest.mark.parametrize("options", [[], ["--network"]])
def test_liblsl_joins_no_multicast_group_by_default(start, desk, recording, options):
    environment = {name: value for name, value in os.environ.items() if name != "LSLAPICFG"}
    replay = start(*inside(desk), *COMMAND, "replay", recording, *options, env=environment)
    while options and "Offering" not in replay.stderr.readline():  # liblsl logs first
        assert replay.poll() is None
    groups = subprocess.check_output([*inside(desk), "ip", "maddress"], text=True)
    assert ("239.255.172.215" in groups) == bool(options)
