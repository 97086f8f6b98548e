"""The files through which the processes of a live run talk, and the locks that they hold.

None of these files is of use once the run has ended. A lock is released when its holder dies.
"""

import os
import socket
import sys
import weakref
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

from ..envs.inputs import UsageError
from .files import read_json, write_atomically, write_json

if sys.platform == "win32":
    raise ImportError("tapm's runs need the file locks of Unix. On Windows, use WSL 2.")

import fcntl

# The launcher holds the run's lock. Under Slurm and with external nodes it is the supervisor too.
OVERSEERS = LAUNCHER, SUPERVISOR = "launcher", "supervisor"
_held = weakref.WeakSet[IO]()


@dataclass(frozen=True)
class Note:
    """A small file that one process writes and another looks for, maybe from another host."""

    path: Path

    def write(self, value: Any) -> None:
        write_json(self.path, value)

    def read(self) -> Any:
        """The value that was written, or None while there is none."""
        os.close(os.open(self.path.parent, os.O_RDONLY))  # makes NFS look for new files again
        try:
            return read_json(self.path)
        except UsageError:
            return None

    def withdraw(self) -> None:
        """Removes the note, which works even on a full disk."""
        self.path.unlink(missing_ok=True)


@dataclass(frozen=True)
class Live:
    """A run's `.live` folder: its heartbeats, orders, stop request, address and key."""

    path: Path

    def make(self) -> None:
        self.path.mkdir(parents=True, exist_ok=True)

    def clear(self) -> None:
        """Removes the requests and orders of an earlier launch."""
        for stale in [self.path / "stop", self.steps().path, *self.path.glob("*.order")]:
            stale.unlink(missing_ok=True)
        for name in OVERSEERS:
            self.process(name).withdraw()

    def request_stop(self) -> None:
        (self.path / "stop").touch()

    def stop_requested(self) -> bool:
        return (self.path / "stop").exists()

    def beat(self, node: str) -> None:
        (self.path / f"{node}.beat").touch()

    def last_beat(self, node: str) -> float | None:
        """The time of a node's last heartbeat by the file server's clock, or None before any.

        The file is opened, as that gets past NFS's cache.
        """
        try:
            with (self.path / f"{node}.beat").open() as file:
                return os.fstat(file.fileno()).st_mtime
        except FileNotFoundError:
            return None

    def publish_address(self, address: str) -> None:
        write_atomically(self.path / "replay.address", address)

    def address(self) -> str | None:
        """The replay server's address, or None until it has one."""
        path = self.path / "replay.address"
        return path.read_text() if path.exists() else None

    def forget_address(self) -> None:
        (self.path / "replay.address").unlink(missing_ok=True)

    def publish_key(self, key: bytes) -> None:
        """Writes the run's secret for nodes on other hosts, in a file that only its owner reads."""
        self.forget_key()
        path = self.path / "key"
        with open(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as file:
            if os.fstat(file.fileno()).st_mode & 0o077:
                raise UsageError(
                    f"The file system of {self.path.parent} cannot keep the run's key from other "
                    "accounts. Choose an --out on one that has Unix permissions."
                )
            file.write(key)

    def key(self) -> bytes | None:
        """The run's secret key, or None.

        It is whole by the time that a node is ordered to start.
        """
        os.close(os.open(self.path, os.O_RDONLY))  # makes NFS look for new files again
        try:
            return (self.path / "key").read_bytes()
        except FileNotFoundError:
            return None

    def forget_key(self) -> None:
        (self.path / "key").unlink(missing_ok=True)

    def count_dropped(self, node: str, count: int) -> None:
        """Adds to the items that a node has dropped, as no node of the run had sent them."""
        note = Note(self.path / f"{node}.dropped")
        note.write((note.read() or 0) + count)

    def dropped(self) -> int:
        """How many items all nodes have dropped since `forget_dropped`."""
        return sum(Note(path).read() or 0 for path in self.path.glob("*.dropped"))

    def forget_dropped(self) -> None:
        for path in self.path.glob("*.dropped"):
            path.unlink()

    def process(self, overseer: str) -> Note:
        """The note with the host and pid of the launcher or the supervisor, while it runs."""
        return Note(self.path / f"{overseer}.process")

    def introduce(self, overseer: str) -> None:
        """Records this process as the launcher or the supervisor, with a first heartbeat."""
        self.beat(overseer)
        self.process(overseer).write({"host": socket.gethostname(), "pid": os.getpid()})

    def overseers(self) -> list[dict[str, Any]]:
        """The launcher and the supervisor, if they run, as entries like those of `nodes.json`."""
        found = {name: self.process(name).read() for name in OVERSEERS if self.path.is_dir()}
        return [{"name": name, **process} for name, process in found.items() if process]

    def steps(self) -> Note:
        """The note with the learner's environment steps, which may be ahead of its log."""
        return Note(self.path / "steps")

    def error(self, node: str) -> Note:
        """The note in which a node leaves the error that it crashed with."""
        return Note(self.path / f"{node}.error")

    def order(self, node: str) -> Note:
        """The note in which the supervisor tells a node's keeper what to do."""
        return Note(self.path / f"{node}.order")

    def report(self, node: str) -> Note:
        """The note in which a node's keeper tells the supervisor how its process stands."""
        return Note(self.path / f"{node}.report")

    def claim(self, node: str) -> IO | None:
        """Takes the lock that makes this process a node's keeper, or gives None if it is taken."""
        return try_lock(self.path / f"{node}.claim")

    def reserve_room(self) -> None:
        """Sets aside some disk space, so that a full disk can still take the last summary."""
        write_atomically(self.path / "reserve", bytes(2**15))

    def check_room(self) -> None:
        self.make()
        self.reserve_room()
        self.release_room()

    def release_room(self) -> None:
        (self.path / "reserve").unlink(missing_ok=True)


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
    """Has the lock closed in each forked child.

    Otherwise a child, such as an environment's helper, would hold it after this process has gone.
    """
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
