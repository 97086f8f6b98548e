"""Segments: the files that checkpoints share, so that a large state is not written twice.

A part of the learner that keeps many rows, which never change, saves them in groups under
`segment_name`. Each group goes into a file of its own, which is named by a digest of its content.
The checkpoint holds only that file's name.
"""

import hashlib
import math
import re
import sys
from pathlib import Path

import numpy as np

from ..envs.inputs import UsageError
from .arrays import Arrays, nest
from .files import read_arrays, write_arrays

_SEGMENT = re.compile(r"(?:.*/)?segment-(\d+)-(\d+)(?=/|$)")


def segment_name(rows: range) -> str:
    """The prefix for the arrays of these rows. Within a process, a row's number is never reused."""
    return f"segment-{rows.start}-{rows.stop}"


def rows_in(name: str) -> range | None:
    """The rows that `name` stands for, if it ends in a `segment_name`."""
    match = _SEGMENT.fullmatch(name)
    return range(int(match[1]), int(match[2])) if match else None


class SegmentWriter:
    """Moves the segments of one checkpoint after another into a folder."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._files: dict[str, str] = {}  # by segment, of the last checkpoint

    def write(self, arrays: Arrays) -> Arrays:
        """Returns `arrays` with the name of its file in each segment's place."""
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
