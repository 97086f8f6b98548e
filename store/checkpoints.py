"""Checkpoints: plain arrays, written atomically, the newest two kept."""

import shlex
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ..envs import UsageError
from .arrays import Arrays, numbered, unnest
from .files import read_arrays, write_arrays
from .rundir import RunDir

KEPT = 2


class Checkpoint(NamedTuple):
    env_steps: int
    arrays: Arrays

    def unevaluated(self) -> list[Arrays]:
        """The snapshots that may not have reached the evaluator's log."""
        return numbered("snapshot-", self.arrays)

    def unevaluated_steps(self) -> set[int]:
        return {int(snapshot["env_steps"]) for snapshot in self.unevaluated()}


class Checkpointer:
    def __init__(self, run: RunDir, seconds: float, state: Callable[[], Checkpoint]) -> None:
        self._run, self._seconds, self._state = run, seconds, state
        self._last = time.monotonic()

    def save(self) -> None:
        env_steps, arrays = self._state()
        path = self._run.checkpoints / f"{env_steps:015d}.npz"
        write_arrays(path, {**arrays, "env_steps": np.array(env_steps)}, durable=True)
        self._run.checkpoint_mark.touch()
        for old in _newest_first(self._run)[KEPT:]:
            old.unlink()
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


def learned_by(run: RunDir) -> Arrays:
    """The learner's part of the newest whole checkpoint. Changes nothing."""
    checkpoint, _ = find(run)
    if checkpoint is None:
        raise UsageError(f"{run.path} has no checkpoint, and so no model. `tapm stop` makes one.")
    return unnest("learner", checkpoint.arrays)


def find(run: RunDir) -> tuple[Checkpoint | None, list[Path]]:
    """The newest whole checkpoint, and the newer ones that are damaged."""
    damaged = []
    for path in _newest_first(run):
        try:
            arrays = read_arrays(path)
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
