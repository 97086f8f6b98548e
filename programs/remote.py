"""Nodes that others start: Slurm tasks and containers. Each runs a keeper, `tapm node DIR ROLE`.

The supervisor writes `.live/NAME.order`, and the keeper answers in `.live/NAME.report`. A shared
file system is all they need, so orders still arrive when the network between the nodes is cut.
"""

import fcntl
import os
import signal
import socket
import subprocess
import sys
import time
import uuid
from collections.abc import Iterable
from pathlib import Path
from typing import IO, Any

from ..analysis.rundir import RunDir, read_json, write_json
from ..envs import UsageError
from .config import Config, make_config
from .linux import die_with
from .node import node_names, run_node
from .supervisor import CHECKPOINT_GRACE, Process

POLL_SECONDS = 0.1
KILL_SECONDS = 2.0


class Keepers:
    """The supervisor's side."""

    patience = 300.0

    def __init__(self, run: RunDir) -> None:
        self._run = run
        self._lives: dict[str, str] = {}

    def start(self, name: str) -> None:
        self._lives[name] = uuid.uuid4().hex
        self._order(name, "run")

    def look(self, name: str) -> Process | None:
        report = _read(self._run, f"{name}.report")
        return Process(*report["process"]) if report.get("life", "") == self._lives[name] else None

    def terminate(self, name: str) -> None:
        if self._alive(name):
            self._order(name, "terminate")

    def kill(self, names: Iterable[str]) -> None:
        names, deadline = list(names), time.monotonic() + KILL_SECONDS
        for name in names:  # withdrawing the order needs no room on the disk
            (self._run / ".live" / f"{name}.order").unlink(missing_ok=True)
        while any(map(self._alive, names)) and time.monotonic() < deadline:
            time.sleep(POLL_SECONDS / 2)

    def _alive(self, name: str) -> bool:
        process = self.look(name) if name in self._lives else None
        return process is not None and process.status is None

    def _order(self, name: str, action: str) -> None:
        order = {"life": self._lives[name], "action": action}
        write_json(self._run / ".live" / f"{name}.order", order)


def keep(run: RunDir, role: str) -> None:
    """Waits for the run, then runs one node of it as ordered, until the supervisor is gone."""
    deadline = time.monotonic() + Keepers.patience
    while not (run.exists() and run.is_locked()):
        if time.monotonic() > deadline:
            raise UsageError(f"Nobody runs {run.path}. Start it with `tapm run --external-nodes`.")
        time.sleep(POLL_SECONDS)
    config = make_config(run.settings())
    if not (config.external_nodes or config.runtime == "slurm"):
        raise UsageError(f"{run.path} starts its own nodes. It lacks --external-nodes.")
    name, claim = _claim(run, config, role)
    stop, done = [], None
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: stop.append(True))
    with claim:
        while run.is_locked() and not stop:
            order = _read(run, f"{name}.order")
            if order and order["life"] != done:
                done = order["life"]
                _live(run, name, done, stop)
            time.sleep(POLL_SECONDS)


def _live(run: RunDir, name: str, life: str, stop: list[bool]) -> None:
    """One life of a node: until it ends, its order is withdrawn, or the keeper must `stop`."""
    command = [sys.executable, "-m", __name__, str(run.path), name, str(os.getpid())]
    child, deadline = subprocess.Popen(command, cwd="/"), float("inf")

    def report() -> None:
        process = Process(socket.gethostname(), child.pid, child.returncode)
        write_json(run / ".live" / f"{name}.report", {"life": life, "process": process})

    report()
    while child.poll() is None:
        order = _read(run, f"{name}.order")
        if order.get("life") != life or not run.is_locked() or time.monotonic() > deadline:
            child.kill()
        elif (stop or order["action"] == "terminate") and deadline == float("inf"):
            child.terminate()
            deadline = time.monotonic() + CHECKPOINT_GRACE
        time.sleep(POLL_SECONDS)
    report()


def _claim(run: RunDir, config: Config, role: str) -> tuple[str, IO]:
    """The first node of this role that no other keeper has."""
    names = [name for name in node_names(config) if name.partition("-")[0] == role]
    for name in names:
        claim = (run / ".live" / f"{name}.claim").open("a")
        try:
            fcntl.flock(claim, fcntl.LOCK_EX | fcntl.LOCK_NB)
            return name, claim
        except BlockingIOError:
            claim.close()
    raise UsageError(f"{run.path} already has its {len(names)} {role} node(s).")


def _read(run: RunDir, name: str) -> dict[str, Any]:
    try:
        return read_json(run / ".live" / name)
    except UsageError:
        return {}


if __name__ == "__main__":
    die_with(int(sys.argv[3]))
    directory = RunDir(Path(sys.argv[1]))
    run_node(directory, make_config(directory.settings()), sys.argv[2], socket.gethostname())
