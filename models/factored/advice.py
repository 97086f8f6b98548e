"""Advice from the published networks, and what is novel where no state comes twice. No JAX."""

import numpy as np
from scipy.special import expit

from ...envs.simulators.experience import Experience, Features, FeatureTask
from ..interface import Arrays, unnest
from ..planning.advice import Advice, Affords, patience_for
from ..sets import threshold
from .perceptron import Thermometer, forward

FAINT_HOPE = 0.15  # what a try is worth that the classifier gives no chance


class Tries:
    """How often each option was tried with each value of each feature, and how it has fared."""

    def __init__(self, task: FeatureTask) -> None:
        self._first = task.offsets
        self._by_value = np.zeros((sum(task.sizes), task.num_options), np.float32)
        self._totals = np.zeros((3, task.num_options))  # tries, successes and steps

    def add(self, batch: Experience) -> None:
        np.add.at(self._by_value, (batch.features + self._first, batch.option[:, None]), 1)
        columns = np.ones(batch.size), batch.completed.any(axis=1), batch.duration
        np.add.at(self._totals.T, batch.option, np.column_stack(columns))

    def forget(self, keep: np.ndarray) -> None:
        self._by_value *= keep
        self._totals *= keep

    def rarity(self) -> np.ndarray:
        """[values, O]. A try counts for more if the option has seldom succeeded, and is short."""
        tries, successes, steps = self._totals
        worth = ((1 + successes) * (1 + steps / (1 + tries))) ** -0.5
        return (worth / (1 + self._by_value)).astype(np.float32)

    def save(self) -> Arrays:
        return {"by_value": self._by_value.copy(), "totals": self._totals.copy()}

    def restore(self, arrays: Arrays) -> None:
        self._by_value, self._totals = arrays["by_value"].copy(), arrays["totals"].copy()


class NetworkAdvice:
    """Exploring follows the plan, and leaves it where an option is more novel than `lure`."""

    def __init__(self, plan: Arrays, task: FeatureTask, fixed: Affords | None) -> None:
        """The set is `fixed`, or the classifier's if that is None."""
        self._plan, self._fixed, self._code = plan, fixed, Thermometer(task.sizes)
        self._first = task.offsets
        self._classifier, self._values = unnest("chances", plan), unnest("values", plan)

    @property
    def knows_rewards(self) -> bool:
        return bool(self._plan["knows_rewards"])

    def chance(self, states: np.ndarray) -> np.ndarray:
        """[N, O]: of completing an intent."""
        return expit(forward(self._classifier, self._code(states)))

    def affordable(self, states: np.ndarray) -> np.ndarray:
        return self._fixed(states) if self._fixed else self._set(states, self.chance(states))

    def novelty(self, states: np.ndarray, chance: np.ndarray) -> np.ndarray:
        """[N, O]: 1 for what is wholly untried. Outside a learned set, a near miss comes first."""
        rarity = self._plan["rarity"][states + self._first].mean(axis=1)
        if self._fixed is None and (k := float(self._plan["threshold"])):
            rarity *= np.clip(chance / k, FAINT_HOPE, 1)
        return np.sqrt(rarity)

    def advise(self, features: Features) -> Advice:
        state = np.array([features])
        chance, value = self.chance(state), forward(self._values, self._code(state))[0]
        affordable, onward = self._set(state, chance)[0], np.zeros(len(value))
        if self.knows_rewards:
            onward[np.where(affordable, value, -np.inf).argmax()] = self._plan["lure"]
        return Advice(
            affordable, value, patience_for(1 - chance[0]), self.novelty(state, chance)[0], onward
        )

    def _set(self, states: np.ndarray, chance: np.ndarray) -> np.ndarray:
        if self._fixed is not None:
            return self._fixed(states)
        k = float(self._plan["threshold"])
        return threshold(chance, k) | (k == 0)
