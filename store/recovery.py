"""Whether a run can go on from what its directory holds, and what it has lost."""

import itertools
import shlex
import shutil
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from ..envs.inputs import UsageError
from . import checkpoints, logs
from .checkpoints import Checkpoint
from .rundir import RunDir

_LOGS = ("learner", "evaluator")  # each has rows for every snapshot


def inspect(run: RunDir) -> list[str]:
    """Checks that a run can go on, and returns warnings of what it has lost.

    It raises `UsageError` if the run cannot go on, and changes nothing.
    """
    checkpoint, _ = checkpoints.find(run)
    steps = {
        name: Counter(row["env_steps"] for row in logs.kept_rows(run, name, checkpoint))
        for name in logs.REQUIRED
    }
    if checkpoint:
        return _gaps(run, checkpoint, steps) + policy_warnings(run)
    if not _has_results(run):
        return []
    gone = not run.checkpoints.is_dir() or run.summary()["status"] == "completed"
    if gone or run.checkpoint_mark.exists():
        config = shlex.quote(str(run.settings_file))
        raise UsageError(
            f"The checkpoints of {run.path} are gone, and to start again would erase its results. "
            f"Restore {run.checkpoints}, or start a new run: tapm run --config {config}"
        )
    return [
        "the run ended before its first checkpoint, so it starts again from step 0. Its results "
        f"so far are kept in {run.abandoned}."
    ]


def return_to_checkpoint(run: RunDir) -> Checkpoint | None:
    """Makes the logs agree with the newest whole checkpoint, and sets damaged policies aside."""
    for path in _damaged_policies(run):
        path.replace(path.with_suffix(".damaged"))
    checkpoint = checkpoints.latest(run)
    if checkpoint is None and _has_results(run):
        run.abandoned.mkdir(exist_ok=True)
        for path in (run.policy_file, run.path / "best.npz", *map(run.log_file, logs.REQUIRED)):
            if path.exists():
                shutil.copyfile(path, run.abandoned / path.name)
    logs.rewind(run, checkpoint)
    return checkpoint


def policy_warnings(run: RunDir) -> list[str]:
    """A warning for each damaged policy file, which says what becomes of it."""
    remedies = {
        run.policy_path(best=False): "The next evaluation writes a new one.",
        run.policy_path(best=True): "There is no best policy until an evaluation is as good again.",
    }
    return [f"{path.name} is damaged. {remedies[path]}" for path in _damaged_policies(run)]


def _damaged_policies(run: RunDir) -> Iterator[Path]:
    for best in filter(run.has_policy, (False, True)):
        try:
            run.policy(best)
        except UsageError:
            yield run.policy_path(best)


def _has_results(run: RunDir) -> bool:
    rows = (logs.last_row(run, name) for name in _LOGS)
    return any(row and row["env_steps"] for row in rows) or run.summary()["status"] == "completed"


def _gaps(run: RunDir, checkpoint: Checkpoint, steps: dict[str, Counter[int]]) -> list[str]:
    """A warning for each log that has lost rows.

    The snapshots that a log should have are known from the other log, and from `eval_every`.
    """
    if not checkpoint.env_steps:
        return []
    known, every = {0, *steps["learner"], *steps["evaluator"]}, run.settings().get("eval_every")
    reached = min(run.summary()["env_steps"], checkpoint.env_steps)
    if isinstance(every, int) and every > 0:
        known |= set(range((max(known) // every + 1) * every, reached + 1, every))
    warnings = []
    for name in _LOGS:
        coming = checkpoint.unevaluated_steps() if name == "evaluator" else set()
        whole = max(steps[name].values(), default=1)
        runs = itertools.groupby(sorted(known - coming), lambda x, n=name, w=whole: steps[n][x] < w)
        if spans := [_span(list(lost)) for is_lost, lost in runs if is_lost]:
            warnings.append(
                f"{run.log_file(name).name} has lost its rows for {', '.join(spans[:10])}"
                f"{' and more' * (len(spans) > 10)}. They cannot be made again."
            )
    return warnings


def _span(steps: list[int]) -> str:
    if len(steps) == 1:
        return f"step {steps[0]:,}"
    return f"steps {steps[0]:,} to {steps[-1]:,} ({len(steps):,} snapshots)"
