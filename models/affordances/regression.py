"""Where an option works, judged by the features, so also in states where it was never tried."""

import numpy as np
from scipy.special import expit

from ...envs.simulators.experience import FeatureTask
from ...store.arrays import Arrays, Stateful
from ..counts.sparse import distinct
from ..sets import threshold
from ..settings import Counting


class Regression(Stateful):
    """For each option, a logistic regression of completing some intent on the features' values.

    A weight for "equals v" and one for "is at least v" let it express what most preconditions
    are: several thresholds at once. An option has weights only for the values it was tried with.
    """

    STATE = ("_keys", "_weights", "_tries", "k", "_prior_tries")

    def __init__(self, task: FeatureTask, k: float, prior_tries: float) -> None:
        """A pair is affordable if its chance is above `k`.

        The regression counts for `prior_tries` beside a pair's own.
        """
        self._offsets, self._values = task.offsets, sum(task.sizes)
        self._first_keys = np.arange(task.num_options) * self._values
        self.k, self._prior_tries = k, prior_tries
        self._keys = np.zeros(0, np.int64)  # option · number of values + value, sorted
        self._weights, self._tries = np.zeros((2, 0)), np.zeros(task.num_options)
        self.restored()

    @classmethod
    def of(cls, task: FeatureTask, saved: Arrays) -> "Regression":
        regression = cls(task, float(saved["k"]), float(saved["prior_tries"]))
        regression.restore(saved)
        return regression

    def estimate(
        self, states: np.ndarray, tries: np.ndarray, completions: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The affordance set and A(s, o), from the regression and each pair's own record."""
        prior = self._prior_tries * self.chance(states)
        shrunk = (completions + prior) / (tries + self._prior_tries)
        chance = np.maximum(shrunk, completions / (tries + 1))
        return threshold(chance, self.k), chance

    def chance(self, states: np.ndarray) -> np.ndarray:
        """[N, O]. An option that has never worked gets Laplace's estimate, in every state."""
        chance = (1 / (2 + self._tries))[None].repeat(len(states), axis=0)
        if len(self._keys):
            values, which = distinct(states + self._offsets)
            keys = values[:, None] + self._first_keys[self.has_worked]
            place = self._keys.searchsorted(keys, side="right") - 1
            logits = self._at_least[place] + self._weights[0, place] * (self._keys[place] == keys)
            chance[:, self.has_worked] = expit(logits[which].sum(axis=1))
        return chance

    def fit(
        self,
        states: np.ndarray,
        option: np.ndarray,
        tries: np.ndarray,
        completions: np.ndarray,
        counting: Counting,
    ) -> float:
        """From N tried pairs: their features [N, F] and counts. Returns the mean cross-entropy."""
        from scipy.optimize import minimize

        self._tries = np.bincount(option, tries, len(self._tries)).astype(float)
        rows = np.isin(option, option[completions > 0])
        if not rows.any():
            return 0.0
        first = self._first_keys[option[rows], None] + self._offsets
        self._include(np.union1d(first + states[rows], np.unique(first, axis=0)))
        place = self._keys.searchsorted(first + states[rows])
        # Or the busiest states would decide all.
        weight = np.minimum(tries[rows], counting.most_tries)
        target, precision = completions[rows] / tries[rows], counting.prior_precision

        def objective(flat: np.ndarray) -> tuple[float, np.ndarray]:
            equal, at_least = flat.reshape(2, -1)
            logits = (equal + self._sum_up_to(at_least))[place].sum(axis=1)
            errors = np.repeat(weight * (expit(logits) - target), place.shape[1])
            by_value = np.bincount(place.ravel(), errors, len(equal))
            gradient = np.append(by_value, self._sum_from(by_value))
            loss = weight @ (np.logaddexp(0, logits) - target * logits)
            return loss + precision / 2 * flat @ flat, gradient + precision * flat

        start, limit = self._weights.ravel(), {"maxiter": counting.fit_iterations}
        found = minimize(objective, start, jac=True, method="L-BFGS-B", options=limit)
        self._weights = found.x.reshape(2, -1)
        self.restored()
        return float(found.fun / weight.sum())

    def _include(self, keys: np.ndarray) -> None:
        keys = np.union1d(self._keys, keys)
        weights = np.zeros((2, len(keys)))
        weights[:, keys.searchsorted(self._keys)] = self._weights
        self._keys, self._weights = keys, weights
        self.restored()

    def _sum_up_to(self, table: np.ndarray) -> np.ndarray:
        """For each value, the sum over it and the lower ones of its option and feature."""
        total = np.cumsum(table)
        return total - (total - table)[self._lowest]

    def _sum_from(self, table: np.ndarray) -> np.ndarray:
        total = np.cumsum(table)
        return total[self._highest] - (total - table)

    def restored(self) -> None:
        option, value = np.divmod(self._keys, self._values)
        feature = option * self._values + self._offsets.searchsorted(value, side="right")
        self._lowest = feature.searchsorted(feature)
        self._highest = feature.searchsorted(feature, side="right") - 1
        self.has_worked = np.isin(np.arange(len(self._tries)), option)
        self._at_least = self._sum_up_to(self._weights[1])
