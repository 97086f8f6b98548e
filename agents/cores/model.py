"""Feeding a simulator's model with each block, and keeping a plan for the actors."""

from typing import Any

from ...models.affordances import Affords
from ...models.learner import ModelLearner
from ...models.objects.learner import ObjectsLearner
from ...models.objects.plan import ObjectsPlan
from ...models.plan import RulesPlan
from ...models.planning.q_function import EpisodePlan
from ...store.arrays import Stateful
from ..metrics import as_columns
from .current_plan import CurrentPlan


class OnlineModel(Stateful):
    """Hands each block to the `learner`, and has it plan whenever the tries have grown enough."""

    STATE, MERGED = ("_guide",), ("learner",)

    def __init__(
        self, learner: ModelLearner | ObjectsLearner, fixed: Affords | None, growth: float
    ) -> None:
        """Actors keep to the set `fixed`, or to the learned set if that is None."""
        self.learner, self._fixed = learner, fixed
        self._guide = CurrentPlan[Any](
            RulesPlan if isinstance(learner, ModelLearner) else ObjectsPlan,
            growth,
            figures=("set_size",),
        )

    @property
    def set_size(self) -> int:
        """How many pairs of a state and an option the actors' plan counts as affordable."""
        self._last_plan()
        return int(self._guide.figures["set_size"])

    @property
    def version(self) -> int:
        """Tells the latest plan from the one before."""
        return self._guide.version

    def update(self, batch: Any, step: int) -> dict[str, float]:
        """Learns from tries of options, and returns means over them by column of the log."""
        learner, plan = self.learner, self._last_plan()
        ours = (
            learner.surprise(plan, batch, self._fixed) if isinstance(learner, ModelLearner) else {}
        )
        reported = learner.update(batch, step)
        self._guide.count(batch.steps)
        return ours | as_columns(**reported)

    def plan(self) -> EpisodePlan:
        """The plan for the actors. It is the same object until the model has planned anew."""
        since = max((x.step for x in self.learner.changes), default=0)
        return self._guide.fresh(min(since, self._guide.version)) or self._plan_anew()

    def _last_plan(self) -> Any:
        """The one that actors have, however stale."""
        return self._guide.plan or self._plan_anew()

    def _plan_anew(self) -> EpisodePlan:
        self.learner.fit()
        solution = self.learner.solve(self._fixed, exploring=True)
        return self._guide.replace(solution.plan, set_size=solution.set_size)
