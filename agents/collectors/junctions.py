"""The states in which a plan will have to choose, as far as an actor has seen."""

import numpy as np
from scipy.sparse import csgraph, csr_array

from ...envs import Domain, Transitions
from ...models.interface import Arrays

MAX_PAIRS = 100_000  # that are looked through for each block


class Junctions:
    """Where episodes start, and wherever pairs that have completed an intent lead from there.

    These are few of all states, so every option can have its chance in them, even one that has
    failed everywhere else.
    """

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
        self._follow(np.union1d(self._ways, (state * task.num_states + block.next_state)[led]))

    def _follow(self, ways: np.ndarray) -> None:
        if len(ways) > len(self._ways):
            count, self._ways = self._task.num_states, ways
            edges = [x.astype(np.int32) for x in np.divmod(ways, count)]
            graph = csr_array((np.ones(len(ways)), edges), shape=(count, count))
            distance = csgraph.dijkstra(graph, indices=self._starts, min_only=True)
            self.mask = np.isfinite(distance)
            self._states = np.argsort(distance, kind="stable")[: self.mask.sum()]

    def save(self) -> Arrays:
        return {"worked": self._worked, "ways": self._ways}

    def restore(self, arrays: Arrays) -> None:
        self._worked = arrays.get("worked", self._worked)
        self._follow(arrays.get("ways", self._ways))
