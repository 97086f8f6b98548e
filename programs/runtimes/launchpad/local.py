"""The supervisor process of a run on one machine, which forks the nodes.

Importing Reverb and JAX takes a second, so the supervisor does it once for all. It must never
compute with them: their threads would not survive a fork.
"""

import gc
import json
import os
import signal
import socket
from collections.abc import Callable, Iterable
from contextlib import suppress
from importlib import import_module
from pathlib import Path

from ....envs.registry import runs_no_foreign_code
from ....store.live import keep_from_forks
from ....store.recovery import return_to_checkpoint
from ....store.rundir import RunDir
from ....store.summary import failure
from ... import builder
from ...machine import load_launchpad
from ...settings.resolved import Settings, stored_settings
from .linux import die_with
from .node import run_node
from .processes import end_leftovers, own_helpers
from .supervisor import Process, Supervisor


def supervise(path: str, launcher: int, restarts: int, lock: int, libraries: list[str]) -> None:
    """The main function of the supervisor's process, which prints the outcome to the launcher.

    `lock` is the descriptor of the run's lock, and `libraries` are those that the nodes will
    import.
    """
    die_with(launcher)
    held = os.fdopen(lock)
    to_launcher = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # what a user's code prints belongs in the log
    run = RunDir(Path(path))
    settings = stored_settings(run)
    stop = []

    def enter(name: str, key: bytes) -> None:
        keep_from_forks(held)
        run_node(run, settings, name, key, spread=False)

    try:
        _preload(settings, libraries)
        signal.signal(signal.SIGTERM, lambda *_: stop.append(True))
        if restarts:
            return_to_checkpoint(run)
        supervisor = Supervisor(run, settings, Forks(enter))
        outcome = supervisor.run(lambda: bool(stop))
    except Exception as error:
        outcome = failure(error, run)
    print(json.dumps(outcome), file=to_launcher, flush=True)
    os._exit(0)


def _preload(settings: Settings, libraries: list[str]) -> None:
    """Does the imports and preparations that every node needs, once and before the forks."""
    load_launchpad(for_node=True)
    for module in ("tapm.programs.program", "tensorboardX", *libraries):
        import_module(module)
    if runs_no_foreign_code(settings.source.env):  # which might compute with JAX
        builder.algorithm(settings).prepare()
    gc.freeze()  # so that the objects stay shared after a fork
    gc.enable()


class Forks:
    """The `Workers` of one machine, which runs each node in a forked process."""

    patience = 0.0

    def __init__(self, entry: Callable[[str, bytes], object]) -> None:
        self._entry, self._key = entry, b""
        self._processes: dict[str, Process] = {}

    def use_key(self, key: bytes) -> None:
        """Keeps the run's key in memory. The nodes inherit it, so it is never written down."""
        self._key = key

    def start(self, name: str) -> None:
        parent = os.getpid()
        if (pid := os.fork()) == 0:
            die_with(parent)
            signal.signal(signal.SIGTERM, signal.SIG_DFL)
            own_helpers()
            self._entry(name, self._key)
        self._processes[name] = Process(socket.gethostname(), pid)

    def look(self, name: str, wait: bool = False) -> Process | None:
        process = self._processes.get(name)
        if process and process.status is None:
            pid, status = os.waitpid(process.pid, 0 if wait else os.WNOHANG)
            if pid:
                end_leftovers(pid)
                self._processes[name] = process._replace(status=os.waitstatus_to_exitcode(status))
        return self._processes.get(name)

    def terminate(self, name: str, how: int = signal.SIGTERM) -> None:
        if (process := self.look(name)) and process.status is None:
            with suppress(ProcessLookupError):
                os.kill(process.pid, how)

    def kill(self, names: Iterable[str]) -> None:
        names = list(reversed(list(names)))  # the replay last, so that nobody logs its loss
        for name in names:
            self.terminate(name, signal.SIGKILL)
        for name in names:
            self.look(name, wait=True)
