"""The state of a run or a sweep, as plain JSON data. It only looks, and imports little."""

import math
import os
import subprocess
import time
from collections import Counter
from pathlib import Path
from typing import Any

from ..envs.inputs import UsageError
from ..store.rundir import RunDir
from .runs import EVALUATOR_COLUMNS, Row, read_log, runs_in, submitted_arrays

Status = dict[str, Any]

LIVE = ("running", "queued")
SILENT_SECONDS = 5  # nodes beat twice a second
SQUEUE_SECONDS = 10
RECENT_ROWS = 5  # of the learner's log, from which the rate is taken


def state_of(run: RunDir) -> str:
    """One of running, queued, dead, completed, interrupted and failed."""
    return _state(run)[0]


def has_begun(run: RunDir) -> bool:
    """Not so for a run of a sweep that has no directory yet, or waits its turn in a job array."""
    if not run.exists():
        return False
    summary = run.summary()
    waits = summary["status"] == "running" and not (summary["launches"] or summary["job_id"])
    return not waits or run.is_locked()


def status_of(directory: str | Path) -> Status:
    """What `tapm status --json` prints."""
    path, runs = Path(directory).expanduser().absolute(), runs_in(directory)
    return _run_status(runs[0]) if runs == [RunDir(path)] else _sweep_status(path, runs)


def _state(run: RunDir) -> tuple[str, str | None]:
    """The state and, if that is "queued", what Slurm says of the job."""
    if run.is_locked():
        return "running", None
    summary = run.summary()
    if summary["job_id"] and summary["status"] in ("running", "interrupted"):  # or pre-empted
        job = _in_queue(summary["job_id"], run)
        if job and (summary["status"] == "running" or not job.startswith("unknown")):
            return "queued", job
    status = run.summary()["status"]  # it may have concluded while Slurm was asked
    return "dead" if status == "running" else status, None


def _in_queue(job_id: str, run: RunDir | None = None) -> str | None:
    """A job's state in Slurm's queue, or None once it has left. In doubt, it is still there."""
    command = ["squeue", "--noheader", "--all", f"--jobs={job_id}", "--format=%T (%r)|%o"]
    unfiltered = {name: x for name, x in os.environ.items() if not name.startswith("SQUEUE_")}
    try:
        done = subprocess.run(
            command, capture_output=True, text=True, timeout=SQUEUE_SECONDS, env=unfiltered
        )
    except FileNotFoundError:
        return "unknown: this host has no squeue"
    except subprocess.TimeoutExpired:
        return "unknown: Slurm does not answer"
    if done.returncode and "Invalid job id" not in done.stderr:  # which means long gone
        return "unknown: Slurm does not answer"
    state, _, script = done.stdout.partition("\n")[0].partition("|")
    if run and Path(script).resolve().parent != (run / "logs").resolve():  # a copy has the same id
        return None
    return state.removesuffix(" (None)").lower() or None


def _run_status(run: RunDir) -> Status:
    state, job = _state(run)
    summary, settings = run.summary(), run.settings()
    learned = read_log(run / "learner.csv")
    evaluated = read_log(run / "evaluator.csv", EVALUATOR_COLUMNS)
    env_steps = learned[-1]["env_steps"] if learned else 0
    rate = _rate(learned[-RECENT_ROWS:]) if state == "running" else None
    latest = {row["plan_affordances"]: _finite(row) for row in evaluated}
    return {
        "kind": "run",
        "path": str(run.path),
        "state": state,
        "env_steps": env_steps,
        "steps": settings["steps"],
        "steps_per_second": rate and round(rate),
        "seconds_left": rate and round((settings["steps"] - env_steps) / rate),
        **{key: summary[key] for key in ("runtime", "started", "finished", "seconds", "error")},
        "job_id": summary["job_id"],
        "job_state": job,
        "settings": settings,
        "nodes": [_node(run, node, state, summary) for node in run.nodes()],
        "restarts": summary["restarts"],
        "evaluations": list(latest.values()),
    }


def _rate(rows: list[Row]) -> float | None:
    if len(rows) < 2 or (seconds := rows[-1]["seconds"] - rows[0]["seconds"]) <= 0:
        return None
    return (rows[-1]["env_steps"] - rows[0]["env_steps"]) / seconds


def _finite(row: Row) -> Row:
    """JSON has no word for the numbers of a model that has diverged."""
    return {k: None if isinstance(x, float) and not math.isfinite(x) else x for k, x in row.items()}


def _node(run: RunDir, node: dict[str, Any], state: str, summary: dict[str, Any]) -> Status:
    health, age, beat = "ended", None, run.heartbeat(node["name"])
    if state == "running" and summary["runtime"] == "inline":
        health = "alive"  # they all are the process that holds the lock
    elif state == "running" and beat.exists():
        age = round(max(time.time() - beat.stat().st_mtime, 0), 1)
        health = "silent" if age > SILENT_SECONDS else "alive"
    elif state == "running":
        health = "starting"
    restarts = sum(restart["node"] == node["name"] for restart in summary["restarts"])
    return {**node, "health": health, "heartbeat_age": age, "restarts": restarts}


def _sweep_status(path: Path, runs: list[RunDir]) -> Status:
    statuses = [{"name": str(run.path.relative_to(path)), **_member(run)} for run in runs]
    counts = Counter(status["state"] for status in statuses)
    return {
        "kind": "sweep",
        "path": str(path),
        "state": _sweep_state(path, counts),
        "counts": dict(counts),
        "runs": statuses,
    }


def _member(run: RunDir) -> Status:
    """One run's trouble does not hide the others."""
    try:
        if not has_begun(run):
            return {"path": str(run.path), "state": "pending"}
        return _run_status(RunDir.open(run.path))
    except UsageError as error:
        return {"path": str(run.path), "state": "unreadable", "error": str(error)}


def _sweep_state(path: Path, counts: Counter[str]) -> str:
    if counts["running"]:
        return "running"
    jobs = submitted_arrays(path) if counts["completed"] < counts.total() else []
    if counts["queued"] or any(map(_in_queue, jobs)):
        return "queued"
    if RunDir(path).is_locked():  # between two runs, or writing its report
        return "running"
    if counts["completed"] == counts.total():
        return "completed"
    if counts["failed"] or counts["unreadable"]:
        return "failed"
    return "dead" if counts["dead"] else "interrupted"
