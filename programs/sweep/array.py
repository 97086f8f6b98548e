"""A sweep on Slurm: its runs are dealt to the elements of job arrays, which do them in turn."""

import signal
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from ...store.rundir import RunDir
from ..runtimes.slurm.admission import most_elements, warn_of_idle_gpus
from ..runtimes.slurm.script import TAPM, array_script
from ..settings.ignored import only_counts
from ..settings.parts import Cluster
from ..settings.resolved import stored_settings
from .plan import SweepRun
from .pool import run_jobs

DEFAULT_ELEMENTS = 50


def scripts(jobs: Sequence[SweepRun], directory: Path, cluster: Cluster, size: int) -> list[str]:
    """Arrays of `size` elements in all. Runs that cannot use the GPUs get one without."""
    size = min(size, len(jobs))
    plain = [job for job in jobs if not cluster.gpus or only_counts(job.settings)]
    others = [job for job in jobs if cluster.gpus and not only_counts(job.settings)]
    without = replace(cluster, gpus=0)
    if not (plain and others and size > 1):
        return [_script(jobs, directory, cluster if others else without, size)]
    share = min(max(size * len(others) // len(jobs), 1), size - 1)
    return [
        _script(others, directory, cluster, share),
        _script(plain, directory, without, size - share),
    ]


def allowed_size(jobs: Sequence[SweepRun], directory: Path, cluster: Cluster, size: int) -> int:
    """At most `size`. Raises `UsageError` if Slurm would take no element at all."""
    if all(only_counts(job.settings) for job in jobs):
        cluster = replace(cluster, gpus=0)
    if cluster.gpus:
        warn_of_idle_gpus()
    return most_elements(
        lambda count: _script(jobs[:count], directory, cluster, count),
        cluster,
        min(size, len(jobs)),
    )


def run_in_turn(directories: Sequence[str]) -> int:
    """The work of one element. Returns an exit status."""
    stopped = []
    signal.signal(signal.SIGTERM, lambda *_: stopped.append(True))
    jobs = [SweepRun(run, stored_settings(run)) for run in map(RunDir.open, directories)]
    run_jobs([job for job in jobs if not job.completed], 1, lambda: bool(stopped))
    if stopped:
        return 128 + signal.SIGTERM
    return 0 if all(job.completed for job in jobs) else 1


def _script(jobs: Sequence[SweepRun], directory: Path, cluster: Cluster, size: int) -> str:
    longest_first = sorted(jobs, key=lambda job: -job.settings.schedule.steps)
    paths = [str(job.run.path) for job in longest_first]
    commands = [[*TAPM, "job", "--runs", *paths[n::size]] for n in range(min(size, len(jobs)))]
    return array_script(commands, directory, cluster)
