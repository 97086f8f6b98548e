"""A test host that has no key, and tries the ports of a run on another test host."""

import re
import subprocess
import sys

# Prints each port that accepts a connection, and "served" if Reverb answers there.
TRY_PORTS = """
import socket, sys
from tapm.programs.machine import load_launchpad
load_launchpad(for_node=True)
import reverb

host, *ports = sys.argv[1:]
for port in ports:
    try:
        idle = [socket.create_connection((host, int(port)), 2) for _ in range(300)]
    except OSError:
        continue
    print(port)
    idle[-1].sendall(bytes(range(256)))
    try:
        reverb.Client(f"{host}:{port}").server_info(timeout=1)
        print("served")
    except reverb.DeadlineExceededError:
        pass
"""


def assert_kept_out(run, stranger, host, gates):
    """`stranger` are the words that run a command on the other host, and `host` the replay's.

    A run across hosts has one gate, at its announced address, which takes the connection only.
    """
    reverbs = re.findall(
        r"Started replay server on port (\d+)", (run / "logs/replay.log").read_text()
    )
    announced = (run / ".live/replay.address").read_text().rpartition(":")[2]
    ports = {reverbs[-1], announced}
    assert len(ports) == 1 + gates
    command = [*stranger, sys.executable, "-c", TRY_PORTS, host, *ports]
    assert subprocess.check_output(command, text=True).split() == gates * [announced]
