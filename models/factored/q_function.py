"""Action values from the published networks. It needs no JAX."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from ...envs.simulators.experience import Features, FeatureTask
from ...store.arrays import Arrays, unnest
from ..affordances.interface import Affords
from ..planning.q_function import ActionValues, patience_for
from ..sets import threshold
from .perceptron import SavedLayers, Thermometer, option_odds, option_values

KEPT_STATES = 64  # whose values are remembered


class NetworksPlan(NamedTuple):
    """The weights and figures that the factored model has published."""

    published: Arrays

    def q_function(self, task: FeatureTask, fixed: Affords | None) -> "NetworkQFunction":
        return NetworkQFunction(self.published, task, fixed)

    def arrays(self) -> Arrays:
        return self.published

    @classmethod
    def of(cls, arrays: Arrays) -> "NetworksPlan":
        return cls(arrays)


class NetworkQFunction:
    """It cannot tell the way to what is untried, so a curious actor follows the plan, and leaves it
    the more often, the larger the bonus is where it stands."""

    def __init__(self, plan: Arrays, task: FeatureTask, fixed: Affords | None) -> None:
        """The set is `fixed`, or the classifier's if that is None."""
        self._plan, self._task, self._fixed = plan, task, fixed
        self._code, self._offsets = Thermometer(task.sizes), task.offsets
        self._k = float(plan["threshold"])
        self._looked_up = lru_cache(KEPT_STATES)(self._look_up)
        gain = float(plan["direct_gain"])
        self._classifier = SavedLayers(unnest("chances", plan), gain)
        self._values = SavedLayers(unnest("values", plan), gain)

    def chances(self, states: np.ndarray) -> np.ndarray:
        """[2, N, O]: of completing an intent, and that a first try changes nothing."""
        odds = option_odds(self._classifier, self._task.num_options, self._code(states))
        return expit(np.array(odds, float))

    def by_intents(self, states: np.ndarray) -> np.ndarray:
        """[N, O]: the set that the model knows, without the pairs that have come back."""
        return self._fixed(states) if self._fixed else threshold(self.chances(states)[0], self._k)

    def affordable(self, states: np.ndarray) -> np.ndarray:
        return self._with_recovered(self.by_intents(states), self._q(states))

    def bonus(self, states: np.ndarray, chance: np.ndarray) -> np.ndarray:
        """[N, O]: the mean rarity of a state's values. A pruned pair gets less, by its chance."""
        bonus = self._plan["rarity"][states + self._offsets].mean(axis=1)
        if self._fixed:
            return bonus * self._fixed(states)
        share = np.clip(chance / self._k, self._plan["pruned_bonus"], 1) if self._k else 1
        return bonus * share

    def at(self, features: Features) -> ActionValues:
        return self._looked_up(features)

    def _look_up(self, features: Features) -> ActionValues:
        plan, state = self._plan, np.array([features])
        (chance, stays), q = self.chances(state), self._q(state)
        by_intents = self._fixed(state) if self._fixed else threshold(chance, self._k)
        affordable, bonus = self._with_recovered(by_intents, q)[0], self.bonus(state, chance)[0]
        value = np.where(affordable, q[0], -np.inf) if self._fixed else q[0]
        patience = patience_for(stays[0], float(plan["significance"]))
        detour = float(plan["detours"] * bonus.max())
        informed = bool(plan["knows_rewards"])
        ties, stuck = chance[0] * informed, plan["stuck"]
        return ActionValues(affordable, value, ties, patience, stuck, bonus, None, informed, detour)

    def _q(self, states: np.ndarray) -> np.ndarray:
        return option_values(self._values, self._task.num_options, self._code(states))

    def _with_recovered(self, by_intents: np.ndarray, q: np.ndarray) -> np.ndarray:
        best = np.where(by_intents, q, -np.inf).max(axis=1, keepdims=True)
        return by_intents | (self._plan["recovered"] & (q > best))
