"""The replay node: a Reverb server that only its own host can reach.

Reverb listens on every interface and obeys any caller. So the kernel is told to close its port to
other hosts. Nodes on other hosts come in through `tunnel.py`.
"""

import ipaddress
import os
import socket
from collections.abc import Callable, Iterator
from typing import Any

import launchpad as lp
import psutil
import reverb

from ....envs.inputs import UsageError
from .linux import hear_only_loopback


class ReplayNode(lp.ReverbNode):
    """Launchpad's Reverb node, which closes its port to other hosts before it is announced."""

    # If this is set, the server chooses its port, and tells it so. Otherwise Launchpad has chosen.
    announce: Callable[[int], None] | None = None

    def run(self) -> None:
        node: Any = self
        port = None if self.announce else int(self.reverb_address.resolve().rpartition(":")[2])
        server = closed_server(
            lambda: reverb.Server(node._priority_tables_fn(), port, node._checkpoint_ctor())
        )
        self._server = server  # it serves for as long as it is held
        if self.announce:
            self.announce(server.port)
        lp.wait_for_stop()


def closed_server(start: Callable[[], reverb.Server]) -> reverb.Server:
    """Starts a server, and closes its port to other hosts.

    The port is open for a moment. If anybody has got in by then, another server is started.
    """
    while True:
        server = start()
        try:
            for listener in _listeners(server.port):
                hear_only_loopback(listener)
        except OSError as error:
            raise UsageError(
                f"This system cannot close Reverb's port to other hosts ({error.strerror}). "
                "Use --runtime inline, which opens none."
            ) from error
        if not _has_foreign_caller(server.port):
            return server
        server.stop()


def _has_foreign_caller(port: int) -> bool:
    """Whether another host is connected to the port, even if only half, or not yet accepted."""
    return any(
        not ipaddress.ip_address(each.raddr.ip.removeprefix("::ffff:")).is_loopback
        for each in psutil.net_connections("tcp")
        if each.raddr and each.laddr and each.laddr.port == port and each.status != "TIME_WAIT"
    )


def _listeners(port: int) -> Iterator[socket.socket]:
    """The sockets that listen on the port.

    Reverb does not hand them out, so they are looked for among this process's open files.
    """
    for name in os.listdir("/proc/self/fd"):
        try:
            if not os.readlink(f"/proc/self/fd/{name}").startswith("socket:"):
                continue
            copy = socket.socket(fileno=os.dup(int(name)))
        except OSError:  # it has been closed meanwhile
            continue
        with copy:
            listens = copy.getsockopt(socket.SOL_SOCKET, socket.SO_ACCEPTCONN)
            is_tcp = copy.family in (socket.AF_INET, socket.AF_INET6)
            if listens and is_tcp and copy.getsockname()[1] == port:
                yield copy
