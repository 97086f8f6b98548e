"""How a run stands: its `summary.json`, whether it is still going, and its final policy."""

import platform
import re
import shlex
import shutil
import traceback
from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import datetime
from importlib import metadata
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ..envs.inputs import UsageError
from .arrays import Arrays, nest, unnest
from .files import is_disk_full, write_json
from .migrations.settings import FORMAT_VERSION
from .rundir import RunDir
from .slurm_queue import SlurmError, queued

DISK_FULL_MESSAGE = (
    "the disk is full. The last checkpoint is whole: make room, then use `tapm resume`."
)
_PACKAGES = "tapm jax dm-haiku optax numpy gymnasium dm-launchpad dm-reverb"

LIVE = ("running", "queued")
SQUEUE_SECONDS = 10

LAST, BEST = "last", "best"
REWARD_ALONE = "reward"  # the last policy's option for the reward, with nothing that was discovered
REWARDS_OPTION = 0  # that option's index, since such a domain gives no other options

_KEY = "final"


class RunOutcome(NamedTuple):
    """How a run ended: completed, interrupted or failed, and if it failed, why."""

    status: str
    error: str | None = None


def failure(error: Exception, run: RunDir) -> RunOutcome:
    """The outcome of a run that `error` has ended.

    Call it while handling the error, whose traceback goes to the supervisor's log.
    """
    log = run.output("supervisor")
    with suppress(OSError), log.open("a") as file:
        traceback.print_exc(file=file)
    if isinstance(error, OSError) and is_disk_full(error):
        return RunOutcome(
            "failed", f"Cannot write {error.filename or 'a log'}: {DISK_FULL_MESSAGE}"
        )
    kind = "" if isinstance(error, UsageError) else f"{type(error).__name__}: "
    return RunOutcome("failed", f"{kind}{error}\nSee {log}")


def now() -> str:
    return datetime.now().astimezone().isoformat(timespec="seconds")


def note(run: RunDir, text: str) -> None:
    """Adds a line to the supervisor's log."""
    with run.output("supervisor").open("a", encoding="utf-8") as file:
        print(now(), text, file=file)


def record_restart(run: RunDir, node: str, reason: str, used: int, bound: int) -> RunOutcome | None:
    """Records that a node is restarted, and returns None.

    If the node has `used` all the restarts that `bound` allows, it returns the run's failure
    instead.
    """
    if used >= bound:
        note(run, f"{node} {reason}; giving up")
        return RunOutcome("failed", f"{node} {reason}, and max_restarts = {bound} is used up.")
    note(run, f"{node} {reason}; restart {used + 1} of {bound}")
    restart = {"node": node, "reason": reason, "time": now()}
    run.update_summary(restarts=[*run.summary()["restarts"], restart])
    return None


def dropped_items(run: RunDir) -> int:
    """How many foreign items the run's nodes have dropped, in all its launches so far."""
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


def state_of(run: RunDir) -> str:
    """A run's state: running, queued, dead, completed, interrupted or failed."""
    return state_and_job(run)[0]


def has_begun(run: RunDir) -> bool:
    """Whether a run has been started.

    A sweep's run has not, while it has no directory yet or waits its turn in a job array.
    """
    if not run.exists():
        return False
    summary = run.summary()
    waits = summary["status"] == "running" and not (summary["launches"] or summary["job_id"])
    return not waits or run.is_locked()


def state_and_job(run: RunDir) -> tuple[str, str | None]:
    """A run's state and, if that is "queued", what Slurm says of its job."""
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
    """A job's state in Slurm's queue, or None once it has left.

    If Slurm cannot be asked, the job counts as still there, in the state "unknown".
    """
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


class FinalPolicy(NamedTuple):
    """Which policy a finished run hands over, after comparing its policies in fresh episodes.

    The choice is stored with the run's last policy.
    """

    policy: str  # LAST, BEST or REWARD_ALONE
    env_steps: int  # at which that policy was learned
    episodes: int = 0  # in which it met the last; none if the last had no rival
    gain: float = 0.0  # by how much its mean return was above the last policy's in those

    def arrays(self) -> Arrays:
        return nest(_KEY, {name: np.array(value) for name, value in self._asdict().items()})

    @classmethod
    def of(cls, last_policy: Arrays) -> "FinalPolicy | None":
        """Reads the choice from a run's last policy.

        There is none for a table, or for a run that has not used up its budget.
        """
        stored = {name: value.item() for name, value in unnest(_KEY, last_policy).items()}
        return cls(**stored) if stored else None

    def sentence(self) -> str:
        if self.policy == LAST:
            return "the final policy is the last"
        which = f"the best, of step {self.env_steps:,}"
        if self.policy == REWARD_ALONE:
            which = "the reward's option alone, without what was discovered"
        return (
            f"the final policy is {which}: its mean return was {self.gain:.3g} above the last "
            f"policy's in {self.episodes:,} fresh episode{'s' * (self.episodes > 1)}"
        )


def addressed(finding: str, directory: str, steps: int) -> str:
    """A finding whose commands can be pasted.

    As it is stored, they have RUN for the run's directory, and TWICE for twice its budget.
    """

    def whole(command: re.Match) -> str:
        text = re.sub(r"(?<=--steps )TWICE", str(2 * steps), command[0])
        return re.sub(
            r"RUN(/config.toml)?", lambda x: shlex.quote(directory + (x[1] or "")), text, count=1
        )

    return re.sub(r"`tapm \w+ (--config )?RUN[^`]*`", whole, finding)
