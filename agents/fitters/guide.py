"""Keeping the plan that actors go by fresh enough, and no fresher."""

from collections.abc import Callable

import numpy as np

from ...models.interface import Arrays, nest, unnest

GROWTH = 0.02  # the learner plans again once its experience has grown by this share


class Guide:
    """Counts steps, not seconds, so that a seed fixes when `plan` is called."""

    def __init__(self, plan: Callable[[], Arrays]) -> None:
        self._plan, self._steps, self._planned_at = plan, 0, 0
        self._guidance: Arrays = {}

    def count(self, steps: np.ndarray) -> None:
        self._steps += int(steps.sum())

    def current(self) -> Arrays:
        if not self._guidance or self._steps > (1 + GROWTH) * self._planned_at:
            self._guidance, self._planned_at = self._plan(), self._steps
        return self._guidance

    def last(self) -> Arrays:
        return self._guidance or self.current()

    def save(self) -> Arrays:
        counters = np.array([self._steps, self._planned_at])
        return {"guide": counters, **nest("guidance", self._guidance)}

    def restore(self, arrays: Arrays) -> None:
        self._steps, self._planned_at = arrays["guide"].tolist()
        self._guidance = unnest("guidance", arrays)
