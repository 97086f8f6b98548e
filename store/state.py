"""Whether a run is going on: by its lock, its summary and Slurm's queue."""

import shutil
from pathlib import Path

from .rundir import RunDir
from .slurm_queue import SlurmError, queued

LIVE = ("running", "queued")
SQUEUE_SECONDS = 10


def state_of(run: RunDir) -> str:
    """One of running, queued, dead, completed, interrupted and failed."""
    return state_and_job(run)[0]


def has_begun(run: RunDir) -> bool:
    """Not so for a run of a sweep that has no directory yet, or waits its turn in a job array."""
    if not run.exists():
        return False
    summary = run.summary()
    waits = summary["status"] == "running" and not (summary["launches"] or summary["job_id"])
    return not waits or run.is_locked()


def state_and_job(run: RunDir) -> tuple[str, str | None]:
    """The state and, if that is "queued", what Slurm says of the job."""
    if run.is_locked():
        return "running", None
    summary = run.summary()
    if summary["job_id"] and summary["status"] in ("running", "interrupted"):  # or pre-empted
        job = in_queue(summary["job_id"], run)
        if job and (summary["status"] == "running" or not job.startswith("unknown")):
            return "queued", job
    status = run.summary()["status"]  # it may have concluded while Slurm was asked
    return "dead" if status == "running" else status, None


def in_queue(job_id: str, run: RunDir | None = None) -> str | None:
    """A job's state in Slurm's queue, or None once it has left. In doubt, it is still there."""
    if shutil.which("squeue") is None:
        return "unknown: this host has no squeue"
    try:
        job = next(iter(queued(job_id, timeout=SQUEUE_SECONDS)), None)
    except SlurmError:
        return "unknown: Slurm does not answer"
    # A copy of a run has the same job id.
    if job is None or (run and Path(job.script).resolve() != run.batch_script.resolve()):
        return None
    return f"{job.state} ({job.reason})".removesuffix(" (None)").lower()
