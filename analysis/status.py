"""The state of a run or a sweep, as plain JSON data.

This module changes nothing, and imports little so that `tapm status` starts quickly.
"""

import time
from collections import Counter
from pathlib import Path
from typing import Any

from ..envs.inputs import UsageError
from ..store.live import LAUNCHER
from ..store.logs import Row, finite, read_log
from ..store.rundir import RunDir
from ..store.summary import LIVE, dropped_items, has_begun, in_queue, state_and_job
from ..store.sweeps import runs_in, submitted_arrays
from .findings.ranking import findings
from .hiding import Hider

Status = dict[str, Any]

SILENT_SECONDS = 5  # nodes beat twice a second
RECENT_ROWS = 5  # of the learner's log, from which the rate is taken


def status_of(directory: str | Path) -> Status:
    """What `tapm status --json` prints."""
    path, runs = Path(directory).expanduser().absolute(), runs_in(directory)
    if runs != [RunDir(path)]:
        return _sweep_status(path, runs)
    status = _run_status(runs[0])
    return status | {"notes": findings(runs[0], live=status["state"] in LIVE)}


def _run_status(run: RunDir) -> Status:
    state, job = state_and_job(run)
    summary, settings = run.summary(), run.settings()
    learned = read_log(run, "learner")
    evaluated = read_log(run, "evaluator")
    env_steps = learned[-1]["env_steps"] if learned else 0
    rate = _rate(learned[-RECENT_ROWS:]) if state == "running" else None
    latest = {row["plan_affordances"]: finite(row) for row in evaluated}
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
        "settings": Hider().settings(settings),
        "nodes": _nodes(run, state, summary),
        "restarts": summary["restarts"],
        "dropped_items": dropped_items(run),
        "evaluations": list(latest.values()),
        "notes": [] if state in LIVE else summary.get("notes", []),
    }


def _rate(rows: list[Row]) -> float | None:
    if len(rows) < 2 or (seconds := rows[-1]["seconds"] - rows[0]["seconds"]) <= 0:
        return None
    return (rows[-1]["env_steps"] - rows[0]["env_steps"]) / seconds


def _nodes(run: RunDir, state: str, summary: dict[str, Any]) -> list[Status]:
    """The health of each node. The launcher and the supervisor are listed only if silent."""
    overseers = (_node(run, each, state, summary) for each in run.live.overseers())
    nodes = [_node(run, node, state, summary) for node in run.nodes()]
    return [*(each for each in overseers if each["health"] == "silent"), *nodes]


def _node(run: RunDir, node: dict[str, Any], state: str, summary: dict[str, Any]) -> Status:
    inline = summary["runtime"] == "inline"  # then they all are the process that holds the lock
    health, age, beat = "ended", None, run.live.last_beat(LAUNCHER if inline else node["name"])
    if state == "running" and inline and not run.live.overseers():
        health = "alive"
    elif state == "running" and beat is not None:
        age = round(max(time.time() - beat, 0), 1)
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
    """The status of one run of a sweep. An unreadable run is listed as such, and raises nothing."""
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
    if counts["queued"] or any(map(in_queue, jobs)):
        return "queued"
    if RunDir(path).is_locked():  # between two runs, or writing its report
        return "running"
    if counts["completed"] == counts.total():
        return "completed"
    if counts["failed"] or counts["unreadable"]:
        return "failed"
    return "dead" if counts["dead"] else "interrupted"
