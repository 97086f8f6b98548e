"""Executing the runs of a sweep, on this machine or on Slurm.

Here each run gets a process, which is forked from a server that has done the imports. On Slurm the
runs are dealt to the elements of job arrays, and each element does its runs in turn.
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
from dataclasses import replace
from multiprocessing import forkserver
from multiprocessing.connection import wait
from multiprocessing.process import BaseProcess
from pathlib import Path

from ...envs import UsageError
from ...store.rundir import RunDir
from ...store.summary import RunOutcome, failure
from .. import session
from ..conclusion import conclude
from ..runtimes.slurm.script import TAPM, array_script
from ..runtimes.slurm.submission import most_elements, warn_of_idle_gpus
from ..settings.ignored import only_counts
from ..settings.parts import Cluster
from ..settings.resolved import stored_settings
from .plan import SweepRun

GRACE_SECONDS = 9.0  # for a run to checkpoint
_PRELOADED = [
    __name__,
    "tapm.programs.runtimes.inline",
    "tapm.programs.builder",
    "tapm.models.networks.built_in",
    "tensorboardX",
    "gymnasium",
]

DEFAULT_ELEMENTS = 50


def cores() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


def run_jobs(jobs: Sequence[SweepRun], width: int, stopping: Callable[[], bool]) -> None:
    """Executes the runs, `width` at a time, until all have ended or `stopping()` says so.

    No run is left going when it returns.
    """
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
    """Starts the fork server outside the working directory, whose files could shadow libraries."""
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
        _conclude(run, RunOutcome("failed", str(error)))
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
        _conclude(run, RunOutcome("failed", f"Its process {how}. See logs/output.log."))


def _conclude(run: RunDir, outcome: RunOutcome) -> None:
    """Concludes a run that could not do so itself, unless it is complete or still locked."""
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
            _conclude(run, RunOutcome("interrupted"))


def array_scripts(
    jobs: Sequence[SweepRun], directory: Path, cluster: Cluster, size: int
) -> list[str]:
    """The batch scripts of job arrays with `size` elements in all.

    Runs that cannot use the GPUs get an array without any.
    """
    size = min(size, len(jobs))
    plain = [job for job in jobs if not cluster.gpus or only_counts(job.settings)]
    others = [job for job in jobs if cluster.gpus and not only_counts(job.settings)]
    without = replace(cluster, gpus=0)
    if not (plain and others and size > 1):
        return [_script(jobs, directory, cluster if others else without, size)]
    share = min(max(size * len(others) // len(jobs), 1), size - 1)
    return [
        _script(others, directory, cluster, share),
        _script(plain, directory, without, size - share),
    ]


def allowed_size(jobs: Sequence[SweepRun], directory: Path, cluster: Cluster, size: int) -> int:
    """How many array elements Slurm would take, up to `size`. Raises `UsageError` if none."""
    if all(only_counts(job.settings) for job in jobs):
        cluster = replace(cluster, gpus=0)
    if cluster.gpus:
        warn_of_idle_gpus()
    return most_elements(
        lambda count: _script(jobs[:count], directory, cluster, count),
        cluster,
        min(size, len(jobs)),
    )


def run_in_turn(directories: Sequence[str]) -> int:
    """Does the runs of one array element, one after another, and returns an exit status."""
    stopped = []
    signal.signal(signal.SIGTERM, lambda *_: stopped.append(True))
    jobs = [SweepRun(run, stored_settings(run)) for run in map(RunDir.open, directories)]
    run_jobs([job for job in jobs if not job.completed], 1, lambda: bool(stopped))
    if stopped:
        return 128 + signal.SIGTERM
    return 0 if all(job.completed for job in jobs) else 1


def _script(jobs: Sequence[SweepRun], directory: Path, cluster: Cluster, size: int) -> str:
    longest_first = sorted(jobs, key=lambda job: -job.settings.schedule.steps)
    paths = [str(job.run.path) for job in longest_first]
    commands = [[*TAPM, "job", "--runs", *paths[n::size]] for n in range(min(size, len(jobs)))]
    return array_script(commands, directory, cluster)
