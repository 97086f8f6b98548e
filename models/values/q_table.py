"""SMDP Q-learning in a table: the baseline that learns values with no model."""

from collections.abc import Callable

import numpy as np

from ...envs import Affordances, Task, Transitions
from ..counts.sparse import cells_of
from ..counts.tabular import PairTally
from ..planning.iteration import Plan
from ..planning.solved import Solved
from ..settings import Planning

Affordable = Callable[[np.ndarray, np.ndarray], np.ndarray]
"""Whether each (state, option) is."""


class QTable(PairTally):
    """Holds each tried pair's number of updates and its value."""

    def __init__(
        self, task: Task, planning: Planning, affordable: Affordable | None = None
    ) -> None:
        """Without `affordable`, every pair is."""
        super().__init__(task, width=2)
        self._at_once, self._decay = planning.q_batch, planning.q_decay
        self._affordable = affordable or (lambda state, option: np.ones(len(state), bool))

    def update(self, batch: Transitions, affordable: np.ndarray) -> dict[str, float]:
        """Q(s, o) moves toward r + γ^T max Q(s′, o′), over the affordable o′ that have a value.

        The newest rows go first, so that a reward can travel back along an episode.
        """
        batch = batch.rows(np.flatnonzero(affordable)[::-1])
        if not batch.size:
            return {}
        keys = self.pair_key(batch)
        self.add(keys, [np.zeros(batch.size)] * 2)
        places, (updates, q) = self.keys.searchsorted(keys), self.sums.T
        discount = self.task.discount ** batch.duration.astype(float) * ~batch.terminal
        final = batch.next_state.astype(np.int64)
        successors, (owner, _) = cells_of(self.keys, final, self.task.num_options)
        usable = self._affordable(*np.divmod(self.keys[successors], self.task.num_options))
        first = owner.searchsorted(np.arange(batch.size + 1))
        for start in range(0, batch.size, self._at_once):
            stop = min(start + self._at_once, batch.size)
            rows, span = slice(start, stop), slice(first[start], first[stop])
            known = usable[span] & (updates[successors[span]] > 0)
            best = np.full(stop - start, np.nan)
            np.fmax.at(best, owner[span][known] - start, q[successors[span][known]])
            targets = batch.discounted_reward[rows] + discount[rows] * np.nan_to_num(best)
            self._move(places[rows], targets)
        return {}

    def loosen(self, weight: float) -> None:
        """The values stay, and their step sizes grow again, whatever the `weight`."""
        self.sums[:, 0] = np.minimum(self.sums[:, 0], 1)

    def solve(self, affordances: Affordances) -> Solved:
        """The greedy policy over the affordable pairs that have a value. Ties go to the first."""
        state, option = np.divmod(self.keys, self.task.num_options)
        keep = affordances.contains(state, option)
        state, option, q = state[keep], option[keep], self.sums[keep, 1]
        ranked = np.lexsort((-q, state))
        best = ranked[np.diff(state[ranked], prepend=-1) > 0]
        values, policy = np.zeros(self.task.num_states), np.full(self.task.num_states, -1)
        values[state[best]], policy[state[best]] = q[best], option[best]
        return Solved(state, option, q, Plan(values, policy, 1, True, len(q)))

    def _move(self, places: np.ndarray, targets: np.ndarray) -> None:
        """A pair with several targets takes as many steps toward their mean."""
        places, group, times = np.unique(places, return_inverse=True, return_counts=True)
        updates, q = self.sums[places].T
        rate = (updates + (times + 1) / 2) ** -self._decay
        step = np.where(updates > 0, 1 - (1 - rate) ** times, 1)
        moved = q + step * (np.bincount(group, targets) / times - q)
        self.sums[places] = np.column_stack([updates + times, moved])
