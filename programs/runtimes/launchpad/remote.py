"""Nodes that others start: Slurm tasks and containers. Each runs a keeper, `tapm node DIR ROLE`.

The supervisor writes an order into the run's directory, and the keeper a report. A shared file
system is all they need, so orders still arrive when the network between the nodes is cut.
"""

import math
import signal
import socket
import time
import uuid
from collections.abc import Callable, Iterable
from contextlib import closing
from typing import IO, Any

from ....envs import UsageError
from ....store.live import SUPERVISOR
from ....store.rundir import RunDir
from ...settings.resolved import stored_settings
from .local import Forks
from .node import CHECKPOINT_GRACE, node_names, run_node
from .processes import Silence
from .supervisor import Process

POLL_SECONDS = 0.1
KILL_SECONDS = 2.0


class Keepers:
    """The `Workers` that others start, to whose keepers the supervisor writes orders."""

    patience = 300.0

    def __init__(self, run: RunDir) -> None:
        self._run = run
        self._start_ids: dict[str, str] = {}  # tells a node's latest start from earlier ones

    def use_key(self, key: bytes) -> None:
        self._run.live.publish_key(key)

    def start(self, name: str) -> None:
        self._start_ids[name] = uuid.uuid4().hex
        self._order(name, "run")

    def look(self, name: str) -> Process | None:
        report = self._run.live.report(name).read() or {}
        return (
            Process(*report["process"])
            if report.get("start_id", "") == self._start_ids[name]
            else None
        )

    def terminate(self, name: str) -> None:
        if self._alive(name):
            self._order(name, "terminate")

    def kill(self, names: Iterable[str]) -> None:
        names, deadline = list(names), time.monotonic() + KILL_SECONDS
        for name in names:
            self._run.live.order(name).withdraw()
        while any(map(self._alive, names)) and time.monotonic() < deadline:
            time.sleep(POLL_SECONDS / 2)

    def _alive(self, name: str) -> bool:
        process = self.look(name) if name in self._start_ids else None
        return process is not None and process.status is None

    def _order(self, name: str, action: str) -> None:
        self._run.live.order(name).write({"start_id": self._start_ids[name], "action": action})


def keep(run: RunDir, role: str, on_frozen: Callable[[], None]) -> None:
    """Waits for the run, then runs one node of it as ordered, until the supervisor is gone.

    Calls `on_frozen`, once, if the supervisor falls silent.
    """
    waited = Silence()

    def wait() -> None:
        if waited.seconds() > Keepers.patience:
            raise UsageError(f"Nobody runs {run.path}. Start it with `tapm run --external-nodes`.")
        time.sleep(POLL_SECONDS)

    while not run.exists():
        wait()
    name, claim = _claim(run, role)
    print(f"This is {name} of {run.path}, on {socket.gethostname()}.", flush=True)
    keeper, silence = _Keeper(run, name), Silence()
    limit = stored_settings(run).supervision.heartbeat_seconds + CHECKPOINT_GRACE
    with claim, closing(keeper):
        while (supervised := run.is_locked()) or not (keeper.has_served or keeper.signalled):
            if supervised:
                keeper.obey()
                if keeper.has_order and silence.seconds(run.live.last_beat(SUPERVISOR)) > limit:
                    limit = math.inf
                    on_frozen()
                time.sleep(POLL_SECONDS)
            else:
                wait()


class _Keeper:
    """Starts and ends one node as the supervisor orders, and reports how its process stands.

    A signal to the keeper becomes a request to stop the whole run. The supervisor then ends the
    nodes in an order that lets the learner checkpoint.
    """

    def __init__(self, run: RunDir, name: str) -> None:
        self.has_served = self.signalled = False
        self._run, self._name = run, name
        self._forks = Forks(
            lambda name, key: run_node(run, stored_settings(run), name, key, spread=True)
        )
        self._order: dict[str, Any] = {}
        self._told = run.live.report(name).read() or {}
        self._start_id = self._told.get("start_id")
        if self._start_id and (left := Process(*self._told["process"])).status is None:
            self._tell(left._replace(status=-signal.SIGKILL))  # it died with the last keeper
        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, lambda *_: setattr(self, "signalled", True))

    @property
    def has_order(self) -> bool:
        return bool(self._order)

    def obey(self) -> None:
        if self.signalled:
            self._run.live.request_stop()
        order = self._run.live.order(self._name).read() or {}
        if order.get("start_id") != self._start_id:
            self._forks.kill([self._name])
            if order and (key := self._run.live.key()):
                self._start_id, self.has_served = order["start_id"], True
                self._run.live.beat(self._name)  # the order may be older than the limit
                self._forks.use_key(key)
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
        report = {"start_id": self._start_id, "process": list(process)}
        if report != self._told:
            self._run.live.report(self._name).write(report)
            self._told = report


def _claim(run: RunDir, role: str) -> tuple[str, IO]:
    """Claims the first node of this role that no other keeper has, and gives its name and lock."""
    settings = stored_settings(run)
    if not (settings.supervision.external_nodes or settings.runtime == "slurm"):
        raise UsageError(f"{run.path} starts its own nodes. It lacks --external-nodes.")
    run.live.make()
    names = [name for name in node_names(settings.actors) if name.partition("-")[0] == role]
    for name in names:
        if claim := run.live.claim(name):
            return name, claim
    raise UsageError(f"{run.path} already has its {len(names)} {role} node(s).")
