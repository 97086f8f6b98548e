"""One display for all runs of a sweep. It reads their files, so it follows Slurm jobs too."""

import time
from collections.abc import Sequence
from contextlib import suppress

from ...analysis.screens.bar import Bar
from ...analysis.wording import amount, clock, percent
from ...envs.inputs import UsageError
from ...store.logs import last_row
from .plan import SweepRun

SECONDS_BETWEEN_LOOKS = 0.5
SECONDS_BETWEEN_LINES = 30


class SweepProgress(Bar):
    """A line for each run that ends, above a bar or, off a terminal, between plain totals."""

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
            if summary["status"] == "completed":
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
