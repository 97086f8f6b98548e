"""Fitting counts to a simulator's features, and planning with them for the actors."""

import numpy as np

from ...envs.simulators.experience import Experience
from ...models.affordances.interface import Affords
from ...models.counts.learner import CountsLearner
from ...models.format_2 import current_counts
from ...models.interface import Arrays, nest, unnest
from ..metrics import as_columns
from ..q_functions import q_function_of
from .guide import Guide

FIRST_FITS = 5  # of the classifier to inherited counts


class CountsCore:
    def __init__(self, learner: CountsLearner, fixed: Affords | None, growth: float) -> None:
        """Actors keep to `fixed`, or to the learned set if that is None."""
        self._learner, self._fixed, self._guide = learner, fixed, Guide(self._plan, growth)
        self._last_plan: Arrays = {}
        self.forget = learner.forget

    @property
    def set_size(self) -> int:
        return int(self._guide.last()["set_size"])

    def read(self, arrays: Arrays) -> Experience:
        return Experience.checked(arrays, self._learner.task)

    def update(self, batch: Experience) -> dict[str, float]:
        if self._last_plan is not (guidance := self._guide.last()):
            self._last_plan = guidance
            self._q_function = q_function_of(guidance, self._learner.task, self._fixed)
        affordable = self._q_function.affordable(batch.features)[
            np.arange(batch.size), batch.option
        ]
        reported = self._learner.update(batch, with_contexts=not self._fixed)
        self._guide.count(batch.steps)
        ours = {"masked_share": 1 - affordable.mean(), "affordance_loss": float(guidance["loss"])}
        return ours | as_columns(**reported)

    def guidance(self) -> Arrays:
        return self._guide.current()

    def knowledge(self) -> Arrays:
        return self._learner.save()

    def inherit(self, arrays: Arrays) -> None:
        self._learner.inherit(current_counts(arrays, self._learner))
        for _ in range(FIRST_FITS):
            self._learner.fit()

    def _plan(self) -> Arrays:
        learner = self._learner
        loss, solution = learner.fit(), learner.solve(self._fixed, exploring=True)
        learner.values.replay(learner.counts, solution.outcomes, solution.usable)
        figures = {"loss": np.array(loss), "set_size": np.array(solution.set_size)}
        return learner.plan_arrays(solution, self._fixed, exploring=True) | figures

    def save(self) -> Arrays:
        return self._learner.save() | nest("guide", self._guide.save())

    def restore(self, arrays: Arrays) -> None:
        self._learner.restore(current_counts(arrays, self._learner))
        if guide := unnest("guide", arrays):
            self._guide.restore(guide)
