"""Ending the helper processes that a node's environment has started, once the node is gone."""

import os
import signal
import threading
import time
from collections.abc import Callable
from contextlib import suppress

import psutil

from ...forking import for_helpers
from .linux import die_with

GRACE_SECONDS = 1.0  # between SIGTERM and SIGKILL


def own_helpers() -> None:
    """In a new node: it leads a process group, and what it forks does not outlive it."""
    os.setpgid(0, 0)
    for_helpers[signal.SIGTERM] = signal.SIG_DFL
    node, thread = os.getpid(), threading.get_ident()

    def enter_child() -> None:
        # The kernel takes the forking thread for the parent, and only this one lasts.
        if os.getppid() == node and threading.get_ident() == thread:
            die_with(node)

    os.register_at_fork(after_in_child=enter_child)


def end_leftovers(leader: int, leader_of: Callable[[int], int] = os.getpgid) -> None:
    """Ends the process group of `leader`, or with `os.getsid` its session."""
    deadline, asked = time.monotonic() + GRACE_SECONDS, set[int]()
    while left := [pid for pid in psutil.pids() if _follows(pid, leader, leader_of)]:
        overdue = time.monotonic() > deadline
        for pid in left:
            if overdue or pid not in asked:
                with suppress(OSError):
                    os.kill(pid, signal.SIGKILL if overdue else signal.SIGTERM)
        if overdue:
            return
        asked.update(left)
        time.sleep(0.01)


def _follows(pid: int, leader: int, leader_of: Callable[[int], int]) -> bool:
    with suppress(OSError, psutil.Error):
        return leader_of(pid) == leader and psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    return False
