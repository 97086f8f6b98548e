"""Collecting in a table: affordable pairs are drawn from all states, and executed side by side."""

import numpy as np
from scipy.sparse import csgraph, csr_array

from ...envs import Affordances, Domain, Transitions
from ...envs.tables.execution import Executor
from ...store.arrays import Arrays, Stateful
from ..actor import Acting
from ..messages import Guidance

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


class AnywhereCollector(Stateful):
    """Starts options in any state, as in the paper. A share of them are pruned ones."""

    MERGED = ("_junctions",)

    def __init__(self, domain: Domain, affordances: Affordances, acting: Acting) -> None:
        """`affordances` is the first set; later ones may use no options beyond its own."""
        self._acting = acting
        self._options, self._starts = affordances.options, domain.actor_starts
        self._executor = Executor(domain, self._options)
        self._column = np.zeros(domain.num_options, np.intp)
        self._column[self._options] = range(len(self._options))
        counted = domain.num_states if acting.least_tried else 0
        self._tries = np.zeros((counted, len(self._options)), np.int32)  # negative while pruned
        seeks = acting.least_tried and acting.exploration and Junctions.are_few(domain)
        self._junctions = Junctions(domain) if seeks else None
        self._take_up(affordances)

    def use(self, guidance: Guidance) -> None:
        assert guidance.affordances
        self._take_up(guidance.affordances)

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
        if self._junctions:
            inside = self._with_trials(rng, *inside, self._junctions.newest())
        state, option = (np.concatenate(parts) for parts in zip(inside, outside, strict=True))
        if len(outside[0]):
            order = rng.permutation(len(state))
            state, option = state[order], option[order]
        executor = self._executor
        execute = executor.execute_with_suffixes if acting.intra_option else executor.execute
        block = execute(state, option, int(rng.integers(2**32)))
        if acting.least_tried:
            self._count_tries(block)
        if self._junctions:
            self._junctions.add(block)
        return block

    def _count_tries(self, block: Transitions) -> None:
        """The model learns nothing from a pruned pair, so one that comes back counts as untried."""
        pair = block.state, self._column[block.option]
        inside, before = self._affordances.contains(block.state, block.option), self._tries[pair]
        self._tries[pair] = np.where(inside, np.maximum(before, 0), -np.abs(before))
        np.add.at(self._tries, pair, np.where(inside, np.int32(1), np.int32(-1)))

    def _repeats(self, state: np.ndarray, option: np.ndarray) -> np.ndarray:
        """The tries of affordable pairs. Those off the junctions can wait, and get one more."""
        tries = np.maximum(self._tries[state, self._column[option]], 0)
        return tries + ~self._junctions.mask[state] if self._junctions else tries

    def _with_trials(
        self, rng: np.random.Generator, state: np.ndarray, option: np.ndarray, where: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Lets pruned options be tried where a plan has to choose, so that none is lost by mistake.

        In the block's pairs, those that have had most tries give way to the least tried pruned
        ones of the states `where`. A pruned pair gets its n-th try once the pair that it replaces
        has had over (n − 1)².
        """
        acting, tries = self._acting, self._repeats(state, option)
        if tries.max(initial=0) <= 0:
            return state, option
        at, trial = (x.ravel() for x in np.meshgrid(where, self._options))
        pruned = ~self._affordances.contains(at, trial)
        at, trial = at[pruned], trial[pruned]
        size = min(int(acting.trial_share * acting.exploration * acting.block_size), len(state))
        had = np.abs(self._tries[at, self._column[trial]])
        best = _least(rng, had, size)
        place = np.argsort(-tries, kind="stable")[: len(best)]
        due = tries[place] > had[best].astype(float) ** 2
        state[place[due]], option[place[due]] = at[best[due]], trial[best[due]]
        return state, option

    def _choose(self, rng: np.random.Generator, size: int) -> tuple[np.ndarray, np.ndarray]:
        if self._acting.least_tried:
            pair = np.resize(_least(rng, self._repeats(self._state, self._option), size), size)
        else:  # a start state uniformly, then an affordable option uniformly
            start = rng.integers(len(self._first), size=size)
            pair = self._first[start] + (rng.random(size) * self._count[start]).astype(np.intp)
        return self._state[pair], self._option[pair]

    def _explore(self, rng: np.random.Generator, size: int) -> tuple[np.ndarray, np.ndarray]:
        """Up to `size` pairs outside the set, so that a wrongly pruned one can come back."""
        if size == 0:
            return self._state[:0], self._option[:0]
        draws = self._acting.pruned_draws * size
        state, option = rng.choice(self._starts, draws), rng.choice(self._options, draws)
        pair = np.flatnonzero(~self._affordances.contains(state, option))
        if self._acting.least_tried:
            tries = self._tries[state[pair], self._column[option[pair]]]
            pair = pair[_least(rng, np.abs(tries), size)]
        return state[pair[:size]], option[pair[:size]]

    def single_steps(self) -> None:
        return None

    def close(self) -> None:
        pass

    def save(self) -> Arrays:
        """Only the pairs that were tried, as a large map has hundreds of millions."""
        tried = np.flatnonzero(self._tries)
        return super().save() | {"tried": tried, "tries": self._tries.take(tried)}

    def restore(self, arrays: Arrays) -> None:
        super().restore(arrays)
        self._tries.put(arrays["tried"], arrays["tries"])


def _least(rng: np.random.Generator, tries: np.ndarray, size: int) -> np.ndarray:
    """The places of the `size` least numbers, in ascending order, with ties broken at random."""
    rank = tries + rng.random(len(tries))
    best = np.argpartition(rank, size)[:size] if size < len(rank) else np.arange(len(rank))
    return best[np.argsort(rank[best])]
