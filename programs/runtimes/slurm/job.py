"""Runs on Slurm, seen from inside the job: start the tasks, supervise, and requeue in time."""

import os
import signal
import subprocess
import threading
import time
from contextlib import suppress
from typing import Any

from ....envs.inputs import UsageError
from ....store.rundir import RunDir
from ....store.slurm_queue import QueuedJob, SlurmError, call, queued
from ... import session
from ...machine import tune
from ...settings.resolved import stored_settings
from .script import TAPM, request_of, srun_command

_MAX_REQUEUES = 100  # so that a limit too short to get anything done does not loop for ever
_MARGIN_SECONDS = 60.0
_TASKS_END_SECONDS = 15.0


def supervise(run: RunDir, job_id: str, report: bool) -> dict[str, Any]:
    """Runs or continues `run` with a task per node, and returns its summary."""
    with run.lock():  # which the submitter gives up once it has written the summary
        if run.summary()["status"] == "completed":  # requeued in its last moments
            return run.summary()
        if (run.summary()["job_id"] or "").partition(";")[0] != job_id:  # submitted by hand
            run.update_summary(job_id=job_id)
    _requeue_in_time(job_id)
    settings = stored_settings(run)
    tune(settings.cluster.cpus)
    tasks = subprocess.Popen(srun_command(run, request_of(settings), settings.actors))
    # Some clusters signal every process of a job, and srun answers SIGTERM by killing its tasks
    # outright. So the learner is none of them, and has the time to checkpoint.
    learner = subprocess.Popen([*TAPM, "node", str(run.path), "learner"])
    abandoned = threading.Event()

    def stop_without_tasks() -> None:
        if tasks.poll() is not None:
            abandoned.set()
            run.live.request_stop()

    try:
        summary = session.execute(run, stop_without_tasks, report)
    except UsageError as error:
        tasks.terminate()
        return run.update_summary(status="failed", error=str(error))
    finally:
        learner.terminate()
    if summary["status"] == "interrupted" and (running := _still_running(job_id)):
        if any(job.preempted for job in running):
            requeue(job_id, "Pre-empted")  # Slurm drops a job that ends within its grace time
        elif abandoned.is_set():
            error = f"The job's tasks ended before the run did. See {run.output('slurm')}."
            run.update_summary(status="failed", signal=None, error=error)
    with suppress(subprocess.TimeoutExpired):
        tasks.wait(_TASKS_END_SECONDS)
    return run.summary()


def run_element(command: list[str], job_id: str) -> int:
    """Runs one element of a job array, and passes on SIGTERM, which Slurm may send only here."""
    _requeue_in_time(job_id)
    with subprocess.Popen(command) as process:
        signal.signal(signal.SIGTERM, lambda *_: process.terminate())
        status = process.wait()
    return 128 - status if status < 0 else status


def _still_running(job_id: str) -> list[QueuedJob]:
    """The parts of the job that are running. There are none if Slurm is ending or requeueing it."""
    with suppress(SlurmError):
        return [job for job in queued(job_id) if job.state == "RUNNING"]
    return []


def requeue(job_id: str, reason: str) -> None:
    print(f"{reason}: requeueing.", flush=True)
    try:
        call("scontrol", "requeue", job_id)
    except SlurmError as error:
        print(f"The job will end; `tapm resume` continues the run. {error}", flush=True)


def _requeue_in_time(job_id: str) -> None:
    """Has Slurm requeue the job shortly before its time limit, which then acts as a pre-emption.

    sbatch's --signal may come a minute early, which would leave a short job no time at all.
    """

    def watch() -> None:
        margin = None
        while True:
            try:
                jobs = [job for job in queued(job_id) if job.state in ("RUNNING", "SUSPENDED")]
            except SlurmError:
                time.sleep(_MARGIN_SECONDS / 4)
                continue
            if not jobs:
                return
            left = min(job.seconds_left for job in jobs)
            margin = margin or min(_MARGIN_SECONDS, left / 4)
            if left <= margin:
                break
            time.sleep(min(left - margin + 1, 5 * _MARGIN_SECONDS))  # the limit can be changed
        requeue(job_id, f"{left:.0f} s of the time limit are left")

    if int(os.environ.get("SLURM_RESTART_COUNT", 0)) < _MAX_REQUEUES:
        threading.Thread(target=watch, daemon=True).start()
