"""Fitting counts to a simulator's features, and planning with them for the actors."""

import numpy as np

from ...envs.simulators.experience import Experience
from ...models.affordances.interface import Affords
from ...models.counts.learner import CountsLearner
from ...models.counts.q_function import CountsPlan
from ...store.arrays import Arrays, Stateful
from ..metrics import as_columns
from .current_plan import CurrentPlan


class OnlineCounts(Stateful):
    """Counts each block, and plans for the actors whenever the counts have grown enough."""

    STATE = ("_guide",)
    MERGED = ("_learner",)

    def __init__(self, learner: CountsLearner, fixed: Affords | None, growth: float) -> None:
        """Actors keep to `fixed`, or to the learned set if that is None."""
        self._learner, self._fixed, self._guide = learner, fixed, CurrentPlan(growth)

    @property
    def set_size(self) -> int:
        return int(self._last_plan()["set_size"])

    def read(self, arrays: Arrays) -> Experience:
        return Experience.checked(arrays, self._learner.task)

    def update(self, batch: Experience) -> dict[str, float]:
        plan = self._last_plan()
        ids, reported = self._learner.update(batch, with_contexts=not self._fixed)
        planned = CountsPlan.of(plan).pairs
        affordable = self._learner.were_affordable(batch, ids, planned, self._fixed)
        self._guide.count(batch.steps)
        ours = {"masked_share": 1 - affordable.mean(), "affordance_loss": float(plan["loss"])}
        return ours | as_columns(**reported)

    def forget(self, keep: np.ndarray) -> None:
        self._learner.forget(keep)

    def plan(self) -> Arrays:
        if self._guide.is_stale:
            self._guide.replace(self._new_plan())
        return self._guide.arrays

    def knowledge(self) -> Arrays:
        return self._learner.save() | {"kind": np.array("counts")}

    def inherit(self, arrays: Arrays) -> None:
        self._learner.inherit(arrays)

    def _last_plan(self) -> Arrays:
        return self._guide.arrays or self.plan()

    def _new_plan(self) -> Arrays:
        learner = self._learner
        loss = learner.fit()
        solution = learner.solve(self._fixed, exploring=True, counts=learner.generalised())
        if learner.values:
            learner.values.replay(learner.counts, solution.outcomes, solution.usable)
        figures = {"loss": np.array(loss), "set_size": np.array(solution.set_size)}
        return learner.plan_arrays(solution, self._fixed, exploring=True) | figures
