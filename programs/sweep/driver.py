"""Carrying out a grid in a directory, here or as a Slurm job array, and showing how it goes."""

import shlex
import sys
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from signal import SIGINT
from typing import IO, NamedTuple

from ...analysis.wording import amount, clock, on_held_out, percent
from ...envs.inputs import UsageError
from ...store.files import explain, is_disk_full
from ...store.logs import last_row
from ...store.rundir import RunDir
from ...store.summary import state_of
from ...store.sweeps import record_runs
from ..progress import Bar
from ..runtimes.slurm import submission as slurm
from ..session import inheritance
from ..settings.ignored import warn_of_slow_planning
from ..settings.parts import Cluster
from ..settings.resolved import part_of
from ..stopping import StopRequests
from .plan import Grid, SweepPlan, SweepRun, make_plan
from .workers import DEFAULT_ELEMENTS, allowed_size, array_scripts, cores, run_jobs

MAX_LISTED = 20  # runs that did not complete

SECONDS_BETWEEN_LOOKS = 0.5
SECONDS_BETWEEN_LINES = 30


class SweepOptions(NamedTuple):
    jobs: int | None = None  # runs at a time
    dry_run: bool = False
    detach: bool = False


def sweep(
    grid: Grid, directory: Path, options: SweepOptions, conclude: Callable[[SweepPlan], None]
) -> int:
    """Runs what is left of `grid`, then has `conclude` write the report. Returns an exit status."""
    on_slurm, cluster = grid.launch.runtime == "slurm", part_of(grid.launch, Cluster)
    _check_options(options, on_slurm)
    directory = directory.expanduser().absolute()
    plan = make_plan(grid.points, directory)
    any(warn_of_slow_planning(job.settings) for job in _left(plan))  # once is enough
    size = options.jobs or DEFAULT_ELEMENTS
    for job in plan.jobs:
        if job.settings.learning.start_from and not job.run.exists():
            inheritance(job.settings)  # refuses a misfit now, and not halfway
    if options.dry_run:
        submits = on_slurm and _left(plan)
        texts = (
            array_scripts(_left(plan), directory, cluster, size) if submits else [_preview(plan)]
        )
        print(*texts, sep="\n")
        return 0
    if slurm.queued_arrays(directory):
        raise UsageError(f"Slurm still has {directory}. Wait, or end it with `tapm stop`.")
    if on_slurm and _left(plan):
        size = allowed_size(_left(plan), directory, cluster, size)
    with _lock(directory):
        plan = make_plan(grid.points, directory)  # now that nobody else can change it
        record_runs(directory, [job.run for job in plan.jobs])
        print(_header(plan), flush=True)
        submitted = on_slurm and options.detach and bool(_left(plan))
        signal = _as_array(plan, cluster, size, options) if on_slurm else _here(plan, options)
        if signal:
            _tell("Interrupted. The same command continues the sweep.")
            return 128 + signal
        if submitted:
            print(f"Follow it with: tapm status --follow {shlex.quote(str(directory))}")
            print("When it has ended, the same command writes the report.")
            return 0
        try:
            if any(job.completed for job in plan.jobs):
                conclude(plan)
        finally:
            _tell_ending(plan)
        return 1 if _left(plan) else 0


def _check_options(options: SweepOptions, on_slurm: bool) -> None:
    if options.detach and not on_slurm:
        raise UsageError("--detach is for --runtime slurm. For a local sweep, use nohup or tmux.")
    if options.jobs is not None and options.jobs < 1:
        raise UsageError(f"--jobs must be 1 or more, not {options.jobs}.")


def _lock(directory: Path) -> IO:
    try:
        RunDir(directory).live.make()
    except OSError as error:
        advice = "" if is_disk_full(error) else " Choose another --out."
        raise UsageError(f"Cannot write to {directory}: {explain(error)}{advice}") from error
    if RunDir(directory).is_locked():
        raise UsageError(f"Another sweep is writing {directory}. Wait, or choose another --out.")
    return RunDir(directory).lock()


def _left(plan: SweepPlan) -> list[SweepRun]:
    return [job for job in plan.jobs if not job.completed]


def _here(plan: SweepPlan, options: SweepOptions) -> int | None:
    """Runs the sweep on this machine, and returns the signal that stopped it, if one did."""
    jobs, home = _left(plan), RunDir(plan.directory)
    nodes = max(1 if j.settings.runtime == "inline" else j.settings.actors + 3 for j in plan.jobs)
    threads = nodes * max(job.settings.cluster.cpus for job in plan.jobs)
    home.live.clear()
    with StopRequests(home) as requests, SweepProgress(jobs, len(plan.jobs)) as progress:

        def stopping() -> bool:
            progress.refresh()
            if requests.signal is not None:
                requests.heeded()
            return requests.signal is not None

        run_jobs(jobs, options.jobs or max(cores() // threads, 1), stopping)
    return requests.signal


def _as_array(plan: SweepPlan, cluster: Cluster, size: int, options: SweepOptions) -> int | None:
    """Runs the sweep as Slurm job arrays, and returns the signal that stopped it, if one did."""
    if not (jobs := _left(plan)):
        return None
    for job in jobs:
        job.create()
    print(f"They go in turn through {min(size, len(jobs)):,} array element(s).", flush=True)
    scripts = array_scripts(jobs, plan.directory, cluster, size)
    try:
        with SweepProgress(jobs, len(plan.jobs)) as progress:
            slurm.run_arrays(scripts, plan.directory, progress.refresh, options.detach)
    except KeyboardInterrupt as interrupt:
        return interrupt.args[0] if interrupt.args else SIGINT
    return None


def _preview(plan: SweepPlan) -> str:
    return "\n".join([_header(plan), *(f"  {j.run.path.name}: {_state(j)}" for j in plan.jobs)])


def _state(job: SweepRun) -> str:
    tried = job.run.exists() and (job.run.summary()["launches"] or job.run.summary()["error"])
    return state_of(job.run) if tried else "not begun"


def _header(plan: SweepPlan) -> str:
    total, left = len(plan.jobs), len(_left(plan))
    text = f"{total:,} run{'s' * (total > 1)} in {plan.directory}: "
    text += f"{total - left:,} finished and skipped, {left:,} to do."
    if plan.others:
        text += f"\nRuns of an earlier grid, kept but left out of the report: {plan.others:,}."
    return text


def _tell_ending(plan: SweepPlan) -> None:
    left = _left(plan)
    print(f"Completed {len(plan.jobs) - len(left):,} of {len(plan.jobs):,} runs.", flush=True)
    for job in left[:MAX_LISTED]:
        _tell(f"{job.run.path}: {_state(job)}. {job.run.summary()['error'] or ''}".strip())
    if len(left) > MAX_LISTED:
        _tell(f"`tapm status` lists the other {len(left) - MAX_LISTED:,}.")
    if left:
        _tell("The same command tries these runs again, from their checkpoints.")


def _tell(line: str) -> None:
    with suppress(OSError):  # after a hang-up there is no terminal to tell
        print(line, file=sys.stderr, flush=True)


class SweepProgress(Bar):
    """One display for all runs of a sweep. It reads their files, so it follows Slurm jobs too.

    It prints a line for each run that ends, above a bar or, off a terminal, between plain totals.
    """

    def __init__(self, jobs: Sequence[SweepRun], total: int) -> None:
        self._total, self._ended, self._failed = total, total - len(jobs), 0
        self._budget = sum(job.settings.schedule.steps for job in jobs)
        # A run that failed before keeps its summary until its turn, and that is no news.
        self._open = {job.run: (job, _stamp(job)) for job in jobs}
        self._steps = {job.run: _steps(job) for job in jobs}
        self._first, self._started = sum(self._steps.values()), time.monotonic()
        self._next_look = 0.0
        super().__init__(self._budget, SECONDS_BETWEEN_LINES)

    def __exit__(self, *exception: object) -> None:
        with suppress(OSError):
            self._look()
        super().__exit__(*exception)

    def refresh(self) -> None:
        if (now := time.monotonic()) >= self._next_look:
            with suppress(OSError):  # a closed terminal is no reason to fail the sweep
                self._draw(self._look(), now)
            # On a large grid, looking must not take a core from the runs.
            self._next_look = now + max(SECONDS_BETWEEN_LOOKS, 30 * (time.monotonic() - now))

    def _look(self) -> int:
        """Tells of the runs that have ended, and returns how many are running."""
        running = 0
        for run, (job, stamp) in list(self._open.items()):
            if _stamp(job) == stamp:
                continue
            summary, self._steps[run] = run.summary(), _steps(job)
            if summary["status"] not in ("completed", "failed"):
                running += run.is_locked()
                continue
            del self._open[run]
            self._ended += 1
            self._failed += summary["status"] == "failed"
            self._steps[run] = job.settings.schedule.steps
            result, row = "FAILED", summary["evaluation"]
            if summary["status"] == "completed" and row["mean_return"] is None:  # of a log
                result = on_held_out(row)
            elif summary["status"] == "completed":
                result = f"return {amount(row['mean_return'])}"
                if row["success_rate"] is not None:
                    result = f"success {percent(row['success_rate'], 0)}, {result}"
            self.console.print(f"[{self._ended}/{self._total}] {run.path.name}: {result}")
        return running

    def _draw(self, running: int, now: float) -> None:
        steps = sum(self._steps.values())
        parts = [f"{self._ended}/{self._total} runs", f"{running} running"]
        parts += [f"{self._failed} failed"] * (self._failed > 0)
        if steps > self._first:
            left = (self._budget - steps) * (now - self._started) / (steps - self._first)
            parts.append(f"{clock(left)} left")
        self.show(steps, "  ".join(parts), is_news=running > 0)


def _stamp(job: SweepRun) -> int | None:
    path = job.run.summary_file
    return path.stat().st_mtime_ns if path.exists() else None


def _steps(job: SweepRun) -> int:
    try:
        row = last_row(job.run, "learner")
    except UsageError:  # the run itself will fail with that
        return 0
    return row["env_steps"] if row else 0
