"""Asking Slurm, before anything is written, whether it would run a job."""

import os
import re
import sys
from collections.abc import Callable
from importlib import metadata

from ....envs.inputs import UsageError
from ....store.slurm_queue import Host, SlurmError, call, hosts_of, megabytes, seconds, time_limit
from ...settings.parts import Cluster
from .script import overriding_variables

# `--test-only` says these both of a job that can never run and of one whose hosts are down.
_NOT_NOW = re.compile(r"configuration (is )?not available|node not available|nodes are busy", re.I)
_TOO_MANY = re.compile(r"SubmitJob|job array specification", re.I)


def sbatch(script: str, *arguments: str) -> str:
    """The job's id, or ID;CLUSTER. A site's filters may print lines before it."""
    unset = overriding_variables(script)
    printed = call("sbatch", "--parsable", *arguments, given=script, unset=unset)
    return printed.strip().rpartition("\n")[2]


def check_script(script: str, cluster: Cluster, tasks: int = 1) -> None:
    """Raises `UsageError` if the job would be refused, or would wait for ever."""
    partition = cluster.partition or os.environ.get("SBATCH_PARTITION")
    try:
        sbatch(script, "--test-only")
    except SlurmError as error:
        if not (
            _NOT_NOW.search(str(error)) and waits_for_hosts(hosts_of(partition), cluster, tasks)
        ):
            raise
    # Slurm accepts a job that is too long for its partition. A QOS may lift that limit.
    if cluster.time and not any("qos" in option for option in cluster.sbatch):
        limit = time_limit(partition)
        if seconds(cluster.time) > seconds(limit):
            raise UsageError(
                f"--time {cluster.time} is more than the partition's limit of {limit}. Ask for "
                "less: a job that runs out of time checkpoints and queues again."
            )


def waits_for_hosts(hosts: list[Host], cluster: Cluster, tasks: int) -> bool:
    """Whether some hosts are out of service, and the job would fit if they were back."""
    memory = megabytes(cluster.memory or "0")
    large = [host for host in hosts if host.cpus >= cluster.cpus and host.megabytes >= memory]
    slots = sorted((host.cpus // cluster.cpus for host in large), reverse=True)[: cluster.hosts]
    return (
        not all(host.in_service for host in large)
        and len(slots) == cluster.hosts
        and sum(slots) >= tasks
        and any(host.gpus >= cluster.gpus for host in large)
    )


def most_elements(script_of: Callable[[int], str], cluster: Cluster, wanted: int) -> int:
    """The largest job array, of up to `wanted` elements, that Slurm would take now.

    The limits lie with the cluster, the partition, the QOS and each account above the user, and
    count the jobs that are queued already. So this asks, by bisection.
    """
    fits, too_many, size = 0, wanted + 1, wanted
    while fits + 1 < too_many:
        try:
            check_script(script_of(size), cluster)
            fits = size
        except SlurmError as error:
            if size == 1 or not _TOO_MANY.search(str(error)):
                raise
            too_many = size
        size = (fits + too_many) // 2
    return fits


def warn_of_idle_gpus() -> None:
    if not metadata.entry_points(group="jax_plugins"):
        print(
            "Warning: JAX has no GPU plugin here, so the GPU will stay idle. `make gpu` in a "
            "clone adds it, and so does installing tapm[gpu].",
            file=sys.stderr,
        )
