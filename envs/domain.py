"""A domain whose table is known, and the part of it that a learner may see."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from .affordances import Affordances
from .layout import Layout
from .tables.dynamics import Dynamics
from .tables.options import Chain, Option, chain_of, stack

Completes = Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]
"""Whether each of N transitions (state, option, final state) completes an intent."""


@dataclass(frozen=True, eq=False)
class Task:
    """What a learner may know of a table in advance. It holds nothing of the dynamics.

    Attributes:
        num_states: S.
        num_options: O.
        intents: [S, I], whether ending in a state completes an intent. See also `completed`.
        discount: γ, for each step.
        max_steps: The cap on an option and on an episode.
    """

    num_states: int
    num_options: int
    intents: np.ndarray
    discount: float
    max_steps: int
    predicates: Mapping[int, Completes] = field(default_factory=dict)  # these overrule `intents`
    allowed: np.ndarray | None = None  # [S, O], if some state lacks some option

    def completed(self, batch: Any) -> np.ndarray:
        """[N, I]: the intents that each row completes.

        Args:
            batch: N `Transitions`.
        """
        return self.completes(batch.state, batch.option, batch.next_state)

    def completes(self, state: np.ndarray, option: np.ndarray, final: np.ndarray) -> np.ndarray:
        """[N, I]: the intents that each transition (state, option, final state) completes."""
        completed = self.intents[final]
        if self.predicates:
            shape = self.num_states, self.num_options, self.num_states
            keys = np.ravel_multi_index((state, option, final), shape)
            _, first, group = np.unique(keys, return_index=True, return_inverse=True)
            for intent, holds in self.predicates.items():
                completed[:, intent] = holds(state[first], option[first], final[first])[group]
        return completed


@dataclass(frozen=True, eq=False)
class Domain:
    """A finite MDP with options, intents and starts. `from_gymnasium` builds one.

    Attributes:
        name: Shown in progress lines and reports.
        intents: By name, the final states [S] that complete it.
        affordance_sets: By name, the sets that were made by hand.
        discount: γ, for each step.
        max_steps: The cap on an option and on an episode.
    """

    name: str
    dynamics: Dynamics
    options: tuple[Option, ...]
    intents: Mapping[str, np.ndarray]
    actor_starts: np.ndarray  # the states in which actors start options
    episode_starts: np.ndarray  # [S], the distribution that evaluation starts from
    success: np.ndarray  # [S]: an episode that ends in this state has succeeded
    discount: float = 0.99
    max_steps: int = 100
    affordance_sets: Mapping[str, Affordances] = field(default_factory=dict)
    illegal: np.ndarray | None = None  # [S, A]
    action_names: tuple[str, ...] = ()
    layout: Layout | None = None
    default_model: str = "tabular"
    least_steps: int = 100_000  # a default budget is no smaller
    predicates: Mapping[str, Completes] = field(default_factory=dict)  # of each `Intent`
    allowed: np.ndarray | None = None  # [S, O], if some state lacks some option
    success_sign: float | None = None  # that of the last reward, where success depends on it
    starts_estimated: bool = False  # `episode_starts` are frequencies
    _chains: dict[int, Chain] = field(default_factory=dict, init=False, repr=False)

    @property
    def num_states(self) -> int:
        return self.dynamics.num_states

    @property
    def num_options(self) -> int:
        return len(self.options)

    @property
    def option_names(self) -> list[str]:
        return [option.name for option in self.options]

    @cached_property
    def task(self) -> Task:
        intents = np.stack(list(self.intents.values()), axis=1)
        predicates = {list(self.intents).index(name): x for name, x in self.predicates.items()}
        sizes = self.num_states, self.num_options
        return Task(*sizes, intents, self.discount, self.max_steps, predicates, self.allowed)

    @cached_property
    def succeeds(self) -> np.ndarray:
        """[S, A, K]: the outcomes that end an episode in success."""
        step = self.dynamics
        paid = self.success_sign is None or np.sign(step.reward) == self.success_sign
        return step.terminal & self.success[step.next_state] & paid

    @cached_property
    def ongoing(self) -> np.ndarray:
        """[S]: whether an episode can be in a state and not be over."""
        return np.isin(np.arange(self.num_states), self.dynamics.reachable(self.episode_starts))

    def make_env(self) -> Any:
        """A Gymnasium environment that draws from the table, with the time limit."""
        from .tables.stepping import table_env  # Gymnasium takes its time to import

        return table_env(self.dynamics, self.episode_starts, self.max_steps)

    def solve(self, options: Iterable[int]) -> list[Chain]:
        """The Markov chain of each of these options. An option is solved once, on first use."""
        options = [int(option) for option in options]
        for option in options:
            if option not in self._chains:
                self._chains[option] = chain_of(self.options[option], self.dynamics)
        return [self._chains[option] for option in options]

    def chains(self, options: Iterable[int]) -> Chain:
        """The Markov chains of these options, stacked into one."""
        return stack(self.solve(options))
