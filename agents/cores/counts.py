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

    STATE, MERGED = ("_guide",), ("_learner",)

    def __init__(self, learner: CountsLearner, fixed: Affords | None, growth: float) -> None:
        """Actors keep to the set `fixed`, or to the learned set if that is None."""
        self._learner, self._fixed = learner, fixed
        self._guide = CurrentPlan(CountsPlan, growth, figures=("loss", "set_size"))

    @property
    def set_size(self) -> int:
        self._last_plan()
        return int(self._guide.figures["set_size"])

    @property
    def version(self) -> int:
        return self._guide.version

    def read(self, arrays: Arrays) -> Experience:
        return Experience.checked(arrays, self._learner.task)

    def update(self, batch: Experience) -> dict[str, float]:
        planned, loss = self._last_plan().pairs, self._guide.figures["loss"]
        ids, reported = self._learner.update(batch, with_contexts=not self._fixed)
        affordable = self._learner.were_affordable(batch, ids, planned, self._fixed)
        self._guide.count(batch.steps)
        ours = {"masked_share": 1 - affordable.mean(), "affordance_loss": loss}
        return ours | as_columns(**reported)

    def forget(self, keep: np.ndarray) -> None:
        self._learner.forget(keep)

    def plan(self) -> CountsPlan:
        return self._guide.fresh() or self._plan_anew()

    def knowledge(self) -> Arrays:
        return self._learner.save() | {"kind": np.array("counts")}

    def inherit(self, arrays: Arrays) -> None:
        self._learner.inherit(arrays)

    def _last_plan(self) -> CountsPlan:
        """The one that actors have, however stale."""
        return self._guide.plan or self._plan_anew()

    def _plan_anew(self) -> CountsPlan:
        learner = self._learner
        loss = learner.fit()
        solution = learner.solve(self._fixed, exploring=True, counts=learner.generalised())
        if learner.values:
            learner.values.replay(learner.counts, solution.outcomes, solution.usable)
        plan = learner.standalone_plan(solution, self._fixed, exploring=True)
        return self._guide.replace(plan, loss=loss, set_size=solution.set_size)
