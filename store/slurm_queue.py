"""Asking Slurm about jobs, with its refusals put into plain words."""

import math
import os
import re
import shutil
import subprocess
from collections.abc import Container
from dataclasses import dataclass
from typing import NamedTuple

from ..envs.inputs import UsageError

# Variables that would filter what the commands see, or leak in from an enclosing job.
_MISLEADING = re.compile(r"(SQUEUE|SINFO|SCANCEL|SLURM)_(?!CONF|CLUSTERS$|JWT$|UMASK$)")

# A piece of Slurm's message, and what to do about it.
_REMEDIES = {  # the first that matches counts
    "submitjob": "You have as many jobs queued as your account allows; wait for some to end.",
    "maxwall": "Your account or QOS does not allow that long; lower --time.",
    "invalid qos": "You cannot use this QOS; `sacctmgr show assoc user=$USER` lists yours.",
    "qos policy": (
        "The job is outside the limits of your account or QOS; ask for less, or for another with "
        "--account or --sbatch=--qos=NAME."
    ),
    "job array spec": "It takes no such job array; `scontrol show config` gives MaxArraySize.",
    "inactive or drain": "The partition takes no jobs now; wait, or choose another --partition.",
    "partition name": "It has no such partition; `sinfo` lists those that --partition takes.",
    "invalid account": "You cannot charge this account in this partition; check --account.",
    "configuration is not available": (
        "No hosts in the partition are that many or that large; lower --hosts, --actors, --cpus, "
        "--memory or --gpus (`sinfo -N -o '%N %P %c %m %G'` shows what there is)."
    ),
    "more processors": "The partition has too few CPUs; lower --actors or --cpus.",
    "node count": "The partition does not give that many hosts; change --hosts.",
    "time limit": "The partition does not allow that long; lower --time.",
    "generic resource": "It cannot give these GPUs; check --gpus and --partition.",
    "unrecognized option": "sbatch does not know an option given with --sbatch.",
    "contact slurm controller": "Its controller does not answer; try `scontrol ping`.",
    "configuration source": "This host is not set up for a cluster; submit from a login host.",
}


class SlurmError(UsageError):
    """A Slurm command failed."""


@dataclass(frozen=True)
class QueuedJob:
    state: str
    reason: str
    restarts: int
    seconds_left: float
    preempted: bool
    script: str


class Host(NamedTuple):
    cpus: int
    megabytes: int
    gpus: int
    in_service: bool


def call(
    *command: str, given: str = "", unset: Container[str] = (), timeout: float | None = None
) -> str:
    """Runs a Slurm command, and returns what it prints or raises `SlurmError`.

    The command gets `given` as its input, and does not get the environment variables in `unset`.
    """
    if shutil.which(command[0]) is None:
        raise SlurmError(
            f"Slurm's `{command[0]}` is not on the PATH. Run this on a cluster's login host."
        )
    kept = {k: v for k, v in os.environ.items() if k not in unset and not _MISLEADING.match(k)}
    try:
        done = subprocess.run(
            command,
            input=given,
            env=kept,
            capture_output=True,
            text=True,
            errors="surrogateescape",
            timeout=timeout,
        )
    except subprocess.TimeoutExpired as error:
        raise SlurmError("Slurm does not answer.") from error
    if done.returncode:
        said = "; ".join(done.stderr.strip().splitlines())
        remedy = next((text for key, text in _REMEDIES.items() if key in said.lower()), "")
        raise SlurmError(" ".join(filter(None, ["Slurm refused.", remedy, f"It said: {said}"])))
    return done.stdout


def locate(job_id: str) -> list[str]:
    """The arguments that name a job to a Slurm command. Its id may have the form ID;CLUSTER."""
    number, _, cluster = job_id.partition(";")
    return [*([f"--clusters={cluster}"] if cluster else []), number]


def queued(job_id: str, ended: bool = False, timeout: float | None = None) -> list[QueuedJob]:
    """The parts of a job that wait, run or are ending; with `ended`, those lately ended too."""
    columns = "--Format=State:|,Reason:|,RestartCnt:|,TimeLeft:|,PreemptTime:|,Command:"
    *cluster, number = locate(job_id)
    options = [*cluster, f"--jobs={number}", columns, *(["--states=all"] if ended else [])]
    try:
        listing = call("squeue", "--noheader", "--all", *options, timeout=timeout)
    except SlurmError as error:
        if "Invalid job id" in str(error):  # Slurm has forgotten it
            return []
        raise
    rows = (line.strip().split("|", 5) for line in listing.splitlines() if "|" in line)
    return [
        QueuedJob(state, reason, int(restarts), seconds(left), preempted[:1].isdigit(), script)
        for state, reason, restarts, left, preempted, script in rows
    ]


def seconds(time: str) -> float:
    """Reads a duration as Slurm writes it: M, M:S, H:M:S, D-H, D-H:M or D-H:M:S.

    A word, such as UNLIMITED, is infinite.
    """
    if not time[:1].isdigit():
        return math.inf
    days, _, clock = time.rpartition("-")
    parts = [int(part) for part in clock.split(":")]
    units = (3600, 60, 1) if days or len(parts) == 3 else (60, 1)
    return 86400 * int(days or 0) + sum(p * unit for p, unit in zip(parts, units, strict=False))


def megabytes(memory: str) -> float:
    """Reads a size as `sbatch --mem` takes it. Any other text counts as 0."""
    size = re.fullmatch(r"(\d+)(?:([KMGT])B?)?", memory.upper())
    return int(size[1]) * 1024 ** ("KMGT".index(size[2] or "M") - 1) if size else 0


def time_limit(partition: str | None) -> str:
    """The longest time that any of the named partitions, or else the default one, allows."""
    return max((limit for (limit,) in _sinfo(partition, "%l")), key=seconds, default="infinite")


def hosts_of(partition: str | None) -> list[Host]:
    hosts = {}
    for name, cpus, memory, resources, state, is_up in _sinfo(partition, "%N|%c|%m|%G|%t|%a", "-N"):
        gpus = sum(map(int, re.findall(r"\bgpu(?::[^:,(]+)?:(\d+)(?=$|[,(])", resources)))
        working = is_up == "up" and state in ("idle", "mix", "alloc", "comp")
        hosts[name] = Host(int(cpus), int(memory), gpus, working)
    return list(hosts.values())


def _sinfo(partition: str | None, columns: str, *options: str) -> list[list[str]]:
    """Rows for the named partitions or the default one, on the clusters that sbatch would use."""
    chosen = [f"--partition={partition}"] if partition else []
    if clusters := os.environ.get("SBATCH_CLUSTERS"):
        chosen.append(f"--clusters={clusters}")
    listing = call("sinfo", "--noheader", f"--format=%P|{columns}", *options, *chosen)
    rows = (line.strip().split("|") for line in listing.splitlines() if "|" in line)
    return [rest for name, *rest in rows if partition or name.endswith("*")]
