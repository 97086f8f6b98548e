"""Two things asked of the Linux kernel: death with one's parent, and a port for this host alone."""

import ctypes
import os
import signal
import socket
import struct

PR_SET_PDEATHSIG, SO_ATTACH_FILTER = 1, 26

# A classic BPF program. An instruction is a code, where to jump if true and if false, and a value.
_LOOPBACK_ONLY = (
    (0x20, 0, 0, 0xFFFFF008),  # load the number of the interface that the packet came through
    (0x15, 0, 1, 1),  # if that is 1, the loopback,
    (0x06, 0, 0, 0xFFFFFFFF),  # keep the packet,
    (0x06, 0, 0, 0),  # and else drop it
)


def die_with(parent: int) -> None:
    """Has the kernel kill this process when `parent` ends, even by SIGKILL."""
    ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGKILL)
    if os.getppid() != parent:
        os._exit(1)


def hear_only_loopback(listener: socket.socket) -> None:
    """Keeps other hosts from a socket that already listens on all interfaces."""
    try:
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_BINDTODEVICE, b"lo")
    except PermissionError:
        drop_other_hosts_packets(listener)


def drop_other_hosts_packets(listener: socket.socket) -> None:
    """Keeps other hosts from a socket by a packet filter.

    This is the way on kernels before 5.7, as on many clusters, where only root may bind to a
    device.
    """
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *x) for x in _LOOPBACK_ONLY))
    program = struct.pack("HP", len(_LOOPBACK_ONLY), ctypes.addressof(code))
    listener.setsockopt(socket.SOL_SOCKET, SO_ATTACH_FILTER, program)
