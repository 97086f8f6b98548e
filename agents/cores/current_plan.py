"""Keeping the plan that actors go by fresh enough, and no fresher."""

import numpy as np

from ...store.arrays import Arrays, Stateful


class CurrentPlan(Stateful):
    """The actors' plan, and whether another is due. That goes by steps, so a seed fixes it."""

    STATE = ("_steps", "_planned_at", "_guidance")

    def __init__(self, growth: float) -> None:
        """A plan is stale once the experience has grown by the share `growth`."""
        self._growth, self._steps, self._planned_at = growth, 0, 0
        self._guidance: Arrays = {}

    @property
    def arrays(self) -> Arrays:
        """Empty before the first plan."""
        return self._guidance

    @property
    def is_stale(self) -> bool:
        return not self._guidance or self._steps > (1 + self._growth) * self._planned_at

    def count(self, steps: np.ndarray) -> None:
        self._steps += int(steps.sum())

    def replace(self, plan: Arrays) -> None:
        self._planned_at, self._guidance = self._steps, plan | {"version": np.array(self._steps)}
