"""The stored model of a table."""

import warnings
from collections.abc import Callable
from numbers import Integral
from typing import Any

import numpy as np

from ...envs import Affordances, Domain, UsageError
from ...store.arrays import Arrays
from ..counts.tabular import TabularModel
from ..interface import Forecast, OptionModel, Prediction
from ..planning.goals import toward
from ..planning.iteration import below_one
from ..planning.solved import Solved
from .choices import complete, policy_arrays
from .interface import LEAST_CHANCE, LearnedModel, no_way


class TableModel(LearnedModel[Domain]):
    def __init__(
        self, domain: Domain, model: OptionModel, affordances: Affordances, least_arrival: float
    ) -> None:
        super().__init__(domain)
        self._model, self._affordances, self._least_arrival = model, affordances, least_arrival
        # Counts also know the pairs that were tried before they were pruned.
        everything = Affordances.everywhere(domain.num_states, range(domain.num_options))
        self._known = everything if isinstance(model, TabularModel) else affordances

    def toward(self, goal: Callable[[Any], bool]) -> Arrays:
        """Where the model has no pair, the policy falls back on the affordance set."""
        reached = np.array([bool(goal(state)) for state in range(self.domain.num_states)])
        prediction = self._model.predict(self._known)
        model, plan = toward(prediction.model, reached, self._arrival(prediction, reached))
        starts = self.domain.episode_starts * ~reached
        lost = starts[plan.values <= 0].sum()
        if not reached.any() or (lost and not starts[plan.values > 0].any()):
            raise no_way(bool(reached.any()))
        if lost:
            warnings.warn(f"From {lost:.1%} of the starts, the model knows no way.", stacklevel=3)
        choice, tied = complete(self.domain, self._affordances, Solved.of(model, plan), True)
        return policy_arrays(self.domain, choice, self._affordances, tied)

    def _arrival(self, prediction: Prediction, goal: np.ndarray) -> np.ndarray:
        if isinstance(self._model, TabularModel):
            return self._model.arrival(prediction.model, goal)
        pairs, chance = np.arange(len(prediction.duration)), np.zeros(len(prediction.duration))
        for state in np.flatnonzero(goal):
            chance += prediction.probability(pairs, np.full_like(pairs, state))
        discount = below_one(self.domain.discount) ** prediction.duration
        return discount * chance * (chance >= self._least_arrival)

    def _affordable(self, state: Any) -> np.ndarray:
        return self._affordances.contains(self._checked(state), np.arange(len(self.options)))

    def _predict(self, state: Any, option: int) -> Forecast | None:
        if not self._known.contains(self._checked(state), np.array([option])):
            return None
        states = np.arange(self.domain.num_states)
        pair = Affordances(np.array([option]), (states == state)[:, None])
        prediction, tries = self._model.predict(pair), None
        if not len(prediction.duration):
            return None
        if isinstance(self._model, TabularModel):
            own = self._model.pair_keys() == state * len(self.options) + option
            tries = float(self._model.sums[own, 0].sum())
        chances = prediction.probability(np.zeros_like(states), states)
        outcomes = [(int(x), float(chances[x])) for x in states[chances >= LEAST_CHANCE]]
        means = float(prediction.duration[0]), float(prediction.reward[0])
        return Forecast(outcomes, *means, tries)

    def _checked(self, state: Any) -> np.ndarray:
        if not (isinstance(state, Integral) and 0 <= int(state) < self.domain.num_states):
            raise UsageError(f"States are 0 to {self.domain.num_states - 1}, not {state!r}.")
        return np.array([state])
