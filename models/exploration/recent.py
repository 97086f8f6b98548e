"""An actor's memory of what it has just explored."""

from collections import Counter, defaultdict

import numpy as np

from ...envs.simulators.experience import Features
from ...store.arrays import Stateful


class RecentTries(Stateful):
    """An actor's own tries under this plan and the one before, which its plan may not count yet.

    Blocks take a while to reach the learner. Without this memory, an actor would go on repeating
    what its plan still takes to be untried.
    """

    STATE = ("_rows", "_version")

    def __init__(self) -> None:
        self._rows: list[list[int]] = []  # the plan's version, the option, `is_test`, and the state
        self._version, self._counts = -1, defaultdict[Features, Counter[int]](Counter)

    def under(self, version: int) -> None:
        """Takes note of the plan in use, and forgets the tries that are two plans old."""
        if version != self._version:
            self._rows = [row for row in self._rows if row[0] == self._version]
            self._version = version
            self.restored()

    def add(self, state: Features, option: int, is_test: bool) -> None:
        """A try `is_test` if it was made for its own sake, and not on the way to another."""
        if self._rows and len(self._rows[0]) != 3 + len(state):  # the state has got a further term
            self._rows = []
        self._rows.append([self._version, option, is_test, *state])
        self._counts[state][option] += 1

    def at(self, state: Features) -> Counter[int]:
        """How often each option was taken in this very state."""
        return self._counts[state]

    def tests(self, terms: int) -> tuple[np.ndarray, np.ndarray]:
        """The options [N] and the states [N, terms] of the tests."""
        rows = [row for row in self._rows if row[2] and len(row) == 3 + terms]
        table = np.array(rows, np.int64).reshape(-1, 3 + terms)
        return table[:, 1], table[:, 3:]

    def restored(self) -> None:
        self._counts.clear()
        for _, option, _, *state in self._rows:
            self._counts[tuple(state)][option] += 1
