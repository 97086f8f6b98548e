"""Running a sweep on this machine: a process for each run, a fixed number at a time.

The processes are forked from a server that has done the imports.
"""

import multiprocessing
import os
import signal
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from multiprocessing import forkserver
from multiprocessing.connection import wait
from multiprocessing.process import BaseProcess

from ...envs import UsageError
from ...store.rundir import RunDir
from ...store.summary import Outcome, failure
from .. import session
from ..conclusion import conclude
from .plan import SweepRun

GRACE_SECONDS = 9.0  # for a run to checkpoint
_PRELOADED = [
    __name__,
    "tapm.programs.runtimes.inline",
    "tapm.programs.builder",
    "tapm.models.networks.linear",
    "tensorboardX",
    "gymnasium",
]


def cores() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


def run_jobs(jobs: Sequence[SweepRun], width: int, stopping: Callable[[], bool]) -> None:
    """Returns, with no run left going, when all have ended or `stopping()` says so."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(_PRELOADED)
    _start_server()
    waiting, active = deque(jobs), dict[BaseProcess, RunDir]()
    try:
        while (waiting or active) and not stopping():
            if waiting and len(active) < width:
                job = waiting.popleft()
                job.create()
                process = context.Process(target=_work, args=(job.run,))
                try:
                    process.start()
                except (EOFError, ConnectionError):  # a signal to all ends the server too
                    if not stopping():
                        raise
                else:
                    active[process] = job.run
                continue
            wait([process.sentinel for process in active], timeout=0.25)
            for process in [process for process in active if not process.is_alive()]:
                if not stopping():
                    _record_death(active.pop(process), process.exitcode)
    finally:
        _stop(active)


def _start_server() -> None:
    """Away from the working directory, whose files would stand in for the libraries it imports."""
    here = os.getcwd()
    os.chdir(os.sep)
    try:
        forkserver.ensure_running()
    finally:
        os.chdir(here)


def _work(run: RunDir) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # until the run itself listens
    threading.Thread(target=_end_with_launcher, daemon=True).start()
    run.outputs.mkdir(exist_ok=True)
    with run.output("output").open("a") as log:
        for stream in (1, 2):
            os.dup2(log.fileno(), stream)
    try:
        session.execute(run, report=False)
    except UsageError as error:
        _conclude(run, Outcome("failed", str(error)))
    except OSError as error:
        _conclude(run, failure(error, run))


def _end_with_launcher() -> None:
    launcher = multiprocessing.parent_process()
    assert launcher is not None
    launcher.join()
    os.kill(os.getpid(), signal.SIGTERM)
    time.sleep(GRACE_SECONDS)
    os._exit(1)


def _record_death(run: RunDir, status: int | None) -> None:
    if status:
        how = f"was killed by signal {-status}" if status < 0 else f"exited with status {status}"
        _conclude(run, Outcome("failed", f"Its process {how}. See logs/output.log."))


def _conclude(run: RunDir, outcome: Outcome) -> None:
    """For a run that could not do so itself, unless it is whole or somebody else is writing it."""
    with suppress(UsageError), run.lock():
        if run.summary()["status"] != "completed":
            conclude(run, outcome, report=False)


def _stop(active: dict[BaseProcess, RunDir]) -> None:
    deadline = time.monotonic() + GRACE_SECONDS
    for process in active:
        process.terminate()
    for process, run in active.items():
        # If the server is gone, only the lock tells that a run is still checkpointing.
        while (process.is_alive() or run.is_locked()) and time.monotonic() < deadline:
            time.sleep(0.05)
    for process, run in active.items():
        process.kill()
        process.join()
        if run.summary()["status"] == "running":
            _conclude(run, Outcome("interrupted"))
