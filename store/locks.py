"""Locks on files, which go when their holder does."""

import os
import sys
import weakref
from pathlib import Path
from typing import IO

if sys.platform == "win32":
    raise ImportError("tapm's runs need the file locks of Unix. On Windows, use WSL 2.")

import fcntl

_held = weakref.WeakSet[IO]()


def try_lock(path: Path) -> IO | None:
    """A file that holds the lock while it is open, or None if somebody else has it."""
    file = path.open("a")
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        file.close()
        return None
    return keep_from_forks(file)


def keep_from_forks(lock: IO) -> IO:
    """A forked child, such as an environment's helper, must not hold the lock once we are gone."""
    _held.add(lock)
    return lock


def _close_in_child() -> None:
    for lock in list(_held):
        lock.close()


os.register_at_fork(after_in_child=_close_in_child)


def is_locked(path: Path) -> bool:
    try:
        with path.open() as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        return True
    except FileNotFoundError:
        pass
    return False
