"""Runs, seen from a stranger's host on the same network."""

import json
import subprocess
import sys

import pytest
from helpers import TAPM, rows, summary, wait_for
from strangers import assert_kept_out

pytestmark = pytest.mark.cluster

AS_A_USER = ["setpriv", "--bounding-set=-all"]  # root without any of its privileges
SETTINGS = ["--actors=1", "--steps=1B", "--eval-every=100k", "--no-report"]

SERVED_WORLD = """
import socket, gymnasium
from tapm.envs import Subgoal, from_gymnasium

def lake():
    socket.create_connection(("127.0.0.1", 7000), 5).close()
    env = gymnasium.make("FrozenLake-v1", is_slippery=False)
    return from_gymnasium(env, options={"to_goal": Subgoal(15)}, intents={"goal": 15})
"""

# The first server's port stays open until a line comes in.
SLOW_TO_CLOSE = """
from tapm.programs.machine import load_launchpad
load_launchpad(for_node=True)
import reverb
from tapm.programs.runtimes.launchpad.server import closed_server
ports = iter([7000, 7001])

def start():
    server = reverb.Server([reverb.Table.queue("items", 1)], next(ports))
    if server.port == 7000:
        input("open\\n")
    return server

print(closed_server(start).port)
"""
EARLY_CALLER = """
import socket, sys
caller = socket.create_connection((sys.argv[1], 7000), 30)
print("in", flush=True)
while caller.recv(1024):
    pass
print("cut off")
"""
FILTERED = """
import socket
from tapm.programs.runtimes.launchpad.linux import drop_other_hosts_packets
plain, filtered = (socket.create_server(("", port)) for port in (7000, 7001))
drop_other_hosts_packets(filtered)
socket.create_connection(("127.0.0.1", 7001), 30)
input("listening\\n")
"""
CALLER = """
import socket, sys
for port in (7000, 7001):
    with socket.socket() as caller:
        caller.settimeout(2)
        print(caller.connect_ex((sys.argv[1], port)) == 0)
"""
PIPES = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}


def assert_goes_on(run, process):
    seen = rows(run)
    wait_for(lambda: rows(run) > seen + 1 or process.poll() is not None)
    process.terminate()
    process.wait()
    ended = summary(run)
    assert (ended["status"], ended["restarts"], ended["dropped_items"]) == ("interrupted", [], 0)
    assert "Warning" not in process.log.read_text()


def test_a_local_run_reaches_its_simulators_server_and_no_other_host_reaches_the_run(
    network, background, tmp_path
):
    workstation, neighbour = network.add("workstation"), network.add("neighbour")
    server = background(*workstation, sys.executable, "-um", "http.server", "-b127.0.0.1", 7000)
    wait_for(lambda: "Serving" in server.log.read_text())
    (tmp_path / "served.py").write_text(SERVED_WORLD)
    run, env = tmp_path / "run", f"--env={tmp_path}/served.py:lake"
    process = background(*workstation, *AS_A_USER, *TAPM, "run", env, "--out", run, *SETTINGS)
    wait_for(lambda: rows(run) > 0 or process.poll() is not None)
    listening = subprocess.check_output([*workstation, "ss", "-Hltn"], text=True)
    assert len(listening.splitlines()) == 2  # the simulator's server, and Reverb
    assert_kept_out(run, neighbour, network.addresses["workstation"], gates=0)
    assert not (run / ".live/key").exists()
    assert_goes_on(run, process)


def test_nodes_in_containers_work_together_while_a_stranger_is_kept_out(
    network, background, tmp_path
):
    """Each has its own network and its own pids, so that the nodes' pids are equal."""
    run, stranger = tmp_path / "run", network.add("stranger")
    supervisor = background(*TAPM, "run", "--external-nodes", "--out", run, *SETTINGS)
    for role in ("replay", "learner", "evaluator", "actor"):
        host = [*network.add(role), "unshare", "--uts", "--pid", "--kill-child", "--mount-proc"]
        named = ["sh", "-c", 'hostname "$0" && exec "$@"', network.addresses[role]]
        background(*host, *named, *AS_A_USER, *TAPM, "node", run, role)
    wait_for(lambda: rows(run) > 0 or supervisor.poll() is not None)
    assert len({node["pid"] for node in json.loads((run / "nodes.json").read_text())}) == 1
    key = (run / ".live/key").read_bytes()
    assert_kept_out(run, stranger, network.addresses["replay"], gates=1)
    assert_goes_on(run, supervisor)
    for content in (path.read_bytes() for path in run.rglob("*") if path.is_file()):
        assert key not in content and key.hex().encode() not in content


def test_a_server_that_somebody_enters_before_its_port_is_closed_is_replaced(network):
    here, there = network.add("workstation"), network.add("neighbour")
    with subprocess.Popen([*here, sys.executable, "-c", SLOW_TO_CLOSE], **PIPES) as server:
        assert server.stdout.readline() == "open\n"
        call = [*there, sys.executable, "-c", EARLY_CALLER, network.addresses["workstation"]]
        with subprocess.Popen(call, **PIPES) as caller:
            assert caller.stdout.readline() == "in\n"
            assert server.communicate("\n")[0] == "7001\n"
            assert caller.stdout.read() == "cut off\n"


def test_the_filter_for_old_kernels_lets_in_only_its_own_host(network):
    here, there = network.add("workstation"), network.add("neighbour")
    with subprocess.Popen([*here, sys.executable, "-c", FILTERED], **PIPES) as server:
        assert server.stdout.readline() == "listening\n"
        call = [*there, sys.executable, "-c", CALLER, network.addresses["workstation"]]
        assert subprocess.check_output(call, text=True).split() == ["True", "False"]
        server.communicate("\n")
