"""What a user sees of a run: a header, a progress bar or plain lines, and a closing summary."""

import shlex
import shutil
import sys
import textwrap
import time
from contextlib import suppress
from typing import Any

from rich import progress as rich_progress
from rich.console import Console

from ..analysis.wording import NO_FINDING, amount, clock, on_held_out, percent, printable, short
from ..envs.inputs import UsageError
from ..store.logs import Row, last_row
from ..store.rundir import RunDir
from ..store.summary import FinalPolicy
from .machine import launchpad_obstacle
from .settings.resolved import Settings

SECONDS_BETWEEN_LINES = 5


class Bar:
    """A progress bar that gives way to plain lines when the output is no terminal."""

    def __init__(self, total: int, seconds_between_lines: float) -> None:
        self.console = Console(markup=False, highlight=False, emoji=False)
        self.console.soft_wrap = not self.console.is_terminal
        self._bar = rich_progress.Progress(
            rich_progress.SpinnerColumn(),
            rich_progress.BarColumn(bar_width=None),
            rich_progress.TextColumn("{task.description}", markup=False),
            console=self.console,
            disable=not self.console.is_terminal,
            transient=True,
            refresh_per_second=5,
        )
        self._task = self._bar.add_task("starting", total=total)
        self._pause, self._due = seconds_between_lines, 0.0

    def __enter__(self) -> Any:
        self._bar.start()
        return self

    def __exit__(self, *exception: object) -> None:
        if not self._bar.disable:
            with suppress(OSError):  # a closed terminal is no reason to fail
                self._bar.stop()

    def show(self, done: int, line: str, is_news: bool = True) -> None:
        self._bar.update(self._task, completed=done, description=line)
        if self._bar.disable and is_news and time.monotonic() >= self._due:
            self._due = time.monotonic() + self._pause
            print(line, flush=True)


def header(run: RunDir, settings: Settings) -> str:
    learning = settings.learning
    runtime = f"{settings.runtime} runtime, {settings.actors} actor{'s' * (settings.actors > 1)}"
    if settings.runtime == "inline" and (obstacle := launchpad_obstacle()):
        runtime += f" ({obstacle})"
    return (
        f"{settings.source.env}: {learning.model} model, {learning.affordances} affordances, "
        f"{settings.schedule.steps:,} steps, seed {settings.seed}\n{runtime}\nWriting to {run.path}"
    )


class Progress(Bar):
    """The progress bar of a run. It reads the run's files, so it can follow one on any host."""

    def __init__(self, run: RunDir) -> None:
        self._run, self._budget = run, run.settings()["steps"]
        self._restarts = len(run.summary()["restarts"])
        self._refreshed = -float("inf")
        self._first: tuple[tuple[int, int], float] | None = None  # the first steps seen, and when
        self._shown = 0, 0
        super().__init__(self._budget, SECONDS_BETWEEN_LINES)

    def refresh(self) -> None:
        now = time.monotonic()
        if now - self._refreshed >= 0.25:
            self._refreshed = now
            with suppress(OSError, UsageError):  # a closed terminal is no reason to fail the run
                self._draw(now)

    def _draw(self, now: float) -> None:
        for restart in self._run.summary()["restarts"][self._restarts :]:
            self._restarts += 1
            print(f"{restart['node']} {restart['reason']}; restarting it.", flush=True)
        learned, evaluated = (last_row(self._run, name) for name in ("learner", "evaluator"))
        if not learned:
            return
        steps = max(learned["env_steps"], self._run.live.steps().read() or 0)
        both = steps, evaluated["env_steps"] if evaluated else -1
        parts = [f"{short(steps)}/{short(self._budget)} steps"]
        parts += [_evaluation(evaluated, steps)] if evaluated else []
        parts.append(self._time_left(both, now))
        self.show(steps, "  ".join(filter(None, parts)), is_news=both != self._shown)
        self._shown = both

    def _time_left(self, steps: tuple[int, int], now: float) -> str:
        """Estimates the time left by the learner's pace and, once that is done, the evaluator's."""
        first, since = self._first = self._first or (steps, now)
        done, start = (x[steps[0] == self._budget] for x in (steps, first))
        if not start < done < self._budget:
            return "evaluating" * (steps[0] == self._budget > done)
        return f"{clock((self._budget - done) / (done - start) * (now - since))} left"


def _evaluation(row: Row, steps: int) -> str:
    """An evaluation in a few words, with its step if the learner is already further."""
    if row["mean_return"] is None:  # of a log
        score = f"predicted {percent(row.get('held_out_predicted') or 0, 0)}"
    elif row["success_rate"] is None:
        score = f"return {amount(row['mean_return'])}"
    else:
        score = f"success {percent(row['success_rate'], 0)}"
    when = f"at {short(row['env_steps'])}: " * (row["env_steps"] != steps)
    size = row["affordance_set_size"]  # a world of objects has no set of pairs
    return f"{when}{score}" + f"  {size:,} pairs" * (size > 1)


def closing_summary(run: RunDir) -> str:
    """What is printed when a run has ended: its result, its findings, and what to do next."""
    summary = run.summary()
    lines = [
        f"{summary['status'].capitalize()}: {summary['env_steps']:,} of {summary['steps']:,} steps "
        f"in {summary['seconds']:.1f} s"
    ]
    if (row := summary["evaluation"]) and row["mean_return"] is None:
        lines.append(f"  {on_held_out(row)}")
    elif row:
        success = "" if row["success_rate"] is None else f"success {percent(row['success_rate'])}, "
        lines.append(f"  {success}mean return {amount(row['mean_return'])}")
        if (pairs := row["affordance_set_size"]) > 1:  # or there was nothing to choose
            lines[-1] += f", planning over {pairs:,} pairs in {row['planning_iterations']:,} sweeps"
    if found := summary.get("discovered"):
        lines.append(f"  {_discovered(**found)}")
    final = summary.get("final_policy")
    if final and (sentence := FinalPolicy(**final).sentence()) not in summary.get("notes", ()):
        lines.append(f"  {sentence}")
    lines += [_bullet(note) for note in summary.get("notes", ())]
    if summary["status"] == "completed" and summary.get("notes") == []:
        lines.append(f"  {NO_FINDING}")
    if run.report.exists():
        lines.append(f"  report: {run.report}")
    if summary["status"] != "completed":
        lines.append(f"  continue with: tapm resume {shlex.quote(str(run.path))}")
    return "\n".join(lines)


def _discovered(features: int, intents: int) -> str:
    if not (features or intents):
        return "discovery found no features and no intents"
    counts = {"feature": features, "intent": intents}
    return "discovered " + " and ".join(f"{n} {name}{'s' * (n != 1)}" for name, n in counts.items())


def _bullet(note: str) -> str:
    """A note as an item of a list, folded for a terminal and on one line in a pipe."""
    width = shutil.get_terminal_size().columns if sys.stdout.isatty() else sys.maxsize
    folding = {"break_long_words": False, "break_on_hyphens": False, "subsequent_indent": "    "}
    return textwrap.fill(f"  - {printable(note)}", width, **folding)
