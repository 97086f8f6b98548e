"""Feeding a simulator's model with each block, and keeping a plan for the actors."""

import numpy as np

from ...envs.simulators.experience import Experience
from ...models.affordances import Affords
from ...models.learner import ModelLearner, appraised
from ...models.plan import RulesPlan
from ...store.arrays import Stateful
from ..metrics import as_columns
from .current_plan import CurrentPlan


class OnlineModel(Stateful):
    """Hands each block to the `learner`, and has it plan whenever the tries have grown enough."""

    STATE, MERGED = ("_guide",), ("learner",)

    def __init__(self, learner: ModelLearner, fixed: Affords | None, growth: float) -> None:
        """Actors keep to the set `fixed`, or to the learned set if that is None."""
        self.learner, self._fixed = learner, fixed
        self._guide = CurrentPlan(RulesPlan, growth, figures=("set_size",))

    @property
    def set_size(self) -> int:
        """How many pairs of a state and an option the actors' plan counts as affordable."""
        self._last_plan()
        return int(self._guide.figures["set_size"])

    @property
    def version(self) -> int:
        """Tells the latest plan from the one before."""
        return self._guide.version

    def update(self, batch: Experience, step: int) -> dict[str, float]:
        """Learns from tries of options, and returns means over them by column of the log."""
        affordable, chance = self._foresee(batch)
        reported = self.learner.update(batch, step)
        self._guide.count(batch.steps)
        foreseen = np.where(batch.completed.any(axis=1), chance, 1 - chance)
        ours = {"masked_share": 1 - affordable.mean()}
        if not self._fixed:
            ours["affordance_loss"] = -np.log(np.maximum(foreseen, 1e-3)).mean()
        return ours | as_columns(**reported)

    def plan(self) -> RulesPlan:
        """The plan for the actors. It is the same object until the model has planned anew."""
        return self._guide.fresh() or self._plan_anew()

    def _foresee(self, batch: Experience) -> tuple[np.ndarray, np.ndarray]:
        """[N]: whether the actors' plan took each try to be affordable, and its chance by it."""
        plan, task = self._last_plan(), self.learner.task
        states, _ = plan.rulebook.states_of(batch)
        appraise = plan._replace(appetite=None).appraiser(len(task.sizes), self._fixed)
        if not plan.table:
            return appraised(appraise, states, batch.option, task)
        ids = self.learner.counts.states.find(states)
        own = plan.table.pairs.at(ids * task.num_options + batch.option)
        affordable, chance = appraised(appraise, states, batch.option, task, own[1:3])
        return affordable | own.recovered, chance

    def _last_plan(self) -> RulesPlan:
        """The one that actors have, however stale."""
        return self._guide.plan or self._plan_anew()

    def _plan_anew(self) -> RulesPlan:
        learner = self.learner
        learner.fit()
        solution = learner.solve(self._fixed, exploring=True)
        if learner.values and solution.table and solution.usable is not None:
            learner.values.replay(learner.counts, solution.table.outcomes, solution.usable)
        return self._guide.replace(solution.plan, set_size=solution.set_size)
