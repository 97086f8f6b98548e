"""Writing `summary.json`."""

import platform
import traceback
from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import datetime
from importlib import metadata
from typing import NamedTuple

from ..envs.inputs import UsageError
from .files import is_disk_full, write_json
from .migrations.settings import FORMAT_VERSION
from .rundir import RunDir

DISK_FULL = "the disk is full. The last checkpoint is whole: make room, then use `tapm resume`."
_PACKAGES = "tapm jax dm-haiku optax numpy gymnasium dm-launchpad dm-reverb"


class Outcome(NamedTuple):
    status: str
    error: str | None = None


def failure(error: Exception, run: RunDir) -> Outcome:
    """Call it while handling `error`, whose traceback goes to the log."""
    log = run.output("supervisor")
    with suppress(OSError), log.open("a") as file:
        traceback.print_exc(file=file)
    if isinstance(error, OSError) and is_disk_full(error):
        return Outcome("failed", f"Cannot write {error.filename or 'a log'}: {DISK_FULL}")
    kind = "" if isinstance(error, UsageError) else f"{type(error).__name__}: "
    return Outcome("failed", f"{kind}{error}\nSee {log}")


def now() -> str:
    return datetime.now().astimezone().isoformat(timespec="seconds")


def note(run: RunDir, text: str) -> None:
    """Adds a line to the supervisor's log."""
    with run.output("supervisor").open("a", encoding="utf-8") as file:
        print(now(), text, file=file)


def record_restart(run: RunDir, node: str, reason: str, used: int, bound: int) -> Outcome | None:
    """The run's failure instead, if the node has `used` up its restarts."""
    if used >= bound:
        note(run, f"{node} {reason}; giving up")
        return Outcome("failed", f"{node} {reason}, and max_restarts = {bound} is used up.")
    note(run, f"{node} {reason}; restart {used + 1} of {bound}")
    restart = {"node": node, "reason": reason, "time": now()}
    run.update_summary(restarts=[*run.summary()["restarts"], restart])
    return None


def dropped_items(run: RunDir) -> int:
    """The items that no node of the run had sent, in all its launches so far."""
    return run.summary().get("dropped_items", 0) + run.live.dropped()


def start_summary(
    run: RunDir,
    runtime: str,
    steps: int,
    fingerprint: str | None,
    limits: Mapping[str, Sequence[float]],
) -> None:
    versions = {"python": platform.python_version()}
    for package in _PACKAGES.split():
        with suppress(metadata.PackageNotFoundError):
            versions[package] = metadata.version(package)
    summary = {
        "format_version": FORMAT_VERSION,
        "status": "running",
        "runtime": runtime,
        "env_steps": 0,
        "steps": steps,
        "started": now(),
        "seconds": 0.0,
        "launches": 0,
        "restarts": [],
        "dropped_items": 0,
        "notes": [],
        **dict.fromkeys(("finished", "error", "signal", "job_id", "evaluation")),
        "domain_fingerprint": fingerprint,
        "limits": limits,
        "versions": versions,
    }
    write_json(run.summary_file, summary)
