"""The `launchpad` runtime on one machine: starts the supervisor, and replaces it if need be."""

import itertools
import json
import os
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import IO

import psutil

from ....store.live import SUPERVISOR
from ....store.rundir import RunDir
from ....store.summary import RunOutcome, record_restart
from ... import builder
from ...settings.resolved import Settings
from .node import CHECKPOINT_GRACE
from .processes import Silence, end_leftovers
from .supervisor import how_it_ended

STOPPING_PATIENCE = 3.0  # seconds of silence, once the run is to stop

# Without the `del`, files in the working directory could stand in for libraries.
_ENTRY = """
import sys
del sys.path[0]
import gc
gc.disable()  # until all is imported, which makes little garbage
from tapm.programs.runtimes.launchpad.local import supervise
supervise(sys.argv[1], *map(int, sys.argv[2:5]), libraries=sys.argv[5:])
"""


def run_locally(
    run: RunDir, settings: Settings, lock: IO, stopping: Callable[[], bool]
) -> RunOutcome:
    """Starts the supervisor, replaces it if it dies or freezes, and returns the run's outcome."""
    supervision, restarts = settings.supervision, itertools.count()
    while True:
        used = next(restarts)
        supervisor = _SupervisorProcess(run, settings, lock, used)
        try:
            ailment = supervisor.watch(supervision.heartbeat_seconds + CHECKPOINT_GRACE, stopping)
        finally:
            supervisor.kill()
        if supervisor.outcome:
            return supervisor.outcome
        if stopping():
            return RunOutcome("interrupted")
        if ailment is None:
            return RunOutcome("failed", f"The supervisor died. See {run.output(SUPERVISOR)}")
        if failed := record_restart(run, SUPERVISOR, ailment, used, supervision.max_restarts):
            return failed


def _libraries(settings: Settings) -> list[str]:
    """The libraries that several nodes will import, so that the supervisor can do it once.

    The launcher works them out, since the supervisor must not build a user's domain.
    """
    if builder.algorithm(settings).trains_networks:
        return ["haiku", "optax"]
    return [] if settings.acting.in_episodes else ["jax"]


class _SupervisorProcess:
    """The supervisor's process, as the launcher sees it."""

    def __init__(self, run: RunDir, settings: Settings, lock: IO, restarts: int) -> None:
        self.outcome: RunOutcome | None = None  # its last line
        self._run, self._old_beat = run, run.live.last_beat(SUPERVISOR)
        arguments = [run.path, os.getpid(), restarts, lock.fileno(), *_libraries(settings)]
        with run.output(SUPERVISOR).open("a") as log:
            self._process = psutil.Popen(
                [sys.executable, "-c", _ENTRY, *map(str, arguments)],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=log,
                text=True,
                pass_fds=[lock.fileno()],
                start_new_session=True,  # Ctrl-C is for the launcher to pass on
            )
        self._listener = threading.Thread(target=self._listen, daemon=True)
        self._listener.start()

    def watch(self, patience: float, stopping: Callable[[], bool]) -> str | None:
        """Waits for the supervisor to end, and passes on a request to stop.

        If it was killed or fell silent, which a restart might cure, this returns the reason.
        """
        silence, told = Silence(), False
        while self._process.poll() is None:
            if not told and (told := stopping()):
                self._process.terminate()
                patience = STOPPING_PATIENCE
            if silence.seconds(self._sign_of_life()) > patience:
                self._stop_learner()
                return f"sent no heartbeat for {patience:g} s"
            time.sleep(0.05)
        self._listener.join(CHECKPOINT_GRACE)
        status = self._process.returncode
        return how_it_ended(status) if status < 0 else None

    def kill(self) -> None:
        """Kills the supervisor, and with it all its nodes."""
        with suppress(psutil.NoSuchProcess):
            self._process.kill()
        self._process.wait()
        end_leftovers(self._process.pid, os.getsid)
        self._run.live.process(SUPERVISOR).withdraw()

    def _listen(self) -> None:
        for line in self._process.stdout:
            if line.startswith("["):
                self.outcome = RunOutcome(*json.loads(line))
            else:
                print(line, end="", file=sys.stderr)

    def _sign_of_life(self) -> object:
        """A value that changes while the supervisor lives: its heartbeat, or its CPU time.

        It cannot beat while it imports, so until its first beat the CPU time stands in.
        """
        beat = self._run.live.last_beat(SUPERVISOR)
        return self._process.cpu_times() if beat == self._old_beat else beat

    def _stop_learner(self) -> None:
        """Tells the learner to checkpoint and end, since the frozen supervisor cannot."""
        listed = [node["pid"] for node in self._run.nodes() if node["name"] == "learner"]
        with suppress(psutil.NoSuchProcess):
            for learner in (child for child in self._process.children() if child.pid in listed):
                learner.terminate()
                waited = Silence()
                while learner.status() != "zombie" and waited.seconds() < CHECKPOINT_GRACE:
                    time.sleep(0.05)
