"""Nodes that others start: Slurm tasks and containers. Each runs a keeper, `tapm node DIR ROLE`.

The supervisor writes `.live/NAME.order`, and the keeper answers in `.live/NAME.report`. A shared
file system is all they need, so orders still arrive when the network between the nodes is cut.
"""

import fcntl
import os
import signal
import socket
import time
import uuid
from collections.abc import Iterable
from contextlib import closing
from typing import IO, Any

from ....envs import UsageError
from ....store.rundir import RunDir, read_json, write_json
from ... import session
from .local import Forks
from .node import node_names, run_node
from .supervisor import Process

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

    def wait() -> None:
        if time.monotonic() > deadline:
            raise UsageError(f"Nobody runs {run.path}. Start it with `tapm run --external-nodes`.")
        time.sleep(POLL_SECONDS)

    while not run.exists():
        wait()
    name, claim = _claim(run, role)
    print(f"This is {name} of {run.path}, on {socket.gethostname()}.", flush=True)
    keeper = _Keeper(run, name)
    with claim, closing(keeper):
        while (supervised := run.is_locked()) or not (keeper.has_served or keeper.signalled):
            if supervised:
                keeper.obey()
                time.sleep(POLL_SECONDS)
            else:
                wait()


class _Keeper:
    """A signal stops the whole run, in the supervisor's order, so that the learner checkpoints."""

    def __init__(self, run: RunDir, name: str) -> None:
        self.has_served = self.signalled = False
        self._run, self._name = run, name
        host = socket.gethostname()
        self._forks = Forks(lambda name: run_node(run, session.stored_config(run), name, host))
        self._order: dict[str, Any] = {}
        self._told = _read(run, f"{name}.report")
        self._life = self._told.get("life")
        if self._life and (left := Process(*self._told["process"])).status is None:
            self._tell(left._replace(status=-signal.SIGKILL))  # it died with the last keeper
        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, lambda *_: setattr(self, "signalled", True))

    def obey(self) -> None:
        if self.signalled:
            session.request_stop(self._run)
        order = _read(self._run, f"{self._name}.order")
        if order.get("life") != self._life:
            self._forks.kill([self._name])
            if order:
                self._life, self.has_served = order["life"], True
                self._run.heartbeat(self._name).touch()  # the order may be older than the limit
                self._forks.start(self._name)
        elif order != self._order and order["action"] == "terminate":
            self._forks.terminate(self._name)
        self._order = order
        # Slurm signals the node too. Told of that end too soon, the supervisor would restart it.
        too_soon = self.signalled and order.get("action") == "run"
        if (process := self._forks.look(self._name)) and not (too_soon and process.status):
            self._tell(process)

    def close(self) -> None:
        self._forks.kill([self._name])

    def _tell(self, process: Process) -> None:
        report = {"life": self._life, "process": list(process)}
        if report != self._told:
            write_json(self._run / ".live" / f"{self._name}.report", report)
            self._told = report


def _claim(run: RunDir, role: str) -> tuple[str, IO]:
    """The first node of this role that no other keeper has."""
    config = session.stored_config(run)
    if not (config.external_nodes or config.runtime == "slurm"):
        raise UsageError(f"{run.path} starts its own nodes. It lacks --external-nodes.")
    (run / ".live").mkdir(exist_ok=True)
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
    os.close(os.open(run / ".live", os.O_RDONLY))  # makes NFS look for new files again
    try:
        return read_json(run / ".live" / name)
    except UsageError:
        return {}
