"""Runs on Slurm, seen from the login host: checking, submitting, following and cancelling them."""

import math
import os
import re
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib import metadata
from pathlib import Path
from typing import Any

from ....envs.inputs import UsageError
from ....store.files import write_atomically
from ....store.rundir import RunDir
from ....store.slurm_queue import (
    Host,
    QueuedJob,
    SlurmError,
    call,
    hosts_of,
    locate,
    megabytes,
    queued,
    seconds,
    time_limit,
)
from ....store.sweeps import record_arrays, slurm_folder, submitted_arrays
from ...settings.parts import Cluster
from ...settings.resolved import Settings
from .script import job_script, overriding_variables, request_of, task_count

Draw = Callable[[], None] | None

_POLL_SECONDS = 2.0  # between questions to the controller, which all of a cluster's users share
_DRAW_SECONDS = 0.25
_LEAVING_SECONDS = 20.0  # for an ended job to leave the queue; a lost host keeps it there longer
_CANCEL_SECONDS = 120.0

# `--test-only` says these both of a job that can never run and of one whose hosts are down.
_NOT_NOW = re.compile(r"configuration (is )?not available|node not available|nodes are busy", re.I)
_TOO_MANY = re.compile(r"SubmitJob|job array specification", re.I)


def check(run: RunDir, settings: Settings) -> None:
    """Raises `UsageError` if Slurm would not run this job."""
    cluster = request_of(settings)
    check_script(job_script(run, cluster, settings.actors), cluster, task_count(settings.actors))
    if cluster.gpus:
        warn_of_idle_gpus()


def submit(run: RunDir, settings: Settings, report: bool = True) -> str:
    """Queues the job that runs or continues `run`, and returns its id."""
    script, file = job_script(run, request_of(settings), settings.actors, report), run.batch_script
    earlier = run.summary()["job_id"]
    with run.lock():  # of two racing submitters, one finds the other's job
        if run.summary()["job_id"] != earlier:
            raise UsageError(f"{run.path} is already queued. `tapm stop` ends it.")
        file.parent.mkdir(exist_ok=True)
        write_atomically(file, os.fsencode(script))
        try:
            job_id = sbatch(script, str(file))
        except SlurmError as error:
            if run.summary()["status"] == "running":
                run.update_summary(status="failed", error=str(error))
            raise
        run.update_summary(job_id=job_id, status="running", error=None, signal=None, finished=None)
    return job_id


def follow(run: RunDir, draw: Draw = None) -> dict[str, Any]:
    """Waits, through requeues too, for the job's end, and returns the summary.

    Ctrl-C and SIGTERM stop the job. A hang-up does not: it is meant to outlive a login.
    """
    job_id = run.summary()["job_id"]
    try:
        with _sigterm_interrupts():
            _watch(run, job_id, draw)
    except KeyboardInterrupt as interrupt:
        _say(f"Stopping Slurm job {job_id} ...")
        cancel(run)
        if run.summary()["status"] == "interrupted":
            run.update_summary(signal=interrupt.args[0] if interrupt.args else signal.SIGINT)
    if run.summary()["status"] == "running" and run.summary()["job_id"] == job_id:
        _explain_end(run, job_id)
    return run.summary()


def cancel(run: RunDir) -> None:
    """Ends the job for good, and waits for that. If it is running, it checkpoints first."""
    if run.is_locked():
        run.live.request_stop()  # this arrives even if the controller cannot reach the hosts
    _cancel([run.summary()["job_id"]])
    if run.summary()["status"] == "running" and not run.is_locked():
        run.update_summary(status="interrupted", signal=signal.SIGTERM)


def queued_arrays(directory: Path) -> list[str]:
    """The job arrays of a sweep that Slurm still has."""
    return [job for job in submitted_arrays(directory) if queued(job)]


def cancel_arrays(directory: Path) -> None:
    _cancel(queued_arrays(directory))


def run_arrays(scripts: list[str], directory: Path, on_poll: Draw, detach: bool) -> None:
    """Submits job arrays and, unless `detach`, waits for them. Ctrl-C cancels them."""
    slurm_folder(directory).mkdir(parents=True, exist_ok=True)
    job_ids: list[str] = []
    try:
        with _sigterm_interrupts():
            for script in scripts:
                job_ids.append(sbatch(script))
                record_arrays(directory, job_ids)
            _say(f"Submitted Slurm job {' and '.join(job_ids)}. `tapm stop` ends the sweep.")
            for job_id in [] if detach else job_ids:
                while _poll(job_id) != []:
                    _pause(on_poll)
    except (KeyboardInterrupt, SlurmError):
        _cancel(job_ids)
        raise


def _watch(run: RunDir, job_id: str, draw: Draw) -> None:
    told, deadline = "None", math.inf  # Slurm's word for no reason
    while time.monotonic() < deadline:
        if not run.is_locked():  # the lock is proof enough that the job runs
            jobs = _poll(job_id)
            if jobs == []:
                break
            if jobs and jobs[0].state == "PENDING" and jobs[0].reason != told:
                told = jobs[0].reason
                again = " again" if jobs[0].restarts else ""
                _say(f"Slurm job {job_id} is waiting{again} in the queue (reason: {told}).")
            if run.summary()["status"] in ("completed", "failed"):
                deadline = min(deadline, time.monotonic() + _LEAVING_SECONDS)
        _pause(draw)


def _explain_end(run: RunDir, job_id: str) -> None:
    """Concludes a run whose job had no chance to."""
    state = next((job.state for job in queued(job_id, ended=True)), "unknown")
    if state == "CANCELLED":
        run.update_summary(status="interrupted", signal=signal.SIGTERM)
        return
    log = run.output("slurm")
    hint = f"See {log}." if log.exists() else f"It wrote no log: can all hosts write to {run.path}?"
    error = f"Slurm job {job_id} ended before the run did, in the state {state}. {hint}"
    run.update_summary(status="failed", error=error)


def _poll(job_id: str) -> list[QueuedJob] | None:
    """The job's parts in the queue, or None while the controller does not answer."""
    try:
        return queued(job_id)
    except SlurmError as error:
        _say(f"Cannot see job {job_id}; still trying. {error}")
        return None


def _cancel(job_ids: list[str]) -> None:
    deadline = time.monotonic() + _CANCEL_SECONDS
    while left := [job_id for job_id in job_ids if queued(job_id)]:
        if time.monotonic() > deadline:
            raise SlurmError(f"Job {left[0]} is cancelled, but Slurm has not ended it yet.")
        for job_id in left:  # each time, in case one was just being requeued
            call("scancel", "--quiet", *locate(job_id))
        time.sleep(_POLL_SECONDS / 2)


@contextmanager
def _sigterm_interrupts() -> Iterator[None]:
    """Turns SIGTERM into a `KeyboardInterrupt` that holds the signal's number."""

    def interrupt(number: int, frame: object) -> None:
        raise KeyboardInterrupt(number)

    if threading.current_thread() is not threading.main_thread():
        yield
        return
    previous = signal.signal(signal.SIGTERM, interrupt)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, previous)


def _pause(draw: Draw) -> None:
    for _ in range(round(_POLL_SECONDS / _DRAW_SECONDS)):
        time.sleep(_DRAW_SECONDS)
        if draw:
            draw()


def _say(line: str) -> None:
    print(line, file=sys.stderr, flush=True)


def sbatch(script: str, *arguments: str) -> str:
    """Submits a script, and returns the job's id, or ID;CLUSTER.

    Only the last line of the answer counts, as a site's filters may print others before it.
    """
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
