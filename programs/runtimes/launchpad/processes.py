"""How a node's process ends: its exit statuses, its silence, and the helpers that it leaves.

A node tells the supervisor what has happened by its exit status, where 0 means that it is done.
"""

import faulthandler
import multiprocessing
import os
import signal
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import NoReturn

import psutil

from ...stopping import for_helpers
from .linux import die_with

# A simulator may end its process with any status, so ours avoid the usual ones.
CRASHED = 70  # with an exception, which a restart would repeat
SIMULATOR_DIED = 71
SIMULATOR_HUNG = 72
DISK_FULL = 74
REPLAY_LOST = 75
TERMINATED = 128 + signal.SIGTERM

REASONS = {
    SIMULATOR_DIED: "lost a simulator, which ended its process",
    SIMULATOR_HUNG: "had a simulator that hung",
    REPLAY_LOST: "lost its connection to the replay server",
}

LONGEST_STEP = 1.0  # seconds; a longer gap between two looks was a pause of our own
GRACE_SECONDS = 1.0  # between SIGTERM and SIGKILL


def exit_on_hang() -> NoReturn:
    """Ends a node whose simulator hangs, and leaves a traceback in its log."""
    print("A simulator hangs. If it is only slow, raise --heartbeat-seconds.", flush=True)
    faulthandler.dump_traceback()
    for player in multiprocessing.active_children():
        player.kill()
    os._exit(SIMULATOR_HUNG)


class Silence:
    """Times how long another process has given no sign of life.

    It counts only the time in which this process was awake to listen, so ask it often. A pause of
    all processes, as by `scontrol suspend` or a closed laptop, is then no silence.
    """

    def __init__(self, sign: object = None) -> None:
        self._sign, self._seconds, self._asked = sign, 0.0, time.monotonic()

    def seconds(self, sign: object = None) -> float:
        """The time since `sign` last changed. Only changes count, so hosts' clocks may differ."""
        before, self._asked = self._asked, time.monotonic()
        self._seconds += min(self._asked - before, LONGEST_STEP)
        if sign != self._sign:
            self._sign, self._seconds = sign, 0.0
        return self._seconds


def own_helpers() -> None:
    """Makes a new node lead a process group, so that what it forks does not outlive it."""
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
