"""The stored counts of a simulator."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ...envs import Simulator
from ...store.arrays import Arrays
from ..affordances.interface import Affords
from ..counts.learner import CountsLearner
from ..interface import Forecast
from ..planning.goals import toward
from ..planning.iteration import backup
from .interface import LEAST_CHANCE, FeatureModel, no_way


class CountsModel(FeatureModel):
    def __init__(
        self, domain: Simulator, policy: Arrays, learner: CountsLearner, fixed: Affords | None
    ) -> None:
        super().__init__(domain, policy)
        self._counts, self._solution = learner.counts, learner.solve(fixed)
        self._policy = (
            policy | learner.standalone_plan(self._solution, fixed, exploring=False).arrays()
        )
        self._q_function = learner.q_function(self._solution.plan, fixed, exploring=False)

    def toward(self, goal: Callable[[Any], bool]) -> Arrays:
        """Over all pairs that the counts know, also those that are pruned."""
        outcomes, plan = self._solution.outcomes, self._solution.plan
        reached, count = self._meets(goal, plan.states), len(plan.pairs.key)
        known, model = self._counts.model(outcomes)
        arrival = outcomes.by_pair(outcomes.discount * reached[outcomes.final], count)[known]
        model, found = toward(model, reached, arrival / outcomes.by_pair(1.0, count)[known])
        if not reached.any() or not (reached.all() or found.values[~reached].any()):
            raise no_way(bool(reached.any()))
        value, chosen = np.full(count, np.nan), np.zeros(count, bool)
        value[known] = backup(model, found.values)
        chosen[known] = (found.policy[model.state] == model.option) & (value[known] > 0)
        pairs = plan.pairs._replace(value=value, recovered=chosen, stuck=np.zeros(count))
        return self._policy | plan._replace(pairs=pairs, floor=0.0).arrays()

    def _affordable(self, state: Any) -> np.ndarray:
        return self._q_function.at(self._features(state)).affordable

    def _predict(self, state: Any, option: int) -> Forecast | None:
        counts, outcomes = self._counts, self._solution.outcomes
        (here,) = counts.states.find(np.array([self._features(state)]))
        own = outcomes.where(counts.record.keys[outcomes.pair] == here * len(self.options) + option)
        if not len(own.pair):
            return None
        share = own.count / own.count.sum()
        finals, which = np.unique(own.final, return_inverse=True)
        shares = np.bincount(which, own.count) / own.count.sum()
        chances = zip(counts.states.rows[finals].tolist(), shares, strict=True)
        likely = [(self.domain.named(x), float(p)) for x, p in chances if p >= LEAST_CHANCE]
        tries = float(counts.record.sums[own.pair[0], 0])
        return Forecast(likely, float(share @ own.duration), float(share @ own.reward), tries)
