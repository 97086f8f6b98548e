"""The state of a run or a sweep, read from its files alone."""

from .rundir import RunDir


def state_of(run: RunDir) -> str:
    """One of running, queued, dead, completed, interrupted and failed."""
    if run.is_locked():
        return "running"
    summary = run.summary()
    if summary["status"] != "running":
        return summary["status"]
    return "queued" if summary["job_id"] else "dead"
