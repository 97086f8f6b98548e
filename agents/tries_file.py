"""Writing each try that the learner gets into the run's directory, as a log for `log:FILE`."""

import os
from pathlib import Path

import numpy as np

from ..envs import Simulator
from ..envs.logs.writing import header, sheet_rows
from ..envs.simulators.experience import Experience
from ..models.objects.lifting import Calls
from ..store.arrays import Arrays, Stateful


class TriesFile(Stateful):
    """A checkpoint holds the file's length, and the next write drops all that came after that. So
    the file has just the tries that the run has learned from, however often it was resumed."""

    STATE = ("_length", "_episodes")

    def __init__(self, path: Path, simulator: Simulator) -> None:
        self._path, self._simulator, self._length, self._episodes = path, simulator, 0, 0

    def add(self, block: Experience | Calls) -> None:
        """A try that the time limit cut short says nothing of its option, and is left out."""
        with self._path.open("ab") as file:
            file.truncate(length := min(self._length, file.tell()))  # shorter if it was taken away
            if isinstance(block, Calls):
                pairs = zip(block.described(), block.tries.cut, strict=True)
                text = "".join(x.line for x, is_cut in pairs if not is_cut)
            else:
                text = header(self._simulator) * (not length) + self._rows(block)
            self._length = length + file.write(text.encode())

    def save(self) -> Arrays:
        if self._path.exists():
            with self._path.open("ab") as file:
                os.fsync(file.fileno())
        return super().save()

    def _rows(self, block: Experience) -> str:
        ends = block.terminal | block.truncated
        episode = self._episodes + np.cumsum(ends) - ends
        self._episodes += int(ends.sum())
        return sheet_rows(self._simulator, block.rows(~block.cut), episode[~block.cut])
