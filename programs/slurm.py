"""Runs on Slurm, seen from the login host: check, submit, follow and cancel."""

import signal
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from ..analysis.rundir import RunDir, read_json, write_json
from ..envs.inputs import UsageError
from .config import Config
from .progress import Progress
from .slurm_queue import Job, SlurmError, call, max_array_size, queued, seconds, time_limit
from .slurm_script import array_script, job_script

__all__ = ["array_script", "cancel", "check", "follow", "job_script", "run_array", "submit"]

_POLL_SECONDS = 2.0  # between questions to the controller, which all of a cluster's users share
_DRAW_SECONDS = 0.25
_CANCEL_SECONDS = 120.0


def check(config: Config) -> None:
    """Raises `UsageError` if Slurm would not run this job."""
    _check(job_script(config), config)


def submit(run: RunDir, config: Config) -> str:
    """Queues the job that runs or continues `run`, and returns its id."""
    earlier = run.summary().get("job_id")
    if earlier and queued(earlier):
        raise UsageError(f"Slurm job {earlier} still has this run. `tapm stop {run.path}` ends it.")
    (run / "logs").mkdir(exist_ok=True)
    try:
        job_id = _sbatch(job_script(config))
    except SlurmError as error:
        if run.summary()["status"] == "running":
            amend(run, status="failed", error=str(error))
        raise
    mark_queued(run, job_id)
    return job_id


def follow(run: RunDir) -> dict[str, Any]:
    """Draws progress, through requeues too, until the job has left the queue. Ctrl-C stops it."""
    job_id = run.summary()["job_id"]
    try:
        with Progress(run) as progress:
            _watch(run, job_id, progress.refresh)
    except KeyboardInterrupt:
        _say(f"Stopping Slurm job {job_id} ...")
        cancel(run)
        if run.summary()["status"] == "interrupted":
            amend(run, signal=int(signal.SIGINT))
    if run.summary()["status"] == "running":
        error = (
            f"Slurm job {job_id} ended without finishing the run: it was cancelled or killed, or "
            f"could not start. See {run / 'logs/slurm.log'}; `tapm resume` submits it again."
        )
        amend(run, status="failed", error=error)
    return run.summary()


def cancel(run: RunDir) -> None:
    """Ends the job for good, and waits for that. If it is running, it checkpoints first."""
    if job_id := run.summary().get("job_id"):
        _cancel([job_id])
    if run.summary()["status"] == "running" and not run.is_locked():
        amend(run, status="interrupted", signal=int(signal.SIGTERM))


def run_array(
    commands: list[list[str]],
    directory: Path,
    cluster: Config,
    on_poll: Callable[[], None] | None,
    detach: bool,
) -> None:
    """Runs the commands as job arrays and, unless `detach`, waits for them. Ctrl-C cancels them."""
    if not commands:
        return
    record = directory / "slurm" / "jobs.json"
    if earlier := [job for job in (read_json(record) if record.exists() else []) if queued(job)]:
        raise UsageError(
            f"Slurm is still working on {directory}. Wait, or `scancel {' '.join(earlier)}`."
        )
    size = max_array_size()
    batches = [commands[start : start + size] for start in range(0, len(commands), size)]
    scripts = [array_script(batch, directory, cluster) for batch in batches]
    _check(scripts[0], cluster)
    record.parent.mkdir(parents=True, exist_ok=True)
    job_ids: list[str] = []
    try:
        for script in scripts:
            job_ids.append(_sbatch(script))
            write_json(record, job_ids)
        _say(f"Submitted {len(commands)} runs; `scancel {' '.join(job_ids)}` stops them.")
        for job_id in [] if detach else job_ids:
            while _poll(job_id) != []:
                _pause(on_poll)
    except (KeyboardInterrupt, SlurmError):
        _cancel(job_ids)
        raise


def mark_queued(run: RunDir, job_id: str) -> None:
    amend(run, job_id=job_id, status="running", error=None, signal=None, finished=None)


def amend(run: RunDir, **fields: Any) -> None:
    """Changes the summary of a run that no supervisor is writing."""
    write_json(run / "summary.json", {**run.summary(), **fields})


def _check(script: str, config: Config) -> None:
    call("sbatch", "--test-only", script=script)
    # Slurm accepts a job that is too long for its partition, and leaves it waiting for ever.
    # A QOS may lift that limit.
    if config.time and not any("qos" in option for option in config.sbatch):
        limit = time_limit(config.partition)
        if seconds(config.time) > seconds(limit):
            raise UsageError(
                f"--time {config.time} is more than the partition's limit of {limit}. Ask for "
                "less: a job that runs out of time checkpoints and queues again."
            )


def _sbatch(script: str) -> str:
    return call("sbatch", "--parsable", script=script).split()[-1].partition(";")[0]


def _watch(run: RunDir, job_id: str, draw: Callable[[], None]) -> None:
    told = "None"  # Slurm's word for no reason
    while True:
        # The lock is proof enough that the job runs.
        jobs = None if run.is_locked() else _poll(job_id)
        if jobs == []:
            return draw()
        if jobs and jobs[0].state == "PENDING" and jobs[0].reason != told:
            told = jobs[0].reason
            again = " again" if jobs[0].restarts else ""
            _say(f"Slurm job {job_id} is waiting{again} in the queue (reason: {told}).")
        _pause(draw)


def _poll(job_id: str) -> list[Job] | None:
    """None while the controller does not answer, which is no harm to the job."""
    try:
        return queued(job_id)
    except SlurmError as error:
        _say(f"Cannot see job {job_id}; still trying. {error}")
        return None


def _cancel(job_ids: list[str]) -> None:
    deadline = time.monotonic() + _CANCEL_SECONDS
    for job_id in job_ids:
        while queued(job_id):
            if time.monotonic() > deadline:
                raise SlurmError(f"Job {job_id} is cancelled, but Slurm has not ended it yet.")
            call("scancel", "--quiet", job_id)  # each time, in case it was just being requeued
            time.sleep(_POLL_SECONDS / 2)


def _pause(draw: Callable[[], None] | None) -> None:
    for _ in range(round(_POLL_SECONDS / _DRAW_SECONDS)):
        if draw:
            draw()
        time.sleep(_DRAW_SECONDS)


def _say(line: str) -> None:
    print(line, file=sys.stderr, flush=True)
