"""Writing `summary.json`."""

import errno
import platform
import traceback
from contextlib import suppress
from datetime import datetime
from importlib import metadata
from typing import Any, NamedTuple

from ..programs.settings.config import Config
from .rundir import FORMAT_VERSION, RunDir, write_json

DISK_FULL = "the disk is full. The last checkpoint is whole: make room, then use `tapm resume`."
_PACKAGES = "tapm jax dm-haiku optax numpy gymnasium dm-launchpad dm-reverb"


class Outcome(NamedTuple):
    status: str
    error: str | None = None


def failure(error: Exception, run: RunDir) -> Outcome:
    """Call it while handling `error`, whose traceback goes to the log."""
    log = run / "logs" / "supervisor.log"
    with suppress(OSError), log.open("a") as file:
        traceback.print_exc(file=file)
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
        return Outcome("failed", f"Cannot write {error.filename or 'a log'}: {DISK_FULL}")
    return Outcome("failed", f"{type(error).__name__}: {error}\nSee {log}")


def now() -> str:
    return datetime.now().astimezone().isoformat(timespec="seconds")


def start_summary(run: RunDir, config: Config, fingerprint: str | None) -> None:
    versions = {"python": platform.python_version()}
    for package in _PACKAGES.split():
        with suppress(metadata.PackageNotFoundError):
            versions[package] = metadata.version(package)
    summary = {
        "format_version": FORMAT_VERSION,
        "status": "running",
        "runtime": config.runtime,
        "env_steps": 0,
        "steps": config.steps,
        "started": now(),
        "seconds": 0.0,
        "launches": 0,
        "restarts": [],
        **dict.fromkeys(("finished", "error", "signal", "job_id", "evaluation")),
        "domain_fingerprint": fingerprint,
        "versions": versions,
    }
    write_json(run / "summary.json", summary)


def update_summary(run: RunDir, **changes: Any) -> dict[str, Any]:
    summary = run.summary() | changes
    write_json(run / "summary.json", summary)
    return summary
