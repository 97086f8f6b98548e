"""Checkpoints: plain arrays, written atomically, the newest two kept."""

import math
import shlex
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ..envs import Task, UsageError
from ..envs.simulators.experience import FeatureTask
from .arrays import Arrays, numbered, unnest
from .files import read_arrays, write_arrays
from .migrations.checkpoints import current_checkpoint, current_steps
from .migrations.models import Fresh
from .rundir import RunDir
from .segments import SegmentWriter, read_segments, remove_unused

KEPT = 2


class Checkpoint(NamedTuple):
    """One that has been read holds only the names of its segments' files."""

    env_steps: int
    arrays: Arrays

    def with_segments(self, run: RunDir, newest_rows: float = math.inf) -> Arrays:
        """The arrays as they were saved, or with only the segments that cover the `newest_rows`."""
        return read_segments(run.segments, self.arrays, newest_rows)

    def to_resume(self, run: RunDir, task: Task | FeatureTask, fresh: Fresh) -> "Checkpoint":
        """With its segments, and in today's format."""
        return self._replace(arrays=current_checkpoint(self.with_segments(run), task, fresh))

    def unevaluated(self) -> list[Arrays]:
        """The snapshots that may not have reached the evaluator's log."""
        return numbered("snapshot-", self.arrays)

    def unevaluated_steps(self) -> set[int]:
        return {int(snapshot["env_steps"]) for snapshot in self.unevaluated()}


class Checkpointer:
    def __init__(self, run: RunDir, seconds: float, state: Callable[[], Checkpoint]) -> None:
        self._run, self._seconds, self._state = run, seconds, state
        self._last = time.monotonic()
        self._segments = SegmentWriter(run.segments)
        remove_unused(run.segments, _newest_first(run))

    def save(self) -> None:
        """Segments are written first and removed last, so a kill leaves each checkpoint whole."""
        env_steps, arrays = self._state()
        arrays = self._segments.write(arrays) | {"env_steps": np.array(env_steps)}
        write_arrays(self._run.checkpoints / f"{env_steps:015d}.npz", arrays, durable=True)
        self._run.checkpoint_mark.touch()
        for old in _newest_first(self._run)[KEPT:]:
            old.unlink()
        remove_unused(self._run.segments, _newest_first(self._run))
        self._last = time.monotonic()

    def save_if_due(self) -> None:
        if time.monotonic() - self._last >= self._seconds:
            self.save()


def latest(run: RunDir) -> Checkpoint | None:
    """The newest whole checkpoint. Damaged ones before it are set aside, with a warning."""
    checkpoint, damaged = find(run)
    for bad in damaged:
        print(f"Warning: checkpoint {bad.name} is damaged; using an older one.", file=sys.stderr)
        bad.replace(bad.with_suffix(".damaged"))
    return checkpoint


def learned_by(run: RunDir, newest_rows: int = 0) -> Arrays:
    """The learner's part of the newest whole checkpoint. Changes nothing.

    Of the single steps that it keeps, at least the `newest_rows` are read.
    """
    checkpoint, _ = find(run)
    if checkpoint is None:
        raise UsageError(f"{run.path} has no checkpoint, and so no model. `tapm stop` makes one.")
    return unnest("learner", checkpoint.with_segments(run, newest_rows))


def find(run: RunDir) -> tuple[Checkpoint | None, list[Path]]:
    """The newest whole checkpoint, and the newer ones that are damaged."""
    damaged = []
    for path in _newest_first(run):
        try:
            arrays = current_steps(read_arrays(path))
            return Checkpoint(int(arrays["env_steps"]), arrays), damaged
        except (UsageError, KeyError):
            damaged.append(path)
    if damaged:
        raise UsageError(
            f"Every checkpoint in {run.checkpoints} is damaged. Restore one from a backup, or "
            f"start a new run: tapm run --config {shlex.quote(str(run.settings_file))}"
        )
    return None, []


def _newest_first(run: RunDir) -> list[Path]:
    return sorted(run.checkpoints.glob("[0-9]*.npz"), reverse=True)
