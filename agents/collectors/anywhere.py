"""Collecting in a table: affordable pairs are drawn from all states, and executed side by side."""

import numpy as np

from ...envs import Affordances, Domain, Transitions
from ...envs.tables.execution import Executor
from ...models.interface import Arrays
from ..actor import Acting
from ..messages import unpack

CANDIDATES = 16  # unaffordable pairs drawn for each least-tried one that is explored


class AnywhereCollector:
    def __init__(self, domain: Domain, affordances: Affordances, acting: Acting) -> None:
        """`affordances` is the first set; later ones may use no options beyond its own."""
        self._acting = acting
        self._options, self._starts = affordances.options, domain.actor_starts
        self._executor = Executor(domain, self._options)
        self._column = np.zeros(domain.num_options, np.intp)
        self._column[self._options] = range(len(self._options))
        counted = domain.num_states if acting.least_tried else 0
        self._tries = np.zeros((counted, len(self._options)), np.int32)
        self._take_up(affordances)

    def use(self, guidance: Arrays) -> None:
        self._take_up(unpack(guidance))

    def _take_up(self, affordances: Affordances) -> None:
        start, column = np.nonzero(affordances.mask[self._starts])
        self._affordances = affordances
        self._state = self._starts.astype(np.int32)[start]
        self._option = affordances.options.astype(np.int32)[column]
        self._first = np.flatnonzero(np.diff(start, prepend=-1))  # each state's first pair
        self._count = np.diff(self._first, append=len(start))

    def collect(self, rng: np.random.Generator) -> Transitions:
        acting = self._acting
        outside = self._explore(rng, rng.binomial(acting.block_size, acting.exploration))
        inside = self._choose(rng, acting.block_size - len(outside[0]))
        state, option = (np.concatenate(parts) for parts in zip(inside, outside, strict=True))
        if len(outside[0]):
            order = rng.permutation(len(state))
            state, option = state[order], option[order]
        executor = self._executor
        execute = executor.execute_with_suffixes if acting.intra_option else executor.execute
        block = execute(state, option, int(rng.integers(2**32)))
        if acting.least_tried:
            np.add.at(self._tries, (block.state, self._column[block.option]), np.int32(1))
        return block

    def _choose(self, rng: np.random.Generator, size: int) -> tuple[np.ndarray, np.ndarray]:
        if self._acting.least_tried:
            pair = np.resize(self._least_tried(rng, self._state, self._option, size), size)
        else:  # a start state uniformly, then an affordable option uniformly
            start = rng.integers(len(self._first), size=size)
            pair = self._first[start] + (rng.random(size) * self._count[start]).astype(np.intp)
        return self._state[pair], self._option[pair]

    def _explore(self, rng: np.random.Generator, size: int) -> tuple[np.ndarray, np.ndarray]:
        """Up to `size` pairs outside the set, so that a wrongly pruned one can come back."""
        if size == 0:
            return self._state[:0], self._option[:0]
        state = rng.choice(self._starts, CANDIDATES * size)
        option = rng.choice(self._options, CANDIDATES * size)
        pair = np.flatnonzero(~self._affordances.contains(state, option))
        if self._acting.least_tried:
            pair = pair[self._least_tried(rng, state[pair], option[pair], size)]
        return state[pair[:size]], option[pair[:size]]

    def _least_tried(
        self, rng: np.random.Generator, state: np.ndarray, option: np.ndarray, size: int
    ) -> np.ndarray:
        rank = self._tries[state, self._column[option]] + rng.random(len(state))
        best = np.argpartition(rank, size)[:size] if size < len(rank) else np.arange(len(rank))
        return best[np.argsort(rank[best])]

    def save(self) -> Arrays:
        tried = np.flatnonzero(self._tries)
        return {"tried": tried, "tries": self._tries.take(tried)}

    def restore(self, arrays: Arrays) -> None:
        self._tries.put(arrays["tried"], arrays["tries"])
