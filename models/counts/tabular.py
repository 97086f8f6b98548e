"""A model and a classifier made of sparse counts. They grow with the pairs that were tried."""

import numpy as np
from scipy.sparse import csr_matrix

from ...envs import Affordances, Task, Transitions
from ...store.arrays import Stateful
from ..interface import Prediction, Training
from ..planning.iteration import PartialModel, below_one


class Tally(Stateful):
    """Sums of `width` numbers by integer key, with the keys kept sorted."""

    STATE = ("keys", "sums")

    def __init__(self, width: int) -> None:
        self.keys: np.ndarray = np.zeros(0, np.int64)
        self.sums: np.ndarray = np.zeros((0, width))

    def add(self, keys: np.ndarray, columns: list[np.ndarray]) -> None:
        keys, group = np.unique(keys, return_inverse=True)
        place = np.searchsorted(self.keys, keys)
        new = np.searchsorted(self.keys, keys, side="right") == place
        if new.any():
            self.keys = np.insert(self.keys, place[new], keys[new])
            self.sums = np.insert(self.sums, place[new], 0, axis=0)
        sums = np.column_stack([np.bincount(group, column, len(keys)) for column in columns])
        self.sums[place + np.cumsum(new) - new] += sums


class PairTally(Tally):
    """Its keys begin with a table's state and option."""

    def __init__(self, task: Task, width: int) -> None:
        super().__init__(width)
        self.task = task

    def pair_key(self, batch: Transitions) -> np.ndarray:
        return batch.state.astype(np.int64) * self.task.num_options + batch.option

    def pair_keys(self) -> np.ndarray:
        """Of each row of `sums`, whose first column counts tries."""
        return self.keys

    def loosen(self, weight: float) -> None:
        """Keeps all means, but makes each pair's tries count as `weight` tries at most."""
        _, row = np.unique(self.pair_keys(), return_inverse=True)
        tries = np.bincount(row, self.sums[:, 0])[row]
        self.sums *= (weight / np.maximum(tries, weight))[:, None]


class TabularModel(PairTally):
    """Averages by (s, o, s′, ended). It averages γ^T itself, so its discounting is exact."""

    def __init__(self, task: Task, training: Training | None = None) -> None:
        super().__init__(task, width=5)

    def update(self, batch: Transitions, affordable: np.ndarray) -> dict[str, float]:
        batch = batch.rows(affordable)
        keys = (self.pair_key(batch) * self.task.num_states + batch.next_state) * 2 + batch.terminal
        discount = below_one(self.task.discount) ** batch.duration.astype(float)
        tries = np.ones(batch.size)
        self.add(keys, [tries, discount, batch.duration, batch.reward, batch.discounted_reward])
        return {}

    def outcomes(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For each row of `sums`: the pair's key, the final state, and whether all ended."""
        return *np.divmod(self.keys // 2, self.task.num_states), self.keys % 2 == 1

    def pair_keys(self) -> np.ndarray:
        return self.outcomes()[0]

    def arrival(self, model: PartialModel, goal: np.ndarray) -> np.ndarray:
        """[N]: E[γ^T; s′ is in `goal`] for the pairs of one of its predictions."""
        pair, final, _ = self.outcomes()
        pairs, row = np.unique(pair, return_inverse=True)
        means = np.bincount(row, self.sums[:, 1] * goal[final]) / np.bincount(row, self.sums[:, 0])
        return means[pairs.searchsorted(model.state * self.task.num_options + model.option)]

    def predict(self, affordances: Affordances) -> Prediction:
        """Only tried pairs. A state without one is worth as little as the worst pair forever."""
        count, options = len(affordances.mask), self.task.num_options
        pair, final, ended = self.outcomes()
        keep = affordances.contains(*np.divmod(pair, options))
        final, goes_on = final[keep], ~ended[keep]
        pairs, row = np.unique(pair[keep], return_inverse=True)
        sums, shape = self.sums[keep].T, (len(pairs), count)
        shares = sums / np.bincount(row, sums[0])[row]
        _, discount, duration, reward, discounted = (np.bincount(row, x) for x in shares)
        transition = csr_matrix((shares[0], (row, final)), shape)
        future = csr_matrix((shares[1] * goes_on, (row, final)), shape)
        floor = float(np.min(discounted / (1 - discount), initial=0))
        state, option = np.divmod(pairs, options)
        model = PartialModel(count, state, option, discounted, future.dot, floor, future)
        return Prediction(model, duration, reward, lambda i, j: np.ravel(transition[i, j]))


class TabularClassifier(PairTally):
    """Each pair's own completion rate, shrunk toward its option's rate over all tried states.

    The option's rate is what states share: a few failures prune an option everywhere, and a
    success in one state brings back that pair alone.
    """

    def __init__(self, task: Task, training: Training) -> None:
        super().__init__(task, width=1 + task.intents.shape[1])
        self._priors = training

    def update(self, batch: Transitions, mask: np.ndarray) -> dict[str, float]:
        batch = batch.rows(mask)
        completed = self.task.completed(batch).T
        self.add(self.pair_key(batch), [np.ones(batch.size), *completed])
        return {}

    def scores(self, above: float) -> tuple[np.ndarray, np.ndarray]:
        count, priors = self.task.num_options, self._priors
        (state, option), (tries, *completions) = np.divmod(self.keys, count), self.sums.T
        pairs = np.bincount(option, minlength=count) + priors.untried_weight
        untried, tried = np.zeros(count), np.zeros(len(state))
        for completed in completions:
            rates = np.bincount(option, completed / tries, count)
            rate = (rates + priors.untried_weight * priors.untried_chance) / pairs
            untried = np.maximum(untried, rate)
            tried = np.maximum(tried, completed + priors.option_weight * rate[option])
        tried /= tries + priors.option_weight

        leader = untried.argmax()  # no state's best option scores less than this one does there
        least = min(above, tried[option == leader].min(initial=untried[leader]))
        wanted = untried >= least
        wanted[option[tried >= least]] = True
        scores = np.tile(untried[wanted].astype(np.float32), (self.task.num_states, 1))
        shown = wanted[option]
        scores[state[shown], np.cumsum(wanted)[option[shown]] - 1] = tried[shown]
        return np.flatnonzero(wanted), scores
