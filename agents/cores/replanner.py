"""Keeping the plan that actors go by fresh enough, and no fresher."""

from collections.abc import Callable

import numpy as np

from ...store.arrays import Arrays, Stateful


class Replanner(Stateful):
    """Counts steps, not seconds, so that a seed fixes when `plan` is called."""

    STATE = ("_steps", "_planned_at", "_guidance")

    def __init__(self, plan: Callable[[], Arrays], growth: float) -> None:
        """It plans again once the experience has grown by the share `growth`."""
        self._plan, self._growth, self._steps, self._planned_at = plan, growth, 0, 0
        self._guidance: Arrays = {}

    def count(self, steps: np.ndarray) -> None:
        self._steps += int(steps.sum())

    def current(self) -> Arrays:
        if not self._guidance or self._steps > (1 + self._growth) * self._planned_at:
            self._planned_at = self._steps
            self._guidance = self._plan() | {"version": np.array(self._steps)}
        return self._guidance

    def last(self) -> Arrays:
        return self._guidance or self.current()
