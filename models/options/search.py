"""Looking for what is new, where rewards are still too rare to steer by."""

from collections import defaultdict
from collections.abc import Hashable

import numpy as np

from ...envs.simulators.experience import Features

IDLE_PENALTY = 4.0  # in tries: for an action that has left the same view as it was
UNDOING_PENALTY = 8.0  # in tries: for one that has always changed the features


class Search:
    """Takes the action that it has tried least, in this episode, on seeing the same thing.

    Random actions soon undo what options have achieved: they drop the key. So it puts off the
    actions that have changed the features before.
    """

    def __init__(self, actions: int) -> None:
        self._tries: dict[Hashable, np.ndarray] = defaultdict(lambda: np.zeros(actions))
        self._changes: dict[Features, np.ndarray] = defaultdict(lambda: np.zeros((2, actions)))
        self._now: tuple[int, Features] = 0, ()

    def see(self, view: int, features: Features, action: int | None) -> None:
        """`view` stands for the observation, and `action` is the index that led to it, if any."""
        if action is None:
            self._tries.clear()
            self._changes.clear()
        else:
            self._tries[self._now][action] += IDLE_PENALTY if view == self._now[0] else 1
            self._changes[self._now[1]][:, action] += features != self._now[1], 1
        self._now = view, features

    def choose(self, allowed: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """[1], among the `allowed` [1, A]."""
        changes, tries = self._changes[self._now[1]]
        cost = self._tries[self._now] + UNDOING_PENALTY * changes / np.maximum(tries, 1)
        return np.where(allowed, cost + rng.random(len(cost)), np.inf).argmin(axis=-1)
