"""Values by SMDP Q-learning over the counts' state ids: the baseline that has no model."""

import numpy as np

from ...envs import Task, Transitions
from ...envs.simulators.experience import FeatureTask
from ...store.arrays import Stateful
from ..counts.features import MOST_STATES, FeatureCounts, Outcomes
from ..planning.iteration import Plan
from ..settings import Planning
from .interface import Values
from .q_table import QTable


class QLearning(Stateful):
    """Learns from each transition as it comes, and replays `backups` old ones before each plan."""

    STATE = ("_table", "_unusable", "_replays")

    def __init__(self, task: FeatureTask, planning: Planning, seed: int) -> None:
        ids = Task(MOST_STATES, task.num_options, np.zeros((0, 0)), task.discount, task.max_steps)
        self._table, self._options = QTable(ids, planning, self._is_usable), task.num_options
        self._backups, self._seed, self._replays = planning.backups, seed, 0
        self._unusable = np.zeros(0, np.int64)  # keys of pairs, as of the last plan

    def update(self, rows: Transitions) -> None:
        self._table.update(rows, rows.duration > 0)

    def replay(self, counts: FeatureCounts, outcomes: Outcomes, usable: np.ndarray) -> None:
        """Every pair is drawn as often. One that lagged would seem worse, and be tried less."""
        self._unusable, self._replays = counts.record.keys[~usable], self._replays + 1
        if not len(outcomes.pair):
            return
        rng = np.random.default_rng([self._seed, self._replays, *b"replay"])
        share = outcomes.count / outcomes.by_pair(1.0, len(usable))[outcomes.pair]
        drawn = outcomes.where(rng.choice(len(share), self._backups, p=share / share.sum()))
        state, option = (column[drawn.pair] for column in counts.pairs)
        rewards, ends = (drawn.reward, drawn.discounted_reward), (drawn.final, drawn.ended)
        self.update(Transitions(state, option, drawn.duration, *rewards, *ends, drawn.ended))

    def values(self, counts: FeatureCounts, outcomes: Outcomes, usable: np.ndarray) -> Values:
        q, best = np.full(len(usable), np.nan), np.full(len(counts.states.rows), np.nan)
        q[counts.record.keys.searchsorted(self._table.keys)] = self._table.sums[:, 1]
        np.fmax.at(best, counts.pairs[0][usable], q[usable])
        plan = Plan(np.nan_to_num(best), np.full(len(best), -1), 1, True, int(usable.sum()))
        return Values(q, float(plan.values.min(initial=0)), plan)

    def clear(self) -> None:
        self._table.keys, self._table.sums = self._table.keys[:0], self._table.sums[:0]
        self._unusable = self._unusable[:0]

    def forget(self, keep: np.ndarray) -> None:
        """The values stay, and their step sizes grow again."""
        updates = self._table.sums[:, 0]
        kept = updates * keep[self._table.keys % self._options]
        updates[:] = np.maximum(kept, np.minimum(updates, 1))

    def _is_usable(self, state: np.ndarray, option: np.ndarray) -> np.ndarray:
        return ~np.isin(state * self._options + option, self._unusable)
