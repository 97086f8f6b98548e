"""Keeping the plan that actors go by fresh enough, and no fresher."""

from typing import Generic, TypeVar

import numpy as np

from ...models.planning.q_function import EpisodePlan
from ...store.arrays import Arrays, flatten, unnest

Kind = TypeVar("Kind", bound=EpisodePlan)


class CurrentPlan(Generic[Kind]):
    """The actors' plan, and whether another is due. That goes by steps, so a seed fixes it.

    Attributes:
        plan: None before the first.
        version: The steps at which it was made.
        figures: What the learner's log says of it.
    """

    def __init__(self, kind: type[Kind], growth: float, figures: tuple[str, ...] = ()) -> None:
        """A plan is stale once the experience has grown by the share `growth`."""
        self._kind, self._growth, self._steps = kind, growth, 0
        self.plan: Kind | None = None
        self.version, self.figures = 0, dict.fromkeys(figures, 0.0)

    def fresh(self, since: int = 0) -> Kind | None:
        """The plan, unless a new one is due. Only the experience from the step `since` on counts,
        so that plans follow each other quickly again after the world has changed."""
        return (
            None if self._steps - since > (1 + self._growth) * (self.version - since) else self.plan
        )

    def count(self, steps: np.ndarray) -> None:
        self._steps += int(steps.sum())

    def replace(self, plan: Kind, **figures: float) -> Kind:
        self.plan, self.version, self.figures = plan, self._steps, figures
        return plan

    def save(self) -> Arrays:
        plan = self.plan and {**self.plan.arrays(), **self.figures, "version": self.version}
        return flatten({"steps": self._steps, "planned_at": self.version, "guidance": plan})

    def restore(self, arrays: Arrays) -> None:
        self._steps, self.version = int(arrays["steps"]), int(arrays["planned_at"])
        self.plan = None
        if saved := unnest("guidance", arrays):
            self.plan = self._kind.of(saved)
            self.figures = {name: saved[name].item() for name in self.figures}
