"""Locks on files, which go when their holder does."""

import sys
from pathlib import Path
from typing import IO

if sys.platform == "win32":
    raise ImportError("tapm's runs need the file locks of Unix. On Windows, use WSL 2.")

import fcntl


def try_lock(path: Path) -> IO | None:
    """A file that holds the lock while it is open, or None if somebody else has it."""
    file = path.open("a")
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        file.close()
        return None
    return file


def is_locked(path: Path) -> bool:
    try:
        with path.open() as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        return True
    except FileNotFoundError:
        pass
    return False
