"""Writing `summary.json`."""

import errno
import platform
import traceback
from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import datetime
from importlib import metadata
from typing import NamedTuple

from .files import write_json
from .rundir import FORMAT_VERSION, RunDir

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
    return Outcome("failed", f"{type(error).__name__}: {error}\nSee {log}")


def is_disk_full(error: BaseException) -> bool:
    return isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT)


def now() -> str:
    return datetime.now().astimezone().isoformat(timespec="seconds")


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
        "notes": [],
        **dict.fromkeys(("finished", "error", "signal", "job_id", "evaluation")),
        "domain_fingerprint": fingerprint,
        "limits": limits,
        "versions": versions,
    }
    write_json(run.summary_file, summary)
