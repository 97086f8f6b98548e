"""The way to the replay server from other hosts: TLS 1.3, in which both ends prove the run's key.

    node ──Unix socket──▶ its tunnel ──TLS──▶ the gate ──loopback──▶ Reverb

Sealed items alone would not do, as whoever may call Reverb can also empty its tables.
"""

import asyncio
import os
import resource
import signal
import socket
import ssl
import tempfile
import threading
import traceback
from collections import Counter
from collections.abc import Callable
from contextlib import closing, suppress
from datetime import datetime

from cryptography import x509
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

from .sealing import derived_key

MOST_HANDSHAKES = 256  # that the gate keeps open at a time
CHUNK_BYTES = 2**20
# Reverb takes a caller from 127.0.0.1 with the server's own pid for a part of its process, and
# hands it a pointer. In containers equal pids are common, so the gate calls from another address.
_GATE_SOURCE = "127.0.0.2"

Streams = tuple[asyncio.StreamReader, asyncio.StreamWriter]


def open_gate(key: bytes, reverb_port: int) -> int:
    """Lets those who have the key through to Reverb, from a thread. Returns the gate's port."""
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))  # three for each node
    both = socket.has_dualstack_ipv6()
    family = socket.AF_INET6 if both else socket.AF_INET
    listener = socket.create_server(("", 0), family=family, backlog=4096, dualstack_ipv6=both)
    listener.setblocking(False)
    serving = _Gate(key, reverb_port).serve(listener)
    threading.Thread(target=asyncio.run, args=[serving], daemon=True).start()
    return listener.getsockname()[1]


def open_tunnel(key: bytes, gate: Callable[[], str]) -> str:
    """Forks the process that carries this one's calls to the `gate`, which is a `HOST:PORT`.

    Returns the address for Reverb's client. It is a socket with no name in any folder, so no other
    account can use it. A thread would not do, as Reverb may wait while it holds Python's lock.
    """
    with socket.socket(socket.AF_UNIX) as listener:
        with tempfile.TemporaryDirectory() as folder:
            inside = os.open(folder, os.O_PATH)  # a socket's path may have only 107 bytes
            listener.bind(f"/proc/self/fd/{inside}/tunnel")
            handle = os.open("tunnel", os.O_PATH, dir_fd=inside)
            os.close(inside)
        listener.listen()
        if os.fork() == 0:
            try:
                for number in (signal.SIGTERM, signal.SIGINT):  # the node needs it while it stops
                    signal.signal(number, signal.SIG_IGN)
                asyncio.run(_carry(listener, _context(key, ssl.PROTOCOL_TLS_CLIENT), gate))
            except BaseException:
                traceback.print_exc()
            finally:
                os._exit(1)
    return f"unix:/proc/self/fd/{handle}"


class _Gate:
    """Accepts callers that prove the run's key, and connects each to Reverb."""

    def __init__(self, key: bytes, reverb_port: int) -> None:
        self._context, self._reverb_port = _context(key, ssl.PROTOCOL_TLS_SERVER), reverb_port
        self._callers: set[asyncio.Task] = set()
        self._unproven: dict[asyncio.Task, str] = {}  # with their hosts, the oldest first

    async def serve(self, listener: socket.socket) -> None:
        """Accepts one caller in each turn of the loop, so a flood cannot shut out the nodes."""
        while True:
            with suppress(OSError):  # the caller has gone
                caller, (host, *_) = await asyncio.get_running_loop().sock_accept(listener)
                task = asyncio.create_task(self._admit(caller, host))
                self._callers.add(task)
                task.add_done_callback(self._callers.discard)
            await asyncio.sleep(0)

    async def _admit(self, caller: socket.socket, host: str) -> None:
        with suppress(OSError):
            outside = await self._handshake(caller, host)
            with closing(outside[1]):
                inside = await asyncio.open_connection(
                    "127.0.0.1", self._reverb_port, local_addr=(_GATE_SOURCE, 0), limit=CHUNK_BYTES
                )
                await _join(outside, inside)

    async def _handshake(self, caller: socket.socket, host: str) -> Streams:
        """Does the TLS handshake with a caller.

        When too many are under way, the host that has the most loses its oldest.
        """
        loop, task = asyncio.get_running_loop(), asyncio.current_task()
        assert task
        if len(self._unproven) >= MOST_HANDSHAKES:
            [(busiest, _)] = Counter(self._unproven.values()).most_common(1)
            oldest = next(x for x, theirs in self._unproven.items() if theirs == busiest)
            del self._unproven[oldest]
            oldest.cancel()
        self._unproven[task] = host
        reader = asyncio.StreamReader(CHUNK_BYTES)
        try:
            caller.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            transport, protocol = await loop.connect_accepted_socket(
                lambda: asyncio.StreamReaderProtocol(reader), caller, ssl=self._context
            )
        finally:
            self._unproven.pop(task, None)
        return reader, asyncio.StreamWriter(transport, protocol, reader, loop)


async def _carry(listener: socket.socket, context: ssl.SSLContext, gate: Callable[[], str]) -> None:
    async def connect(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        host, _, port = gate().rpartition(":")
        with closing(writer):
            try:
                far = await asyncio.open_connection(host, int(port), ssl=context, limit=CHUNK_BYTES)
            except OSError as error:
                print(f"No tunnel to the replay server at {host}:{port}: {error}", flush=True)
            else:
                await _join((reader, writer), far)

    server = await asyncio.start_unix_server(connect, sock=listener, limit=CHUNK_BYTES)
    await server.serve_forever()


async def _join(one: Streams, other: Streams) -> None:
    """Copies in both directions, until either side ends."""

    async def copy(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with closing(writer), suppress(OSError):
            while chunk := await reader.read(CHUNK_BYTES):
                writer.write(chunk)
                await writer.drain()

    await asyncio.gather(copy(one[0], other[1]), copy(other[0], one[1]))


def _context(key: bytes, protocol: int) -> ssl.SSLContext:
    """The TLS settings of either end.

    Both ends derive the same certificate from the run's key, show it, and trust no other.
    """
    private = Ed25519PrivateKey.from_private_bytes(derived_key(key, b"tunnel"))
    name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, "tapm")])
    always = datetime(2000, 1, 1), datetime(9999, 1, 1)  # the hosts' clocks may differ
    unsigned = x509.CertificateBuilder(name, name, private.public_key(), 1, *always)
    certificate = unsigned.sign(private, None).public_bytes(Encoding.PEM)
    context = ssl.SSLContext(protocol)
    context.minimum_version = ssl.TLSVersion.TLSv1_3
    context.check_hostname, context.verify_mode = False, ssl.CERT_REQUIRED
    context.load_verify_locations(cadata=certificate.decode())
    with tempfile.TemporaryFile(buffering=0) as file:  # `ssl` reads a private key only from a path
        file.write(private.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption()))
        file.write(certificate)
        context.load_cert_chain(f"/proc/self/fd/{file.fileno()}")
    return context
