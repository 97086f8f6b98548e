"""Checkpoints: plain arrays, written atomically, of which the newest two are kept.

Checkpoints share segments, so that a large state is not written twice. A part of the learner that
keeps many rows, which never change, saves them in groups under `segment_name`. Each group goes into
a file of its own, which is named by a digest of its content. The checkpoint holds only that name.
"""

import hashlib
import math
import re
import shlex
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ..envs import Task, UsageError
from ..envs.simulators.experience import FeatureTask
from .arrays import Arrays, nest, numbered, unnest
from .files import read_arrays, write_arrays
from .migrations.checkpoints import current_checkpoint, current_steps
from .rundir import RunDir

KEPT = 2

_SEGMENT = re.compile(r"(?:.*/)?segment-(\d+)-(\d+)(?=/|$)")


class Checkpoint(NamedTuple):
    """A run's state after some steps.

    One that was just read from disk holds only the names of its segments' files. `with_segments`
    reads those.
    """

    env_steps: int
    arrays: Arrays

    def with_segments(self, run: RunDir, newest_rows: float = math.inf) -> Arrays:
        """The arrays with their segments read in: all, or those that cover the `newest_rows`."""
        return read_segments(run.segments, self.arrays, newest_rows)

    def to_resume(self, run: RunDir, task: Task | FeatureTask) -> "Checkpoint":
        """The checkpoint with all its segments, and migrated to today's format."""
        return self._replace(arrays=current_checkpoint(self.with_segments(run), task))

    def unevaluated(self) -> list[Arrays]:
        """The snapshots that may not have reached the evaluator's log."""
        return numbered("snapshot-", self.arrays)

    def unevaluated_steps(self) -> set[int]:
        return {int(snapshot["env_steps"]) for snapshot in self.unevaluated()}


class Checkpointer:
    """Saves what `state()` gives as a checkpoint, on demand or every so many `seconds`."""

    def __init__(self, run: RunDir, seconds: float, state: Callable[[], Checkpoint]) -> None:
        self._run, self._seconds, self._state = run, seconds, state
        self._last = time.monotonic()
        self._segments = SegmentWriter(run.segments)
        remove_unused(run.segments, _newest_first(run))

    def save(self) -> None:
        """Writes a checkpoint, and removes the old ones.

        Segments are written first and removed last, so a kill leaves each checkpoint whole.
        """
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
    """The newest whole checkpoint. Newer ones that are damaged are set aside, with a warning."""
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


def segment_name(rows: range) -> str:
    """The prefix for the arrays of these rows. Within a process, a row's number is never reused."""
    return f"segment-{rows.start}-{rows.stop}"


def rows_in(name: str) -> range | None:
    """The rows that `name` stands for, if it ends in a `segment_name`."""
    match = _SEGMENT.fullmatch(name)
    return range(int(match[1]), int(match[2])) if match else None


class SegmentWriter:
    """Writes the segments of each checkpoint into a folder, but for those already there."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._files: dict[str, str] = {}  # by segment, of the last checkpoint

    def write(self, arrays: Arrays) -> Arrays:
        """Writes the segments, and returns `arrays` with their files' names in their place."""
        rest, segments = {}, dict[str, Arrays]()
        for name, array in arrays.items():
            if match := _SEGMENT.match(name):
                segments.setdefault(match[0], {})[name[match.end() + 1 :]] = array
            else:
                rest[name] = array
        self._files = {
            name: self._files.get(name) or self._write_one(columns)
            for name, columns in segments.items()
        }
        return rest | {name: np.array(file) for name, file in self._files.items()}

    def _write_one(self, columns: Arrays) -> str:
        digest = hashlib.sha256()
        for name, column in columns.items():
            digest.update(repr((name, column.dtype.str, column.shape)).encode())
            digest.update(np.ascontiguousarray(column).data)
        path = self._folder / f"{digest.hexdigest()[:32]}.npz"
        if not path.exists():
            self._folder.mkdir(exist_ok=True)
            write_arrays(path, columns, durable=True)
        return path.name


def read_segments(folder: Path, stored: Arrays, newest_rows: float = math.inf) -> Arrays:
    """The inverse of `SegmentWriter.write`, for as many segments as cover the `newest_rows`.

    A damaged segment is left out with a warning. It costs its own rows, and not the checkpoint.
    """
    segments = {name: rows for name in stored if (rows := rows_in(name))}
    arrays = {name: array for name, array in stored.items() if name not in segments}
    end = max((rows.stop for rows in segments.values()), default=0)
    for name, rows in segments.items():
        if end - rows.stop >= newest_rows:
            continue
        try:
            arrays |= nest(name, read_arrays(folder / Path(str(stored[name])).name))
        except UsageError as error:
            print(f"Warning: {error}. Going on without its {len(rows):,} steps.", file=sys.stderr)
    return arrays


def remove_unused(folder: Path, checkpoints: list[Path]) -> None:
    """Removes the files that none of the checkpoints names, such as those that a kill has left."""
    if not folder.is_dir():
        return
    used = set()
    for path in checkpoints:
        try:
            used.update(map(str, read_arrays(path, only=rows_in).values()))
        except UsageError:  # a damaged checkpoint has no use for segments
            continue
    for path in folder.iterdir():
        if path.name not in used:
            path.unlink()
