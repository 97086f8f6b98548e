"""A local run, seen from a second host on the same network."""

import subprocess
import sys

import pytest
from helpers import TAPM, pids, rows, wait_for

pytestmark = pytest.mark.cluster

# Prints the TCP ports of a host that accept a connection.
SCAN = """
import socket, sys
for port in range(1, 2**16):
    with socket.socket() as probe:
        if probe.connect_ex((sys.argv[1], port)) == 0:
            print(port)
"""
# These capabilities gone, root gets a network namespace as any user does, or not at all.
AS_A_USER = ["setpriv", "--bounding-set=-sys_admin,-net_admin"]


@pytest.fixture
def look(network, background, tmp_path):
    """Starts a run on one host. Gives Reverb's port, the ports another sees, and the output."""
    workstation, neighbour = network.add("workstation"), network.add("neighbour")

    def look(wrapper, *flags):
        run = tmp_path / "run"
        settings = ["--actors=1", "--steps=1B", "--eval-every=100k", "--no-report", *flags]
        process = background(*workstation, *wrapper, *TAPM, "run", "--out", run, *settings)
        wait_for(lambda: rows(run) > 0 or process.poll() is not None)
        port = (run / ".live/replay.address").read_text().rpartition(":")[2]
        inside = ["nsenter", f"--net=/proc/{pids(run)['replay']}/ns/net", "ss", "-Hltn"]
        assert f":{port} " in subprocess.check_output(inside, text=True)
        scan = [*neighbour, sys.executable, "-c", SCAN, network.addresses["workstation"]]
        seen = subprocess.check_output(scan, text=True).split()
        assert process.poll() is None
        return port, seen, process.log.read_text()

    return look


@pytest.mark.parametrize("wrapper", [[], AS_A_USER], ids=["root", "user"])
def test_a_local_run_cannot_be_reached(look, wrapper):
    _, seen, output = look(wrapper)
    assert seen == []
    assert "Warning" not in output


def test_without_isolation_reverb_alone_can_be_reached(look):
    port, seen, _ = look([], "--no-isolate")
    assert seen == [port]
