"""The stored counts of a simulator."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ...envs import Simulator
from ..counts.features import FeatureCounts
from ..interface import Arrays
from ..planning.advice import AdviceTables, Affords
from ..planning.goals import toward
from .interface import FeatureModel, Forecast, no_way
from .table import forecast_of


class CountsModel(FeatureModel):
    def __init__(
        self, domain: Simulator, policy: Arrays, counts: FeatureCounts, fixed: Affords | None
    ) -> None:
        super().__init__(domain, policy)
        self._counts, self._fixed, self._states = counts, fixed, counts.states
        self._outlook = counts.outlook(fixed, exploring=False)

    def toward(self, goal: Callable[[Any], bool]) -> Arrays:
        """Over all pairs that the counts know, also those that were pruned since."""
        reached, counts = self._meets(goal, self._states), self._counts
        prediction = counts.predict(np.ones_like(self._outlook.affordable))
        arrival = counts.arrival(prediction.model, reached)
        model, plan = toward(prediction.model, reached, arrival)
        if not reached.any() or not (reached.all() or plan.values[~reached].any()):
            raise no_way(bool(reached.any()))
        affordable, chosen = self._outlook.affordable.copy(), np.flatnonzero(plan.values > 0)
        affordable[chosen, plan.policy[chosen]] = True
        outlook = self._outlook._replace(affordable=affordable)
        tables = AdviceTables(prediction._replace(model=model), np.arange(len(reached)), outlook)
        advice = tables.greedy(plan)
        advice["value"][plan.values <= 0] = -np.inf  # to wander on is better than to stay
        return self._policy | advice | {"states": self._states}

    def _affordable(self, state: Any) -> np.ndarray:
        if (here := self._matches(state)).any():
            return self._outlook.affordable[here.argmax()]
        states = np.array([self._features(state)])
        if self._fixed:
            return self._fixed(states)[0]
        return self._counts.preconditions.assess(states, exploring=False).affordable[0]

    def _predict(self, state: Any, option: int) -> Forecast | None:
        pair = np.outer(self._matches(state), np.arange(len(self.options)) == option)
        return forecast_of(
            self._counts.predict(pair), lambda x: self.domain.named(self._states[x].tolist())
        )

    def _matches(self, state: Any) -> np.ndarray:
        return (self._states == self._features(state)).all(axis=1)
