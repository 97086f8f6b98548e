"""Where an option works, judged by the features, so also in states where it was never tried."""

import numpy as np
from scipy.sparse import csr_matrix
from scipy.special import expit

from ...envs.simulators.experience import FeatureTask
from ..interface import Arrays, nest, unnest
from ..planning.advice import Outlook
from ..sets import threshold

PRIOR_PRECISION = 0.05  # of each weight
ITERATIONS = 15  # of each fit, which goes on from the last
MOST_TRIES = 5  # a state counts as no more than this, or the busiest ones would decide all
MOST_PAIRED = 32  # with more features, only single ones make contexts
SHARPNESS = 4  # of the soft minimum over contexts
OWED_TRIES = 1.5  # of each option in each context
NEW_TRIES = 5  # an option is new until it has had so many
LONG_SHOT = 0.15  # the novelty of a pair that is not expected to work, with one untried context
KNOWN_SHARE = 0.2  # ... and the share of that for an option which has shown where it works
REGRESSION_WEIGHT = 8  # the regression counts as this many of a pair's own tries


class Regression:
    """For each option, a logistic regression of completing some intent on the features' values.

    A weight for "equals v" and one for "is at least v" let it express what most preconditions
    are: several thresholds at once.
    """

    def __init__(self, task: FeatureTask) -> None:
        self._first = task.offsets
        weights = np.zeros((2, len(task.sizes), task.num_options))
        self.restore({"values": self._first, "weights": weights})

    def chance(self, states: np.ndarray) -> np.ndarray:
        """[N, O]. A value that was never seen counts as the next one below it."""
        place = self._places(states)
        return expit(_summed(self._logits, place, np.ones(place.shape)))

    def fit(self, states: np.ndarray, tries: np.ndarray, completions: np.ndarray) -> float:
        """From states [S, F] and their counts [S, O]. Returns the mean cross-entropy."""
        from scipy.optimize import minimize

        self._include(np.unique(states + self._first))
        works = np.flatnonzero(completions.any(axis=0))  # the others' chance stays nil
        if not len(works):
            return 0.0
        cells = np.nonzero(tries[:, works])
        counts = tries[:, works][cells]
        weight, target = np.minimum(counts, MOST_TRIES), completions[:, works][cells] / counts
        inputs, errors = self._inputs(states), np.zeros((len(states), len(works)))

        def objective(flat: np.ndarray) -> tuple[float, np.ndarray]:
            equal, at_least = flat.reshape(2, -1, len(works))
            logits = (inputs @ (equal + self._sum_up_to(at_least)))[cells]
            errors[cells] = weight * (expit(logits) - target)
            by_value = inputs.T @ errors
            gradient = np.stack([by_value, self._sum_from(by_value)]).ravel()
            loss = weight @ (np.logaddexp(0, logits) - target * logits)
            return loss + PRIOR_PRECISION / 2 * flat @ flat, gradient + PRIOR_PRECISION * flat

        start, limit = self._weights[..., works].ravel(), {"maxiter": ITERATIONS}
        found = minimize(objective, start, jac=True, method="L-BFGS-B", options=limit)
        self._weights[..., works] = found.x.reshape(2, -1, len(works))
        self._summarise()
        return float(found.fun / weight.sum())

    def _places(self, states: np.ndarray) -> np.ndarray:
        return self._values.searchsorted(states + self._first, side="right") - 1

    def _inputs(self, states: np.ndarray) -> csr_matrix:
        place = self._places(states)
        return _ones_at(place, np.ones(place.shape), len(self._values))

    def _include(self, values: np.ndarray) -> None:
        values = np.union1d(self._values, values)
        weights = np.zeros((2, len(values), self._weights.shape[2]))
        weights[:, values.searchsorted(self._values)] = self._weights
        self.restore({"values": values, "weights": weights})

    def _sum_up_to(self, table: np.ndarray) -> np.ndarray:
        """For each value, the sum over it and the lower ones of its feature."""
        total = np.cumsum(table, axis=0)
        return total - (total - table)[self._lowest]

    def _sum_from(self, table: np.ndarray) -> np.ndarray:
        total = np.cumsum(table, axis=0)
        return total[self._highest] - (total - table)

    def _summarise(self) -> None:
        equal, at_least = self._weights
        self.has_worked = equal.any(axis=0)
        self._logits = np.where(self.has_worked, equal + self._sum_up_to(at_least), -1e3)

    def save(self) -> Arrays:
        return {"values": self._values, "weights": self._weights.copy()}

    def restore(self, arrays: Arrays) -> None:
        self._values, self._weights = arrays["values"], arrays["weights"].copy()
        feature = self._first.searchsorted(self._values, side="right")
        self._lowest = feature.searchsorted(feature)
        self._highest = feature.searchsorted(feature, side="right") - 1
        self._summarise()


class Contexts:
    """The tries of each option in each context: the values of one feature, or of two."""

    def __init__(self, task: FeatureTask) -> None:
        count, self._total = len(task.sizes), sum(task.sizes)
        self._first = task.offsets
        self._pairs = np.triu_indices(count) if count <= MOST_PAIRED else np.diag_indices(count)
        self.restore({"keys": np.array([-1]), "tries": np.zeros((1, task.num_options), "f4")})

    def count(self, states: np.ndarray, tries: np.ndarray) -> None:
        """From all states [S, F] and their tries [S, O]."""
        keys = self._keys_of(states)
        self._keys = np.union1d(self._keys, keys[~self._find(keys)[1]])
        counted = _ones_at(*self._find(keys), len(self._keys)).T @ tries
        self.restore({"keys": self._keys, "tries": counted.astype("f4")})

    def rarity(self, states: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Both [N, O]: about the tries in a state's least tried context, and about the number of
        its contexts that are untried."""
        place, known = self._find(self._keys_of(states))
        rarity = _summed(self._rarity, place, known) + np.sum(~known, axis=1, keepdims=True)
        sharp, soft = rarity[:, : self._tries.shape[1]], rarity[:, self._tries.shape[1] :]
        return np.maximum(sharp ** (-1 / SHARPNESS) - 1, 0), soft

    def all_tries(self) -> np.ndarray:
        """[O]"""
        return self._tries.sum(axis=0) / len(self._pairs[0])

    def _keys_of(self, states: np.ndarray) -> np.ndarray:
        values = states + self._first
        return values[:, self._pairs[0]] * self._total + values[:, self._pairs[1]]

    def _find(self, keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        place = self._keys.searchsorted(keys, side="right") - 1
        return place, self._keys[place] == keys

    def save(self) -> Arrays:
        return {"keys": self._keys, "tries": self._tries}

    def restore(self, arrays: Arrays) -> None:
        self._keys, self._tries = arrays["keys"], arrays["tries"]
        self._rarity = np.hstack([(1.0 + self._tries) ** -power for power in (SHARPNESS, 2)])


class Preconditions:
    """The classifier for counts. A skill that has failed everywhere so far may need something
    that has only now turned up, so it stays affordable until it has been tried in each context."""

    def __init__(self, task: FeatureTask, k: float) -> None:
        self.regression, self.contexts, self.k = Regression(task), Contexts(task), k

    def likely(
        self, states: np.ndarray, tries: np.ndarray | int = 0, completions: np.ndarray | int = 0
    ) -> np.ndarray:
        """[N, O]: A(s, o), from the regression and each pair's own record."""
        prior = REGRESSION_WEIGHT * self.regression.chance(states)
        shrunk = (completions + prior) / (tries + REGRESSION_WEIGHT)
        return np.maximum(shrunk, completions / (tries + 1))

    def assess(
        self,
        states: np.ndarray,
        tries: np.ndarray | int = 0,
        completions: np.ndarray | int = 0,
        exploring: bool = True,
    ) -> Outlook:
        """A pair is the more novel, the less its option was tried in the state's contexts.

        The tries that are owed matter only for `exploring`. To plan, an option needs to have
        worked, or to be new.
        """
        chance = self.likely(states, tries, completions)
        least, untried = self.contexts.rarity(states)
        works = (chance > self.k) | (self.k == 0)
        hope = LONG_SHOT * np.where(self.regression.has_worked, KNOWN_SHARE, 1)
        novelty = np.where(works, 1 / np.sqrt(1 + least), hope * np.sqrt(untried))
        owed = least < OWED_TRIES if exploring else self.contexts.all_tries() < NEW_TRIES
        affordable = works | threshold(chance, self.k) | owed
        return Outlook(affordable, np.where(works, chance + LONG_SHOT, LONG_SHOT**2), novelty)

    def save(self) -> Arrays:
        parts = nest("regression", self.regression.save()) | nest("contexts", self.contexts.save())
        return {"threshold": np.array(self.k), **parts}

    def restore(self, arrays: Arrays) -> None:
        self.k = float(arrays["threshold"])
        self.regression.restore(unnest("regression", arrays))
        self.contexts.restore(unnest("contexts", arrays))


def _summed(table: np.ndarray, rows: np.ndarray, where: np.ndarray) -> np.ndarray:
    """[N, O]: the sum of those of the table's `rows` [N, K] that `where` says."""
    if len(rows) == 1:  # as for an actor in a new state, where a sparse matrix costs the most
        return table[rows[where > 0]].sum(axis=0, dtype=float, keepdims=True)
    return _ones_at(rows, where, len(table)) @ table


def _ones_at(columns: np.ndarray, where: np.ndarray, width: int) -> csr_matrix:
    """[N, width], with ones at those of the `columns` [N, K] `where` says."""
    starts = np.arange(len(columns) + 1) * columns.shape[1]
    return csr_matrix((where.ravel().astype(float), columns.ravel(), starts), (len(columns), width))
