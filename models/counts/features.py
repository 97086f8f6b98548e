"""An option model made of counts over the feature tuples that were seen."""

from copy import deepcopy
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_matrix
from scipy.special import ndtri

from ...envs import Transitions
from ...envs.simulators.experience import Experience, FeatureTask
from ...store.arrays import Stateful
from ..planning.iteration import PartialModel, below_one
from ..planning.q_function import patience_for
from ..time_limits import at_horizon, censoring_weights
from ..totals import unchanged
from .sparse import Numbering
from .tabular import Tally

MOST_STATES, MOST_ARRIVALS = 2**24, 2**27  # so that a key with an option as well fits 64 bits
GOES_ON, TERMINAL, TRUNCATED, CUT = range(4)  # what became of the episode as an option ended


class Outcomes(NamedTuple):
    """M ways in which tried pairs have ended, ordered by pair. Figures are means over `count`."""

    pair: np.ndarray  # an index into the record
    final: np.ndarray  # the state's id
    ended: np.ndarray
    count: np.ndarray  # pyright: ignore[reportIncompatibleMethodOverride]
    discount: np.ndarray  # γ^T
    duration: np.ndarray
    reward: np.ndarray
    discounted_reward: np.ndarray
    squared_reward: np.ndarray  # discounted

    def where(self, keep: np.ndarray) -> "Outcomes":
        return Outcomes(*(column[keep] for column in self))

    def by_pair(self, figure: np.ndarray | float, pairs: int) -> np.ndarray:
        """The sum of a figure over each pair's tries."""
        return np.bincount(self.pair, self.count * figure, pairs).astype(float)


class FeatureCounts(Stateful):
    """Every try, by its state and option, and by how it ended. Memory follows the pairs tried.

    Attributes:
        states: The feature tuples seen, numbered.
        record: By state · O + option: the tries, those that completed an intent, those that changed
            nothing, the first tries, and the first tries that changed nothing.
    """

    STATE = ("states", "record", "_arrivals", "_outcomes")

    def __init__(self, task: FeatureTask, significance: float) -> None:
        self.task, self._significance = task, significance
        self.states, self.record = Numbering(len(task.sizes), MOST_STATES), Tally(width=5)
        self._arrivals = Numbering(3, MOST_ARRIVALS)  # final state, duration, and kind of ending
        self._outcomes = Tally(width=6)

    @property
    def pairs(self) -> tuple[np.ndarray, np.ndarray]:
        """The states and the options of the tried pairs."""
        return np.divmod(self.record.keys, self.task.num_options)

    def update(self, batch: Experience, first: np.ndarray, weight: np.ndarray) -> Transitions:
        """Counts each row `weight` times, and returns the rows with state ids. `first` marks the
        first tries."""
        state, final = self.states.add(batch.features), self.states.add(batch.next_features)
        pair = state * self.task.num_options + batch.option
        ones, completed = np.ones(batch.size), batch.completed.any(axis=1)
        stays = unchanged(batch)
        self.record.add(pair, list(weight * [ones, completed, stays, first, first & stays]))
        ending = np.select([batch.terminal, batch.cut, batch.truncated], [TERMINAL, CUT, TRUNCATED])
        discount = below_one(self.task.discount) ** batch.duration.astype(float)
        reward = batch.discounted_reward.astype(float)
        sums = weight * [ones, discount, batch.duration, batch.reward, reward, reward**2]
        acted = batch.duration > 0
        arrival = self._arrivals.add(np.column_stack([final, batch.duration, ending])[acted])
        self._outcomes.add(pair[acted] * MOST_ARRIVALS + arrival, list(sums[:, acted]))
        return batch.as_transitions(state, final)

    def without_outcomes(self) -> "FeatureCounts":
        """A copy of the states and the record, to which others can be added."""
        result = FeatureCounts(self.task, self._significance)
        result.states, result.record = deepcopy(self.states), deepcopy(self.record)
        return result

    def forget(self, keep: np.ndarray) -> None:
        """Each try so far counts for `keep` [O], above 0, of what it did, so news weighs more."""
        self._scale(keep[self.pairs[1]])

    def loosen(self, weight: float) -> None:
        """Keeps all means, but makes each pair's tries count as `weight` tries at most."""
        self._scale(weight / np.maximum(self.record.sums[:, 0], weight))

    def outcomes(self) -> Outcomes:
        """Corrected for the time limit, as `time_limits` explains."""
        key, arrival = np.divmod(self._outcomes.keys, MOST_ARRIVALS)
        final, duration, ending = self._arrivals.rows[arrival].T
        pair, (count, *sums) = self.record.keys.searchsorted(key), self._outcomes.sums.T
        ended, late, states = ending == TERMINAL, ending >= TRUNCATED, self.states.rows
        if late.any():
            begun, rate = states[np.unique(self.pairs[0])], count[late].sum() / count.sum()
            stopped = states[final[late]], count[late]
            ended[late] = at_horizon(begun, *stopped, rate, self._significance)
        weights = censoring_weights(pair, duration, count, (ending == CUT) & ~ended)
        means = (column / count for column in sums)
        return Outcomes(pair, final, ended, count * weights, *means).where(weights > 0)

    def model(self, outcomes: Outcomes) -> tuple[np.ndarray, PartialModel]:
        """Which of the tried pairs have these outcomes, and the model of those.

        A state with no pair is worth as much as the state in which repeating the best option pays
        least. No known state is worth less, so no plan heads for the unknown.
        """
        pairs, row = np.unique(outcomes.pair, return_inverse=True)
        share = outcomes.count / np.bincount(row, outcomes.count)[row]
        reward = np.bincount(row, share * outcomes.discounted_reward).astype(float)
        onward, count = share * outcomes.discount * ~outcomes.ended, len(self.states.rows)
        future = csr_matrix((onward, (row, outcomes.final)), (len(pairs), count))
        state, option = (column[pairs] for column in self.pairs)
        best = np.full(count, -np.inf)
        np.maximum.at(best, state, reward / (1 - np.bincount(row, onward)))
        floor = float(np.min(best[state], initial=0))
        return pairs, PartialModel(count, state, option, reward, future.dot, floor, future)

    def patience(self) -> np.ndarray:
        """[N]: how often in a row each tried pair may change nothing by chance.

        If the features hide nothing, a repeat fails as often as a first try in the same state. An
        option gets endless patience unless a Cochran–Mantel–Haenszel test refutes that.
        """
        tries, _, stays, first, first_stays = self.record.sums.T
        share, option = stays / tries, self.pairs[1]
        surplus = np.bincount(option, first * share - first_stays)
        variance = np.bincount(option, first * (1 - first / tries) * share * (1 - share))
        hides = surplus > -ndtri(self._significance) * np.sqrt(np.maximum(variance, 1e-9))
        patience = patience_for((first_stays + 1) / (first + 1), self._significance)
        return np.where(hides[option], patience, np.inf)

    def _scale(self, by_pair: np.ndarray) -> None:
        pair = self.record.keys.searchsorted(self._outcomes.keys // MOST_ARRIVALS)
        self.record.sums *= by_pair[:, None]
        self._outcomes.sums *= by_pair[pair, None]
