"""The gate in front of a real Reverb server, and the tunnel to it."""

import os
import socket
import ssl
import subprocess
import sys

import pytest

from tapm.programs.machine import load_launchpad
from tapm.store.live import Live

KEY = bytes(range(32))
A_NODE = """
import sys
from tapm.programs.runtimes.launchpad.processes import own_helpers
from tapm.programs.runtimes.launchpad.tunnel import open_tunnel
own_helpers()
addresses = [open_tunnel(bytes.fromhex(key), lambda: sys.argv[1]) for key in sys.argv[2:]]

from tapm.programs.machine import load_launchpad
load_launchpad(for_node=True)
import numpy as np, reverb

for address in (*addresses, sys.argv[1]):
    client, sent = reverb.Client(address), np.random.default_rng(0).random(2**20)
    try:
        client.server_info(timeout=20 if address == addresses[0] else 1)
    except reverb.DeadlineExceededError:
        print("refused")
    else:
        client.insert(sent, {"items": 1.0})
        print("served", np.array_equal(next(client.sample("items"))[0].data[0], sent))
"""


@pytest.fixture(scope="module")
def gate():
    load_launchpad(for_node=True)
    import reverb

    from tapm.programs.runtimes.launchpad.tunnel import open_gate

    server = reverb.Server([reverb.Table.queue("items", 1)])
    yield "127.0.0.1", open_gate(KEY, server.port)
    server.stop()


def test_only_the_key_opens_the_gate_however_many_strangers_wait_at_it(gate):
    idle = [socket.create_connection(gate, 20, ("127.0.0.3", 0)) for _ in range(400)]
    assert idle[0].recv(1) == b""  # it has made room for later ones
    command = [sys.executable, "-c", A_NODE, f"{gate[0]}:{gate[1]}", KEY.hex(), bytes(32).hex()]
    done = subprocess.run(command, capture_output=True, text=True)
    answers = [line for line in done.stdout.splitlines() if not line.startswith("No tunnel")]
    assert answers == ["served True", "refused", "refused"], done.stderr
    for each in idle:
        each.close()


def test_a_caller_that_shows_no_certificate_hears_nothing_from_reverb(gate):
    """Reverb speaks first, as every HTTP/2 server does."""
    trusting = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    trusting.check_hostname, trusting.verify_mode = False, ssl.CERT_NONE
    with trusting.wrap_socket(socket.create_connection(gate, 20)) as caller:
        try:
            heard = caller.recv(1)
        except (ssl.SSLError, ConnectionError):
            heard = b""
    assert heard == b""


def test_the_keys_file_is_its_owners_alone_whatever_was_there_before(tmp_path):
    (tmp_path / "key").touch(0o666)
    before = os.umask(0)
    try:
        Live(tmp_path).publish_key(KEY)
    finally:
        os.umask(before)
    assert (tmp_path / "key").stat().st_mode & 0o777 == 0o600 and Live(tmp_path).key() == KEY
