"""Keeps the nodes of a run alive, wherever they run, and ends them all together."""

import secrets
import signal
import time
from collections import Counter
from collections.abc import Callable, Iterable
from typing import NamedTuple, Protocol

from ....envs.simulators.faults import CLOSING_SECONDS
from ....store.live import SUPERVISOR
from ....store.recovery import return_to_checkpoint
from ....store.rundir import RunDir
from ....store.summary import DISK_FULL_MESSAGE, RunOutcome, record_restart
from ...settings.resolved import Settings
from . import node
from .processes import CRASHED, DISK_FULL, REASONS, Silence


class Process(NamedTuple):
    host: str
    pid: int
    status: int | None = None  # once it has ended; negative for a signal


class Workers(Protocol):
    """A way to run nodes."""

    patience: float  # seconds that a node may take to appear at all

    def use_key(self, key: bytes) -> None:
        """Gives the run's secret key to the nodes that start from now on."""
        ...

    def start(self, name: str) -> None: ...

    def look(self, name: str) -> Process | None:
        """The process of the latest `start`, or None while there is none yet."""
        ...

    def terminate(self, name: str) -> None: ...

    def kill(self, names: Iterable[str]) -> None:
        """Returns when these nodes are gone."""
        ...


class Supervisor:
    """Starts a run's nodes through some `Workers`, and restarts those that die or fall silent."""

    def __init__(self, run: RunDir, settings: Settings, workers: Workers) -> None:
        self._run, self._supervision, self._workers = run, settings.supervision, workers
        self._names = node.node_names(settings.actors)
        players = [name for name in self._names if name not in ("learner", "replay")]
        self._closing = players if settings.acting.in_episodes else []
        self._restarts: Counter[str] = Counter()
        self._silences: dict[str, Silence] = {}
        self._next_beat = 0.0
        self._listed: list[dict] = []

    def run(self, stopping: Callable[[], bool]) -> RunOutcome:
        """Supervises until the learner has finished, the run fails, or `stopping()` says so."""
        try:
            self._run.live.introduce(SUPERVISOR)
            self._start(self._names)
            while not stopping():
                if outcome := self._check():
                    return outcome
                self._pause(0.05)
            return self._stop_learner() or RunOutcome("interrupted")
        finally:
            self._end_all()
            self._run.live.forget_key()
            self._run.live.process(SUPERVISOR).withdraw()

    def _end_all(self) -> None:
        """Ends all nodes. Those that have an environment open get a moment to close it."""
        try:
            for name in self._closing:
                self._workers.terminate(name)
            waited = Silence()
            while any(map(self._alive, self._closing)) and waited.seconds() < CLOSING_SECONDS:
                self._pause(0.02)
        except OSError:  # on a full disk, an order cannot be written
            pass
        self._workers.kill(self._names)

    def _alive(self, name: str) -> bool:
        return (process := self._workers.look(name)) is not None and process.status is None

    def _pause(self, seconds: float) -> None:
        time.sleep(seconds)
        if time.monotonic() >= self._next_beat:
            self._run.live.beat(SUPERVISOR)
            self._next_beat = time.monotonic() + node.BEAT_SECONDS

    def _check(self) -> RunOutcome | None:
        processes = {name: self._workers.look(name) for name in self._names}
        self._list(processes)
        if (learner := processes["learner"]) and learner.status == 0:
            return RunOutcome("completed")
        for name, process in processes.items():  # the replay first: its death fells others
            if failure := self._failure(name, process):
                return failure
            if reason := self._ailment(name, process):
                return self._recover(name, reason)
        return None

    def _failure(self, name: str, process: Process | None) -> RunOutcome | None:
        """The run's failure, if a node has ended with an error that a restart would only repeat."""
        if process and process.status == DISK_FULL:
            return RunOutcome("failed", f"{name} failed: {DISK_FULL_MESSAGE}")
        if process and process.status == CRASHED:
            error = self._run.live.error(name).read() or "its error could not be written"
            return RunOutcome("failed", f"{name} crashed: {error}\nSee {self._run.output(name)}")
        return None

    def _ailment(self, name: str, process: Process | None) -> str | None:
        """Why a node needs a restart, or None if it is well."""
        if process and process.status is not None:
            return how_it_ended(process.status)
        limit = self._supervision.heartbeat_seconds
        if process is None and not self._restarts:
            limit += self._workers.patience
        if self._silences[name].seconds(self._run.live.last_beat(name)) > limit:
            return (
                f"sent no heartbeat for {limit:g} s" if process else f"did not start in {limit:g} s"
            )
        return None

    def _recover(self, name: str, reason: str) -> RunOutcome | None:
        self._workers.kill([name])
        used, bound = self._restarts[name], self._supervision.max_restarts
        if failed := record_restart(self._run, name, reason, used, bound):
            self._stop_learner()
            return failed
        self._restarts[name] += 1
        if name in ("learner", "replay"):
            return self._restart_all()
        self._start([name])
        return None

    def _restart_all(self) -> RunOutcome | None:
        """Restarts all nodes from the last checkpoint.

        The replay is emptied too, since its blocks may follow guidance that the learner has lost.
        """
        ended = self._stop_learner()
        if ended is None:
            self._workers.kill(self._names)
            return_to_checkpoint(self._run)
            self._start(self._names)
        return ended

    def _stop_learner(self) -> RunOutcome | None:
        """Tells the learner to checkpoint and end, and waits for that.

        It returns an outcome if the learner had finished the run, or if the checkpoint failed.
        """
        self._workers.terminate("learner")
        waited = Silence()
        while (
            process := self._workers.look("learner")
        ) and waited.seconds() < node.CHECKPOINT_GRACE:
            if process.status is not None:
                finished = process.status == 0
                return RunOutcome("completed") if finished else self._failure("learner", process)
            self._pause(0.02)
        return None

    def _start(self, names: list[str]) -> None:
        if "replay" in names:
            self._run.live.forget_address()
            self._workers.use_key(secrets.token_bytes(32))
        for name in names:
            self._silences[name] = Silence(self._run.live.last_beat(name))
            self._workers.start(name)

    def _list(self, processes: dict[str, Process | None]) -> None:
        listed = [
            {"name": name, "host": p.host, "pid": p.pid} for name, p in processes.items() if p
        ]
        if listed != self._listed:
            self._run.write_nodes(listed)
            self._listed = listed


def how_it_ended(status: int) -> str:
    if status < 0:
        return f"was killed by {signal.Signals(-status).name}"
    return REASONS.get(status, f"ended with status {status}")
