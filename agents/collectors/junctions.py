"""The states in which a plan will have to choose, as far as an actor has seen."""

import numpy as np
from scipy.sparse import csgraph, csr_array

from ...envs import Domain, Transitions
from ...store.arrays import Stateful

MAX_PAIRS = 100_000  # that are looked through for each block


class Junctions(Stateful):
    """Where episodes start, and wherever pairs that have completed an intent lead from there.

    These are few of all states, so every option can have its chance in them, even one that has
    failed everywhere else.
    """

    STATE = ("_worked", "_ways")

    def __init__(self, domain: Domain) -> None:
        self._task, self._starts = domain.task, np.flatnonzero(domain.episode_starts)
        self._worked = np.zeros(0, np.int64)  # pairs, as state · O + option
        self._ways = np.zeros(0, np.int64)  # as state · S + final state
        self._states, self.mask = self._starts, domain.episode_starts > 0

    @staticmethod
    def are_few(domain: Domain) -> bool:
        return np.count_nonzero(domain.episode_starts) * domain.num_options <= MAX_PAIRS

    def newest(self) -> np.ndarray:
        """All of them or, if they make too many pairs, those farthest from a start."""
        return self._states[-(MAX_PAIRS // self._task.num_options) :]

    def add(self, block: Transitions) -> None:
        task, state = self._task, block.state.astype(np.int64)
        pair = state * task.num_options + block.option
        self._worked = np.union1d(self._worked, pair[task.completed(block).any(axis=1)])
        led = np.isin(pair, self._worked) & ~block.terminal
        ways = np.union1d(self._ways, (state * task.num_states + block.next_state)[led])
        if len(ways) > len(self._ways):
            self._ways = ways
            self.restored()

    def restored(self) -> None:
        count = self._task.num_states
        edges = [x.astype(np.int32) for x in np.divmod(self._ways, count)]
        graph = csr_array((np.ones(len(self._ways)), edges), shape=(count, count))
        distance = csgraph.dijkstra(graph, indices=self._starts, min_only=True)
        self.mask = np.isfinite(distance)
        self._states = np.argsort(distance, kind="stable")[: self.mask.sum()]
