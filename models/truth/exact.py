"""Exact option models, by dynamic programming on the true dynamics. Learners never see them."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.sparse import coo_array, csr_matrix, eye
from scipy.sparse.linalg import spsolve

from ...envs import Affordances, Domain, Task
from ..planning.iteration import PartialModel, below_one
from ..sets import allowed_part
from .performance import decisions

NEGLIGIBLE = 1e-13  # a chance of still running at which an option counts as over


@dataclass(frozen=True, eq=False)
class SMDP:
    """Multi-time models of K options. Row s·K + k of a matrix is `options[k]` started in s."""

    options: np.ndarray  # [K]
    discounted_transition: csr_matrix  # [S·K, S]: Σₜ γᵗ P(s′, t, the episode goes on | s, o)
    discount: np.ndarray  # [S, K]: E[γ^T]
    discounted_reward: np.ndarray  # [S, K]

    def row(self, state: np.ndarray, option: np.ndarray) -> np.ndarray:
        return state * len(self.options) + np.searchsorted(self.options, option)

    def partial(self, affordances: Affordances | None = None) -> PartialModel:
        """The model of the affordable pairs (by default all), ready for `value_iteration`."""
        count = len(self.discount)
        state, option = (affordances or Affordances.everywhere(count, self.options)).pairs
        rows = self.row(state, option)
        matrix, reward = self.discounted_transition[rows], self.discounted_reward.take(rows)
        return PartialModel(count, state, option, reward, matrix.dot, matrix=matrix)

    def policy_values(self, policy: np.ndarray, tied: Affordances | None = None) -> np.ndarray:
        """The discounted value [S] of deciding by `policy`, or uniformly among `tied` pairs."""
        state, option, chance = decisions(policy, tied)
        shape = len(policy), self.discounted_reward.size
        choose = csr_matrix((chance, (state, self.row(state, option))), shape)
        system = eye(len(policy), format="csr") - choose @ self.discounted_transition
        return np.asarray(spsolve(system, choose @ self.discounted_reward.ravel()))

    def best_policy(self, affordable: np.ndarray | bool = True) -> np.ndarray:
        """An optimal policy [S] over the pairs of a mask [S, K], by policy iteration."""
        reward = np.where(affordable, self.discounted_reward, -np.inf)
        states, choice = np.arange(len(reward)), reward.argmax(axis=1)
        while True:
            values = self.policy_values(self.options[choice])
            q = reward + (self.discounted_transition @ values).reshape(reward.shape)
            better = q.max(axis=1) > q[states, choice] + 1e-11 * np.abs(values).max()
            if not better.any():
                return self.options[choice]
            choice[better] = q[better].argmax(axis=1)


@dataclass(frozen=True, eq=False)
class ExactModel(SMDP):
    """The true SMDP, and beside it the undiscounted quantities that Eq. 5 learns."""

    transition: csr_matrix  # [S·K, S]: P(s′ | s, o)
    duration: np.ndarray  # [S, K]: E[T]
    reward: np.ndarray  # [S, K]: the expected sum of rewards
    task: Task

    def partial(self, affordances: Affordances | None = None) -> PartialModel:
        everything = Affordances.everywhere(len(self.discount), self.options)
        return super().partial(affordances or allowed_part(everything, self.task))

    def completed(self) -> tuple[coo_array, np.ndarray]:
        """The N entries of `transition`, and the intents [N, I] that each completes."""
        entries = coo_array(self.transition)
        state, column = np.divmod(entries.row, len(self.options))
        return entries, self.task.completes(state, self.options[column], entries.col)

    def completion_by_intent(self) -> np.ndarray:
        """[S·K, I]: the chance that a pair completes each intent."""
        entries, completed = self.completed()
        chances = [
            np.bincount(entries.row, entries.data * x, self.reward.size) for x in completed.T
        ]
        return np.column_stack(chances)

    def completion(self) -> np.ndarray:
        """[S, K]: the largest chance, over intents, that a pair completes one."""
        chance = self.completion_by_intent().max(axis=1).reshape(self.reward.shape)
        return chance if self.task.allowed is None else chance * self.task.allowed[:, self.options]


class Ending(NamedTuple):
    """What happens on step `time` of each pair. Rows are as in `SMDP`."""

    time: int
    final: csr_matrix  # [S·K, 2S]: P(T = time, s′); columns S and up are ends of the episode
    reward: np.ndarray  # [S·K]: the expected reward of this step, 0 once the option is over


def endings(domain: Domain, options: np.ndarray) -> Iterator[Ending]:
    """The joint distribution of duration and final state, one duration at a time."""
    dynamics, count, width = domain.dynamics, domain.num_states, len(options)
    outcome, probability, stops = (
        table.swapaxes(0, 1).reshape(count * width, -1) for table in domain.chains(options)
    )
    row = np.broadcast_to(np.arange(count * width)[:, None], outcome.shape)
    arrival = dynamics.next_state.take(outcome).astype(np.intp)
    column = arrival + count * dynamics.terminal.take(outcome)

    def matrix(where: np.ndarray, columns: np.ndarray, size: int) -> csr_matrix:
        where = where & (probability > 0)
        return csr_matrix((probability[where], (row[where], columns[where])), (len(row), size))

    goes_on = matrix(~stops, arrival * width + row % width, len(row))
    final = matrix(stops, column, 2 * count)
    reward = (probability * dynamics.reward.take(outcome)).sum(axis=1)
    running = np.ones(len(row))
    for time in range(1, domain.max_steps + 1):
        running = goes_on @ running
        if time == domain.max_steps:  # the cap ends the rest wherever they are
            capped = csr_matrix(eye(len(row)).multiply(running > NEGLIGIBLE))
            for _ in range(time - 1):
                capped = capped @ goes_on
            final = final + capped @ matrix(~stops, column, 2 * count)
        yield Ending(time, final, reward)
        if running.max() <= NEGLIGIBLE:
            return
        final, reward = goes_on @ final, goes_on @ reward


def exact_model(
    domain: Domain, options: np.ndarray | None = None, discount: float | None = None
) -> ExactModel:
    """The true model of options, with the cap on an option's length.

    Args:
        domain: One with a table.
        options: Their ascending indices. Default: all.
        discount: Default: the domain's.
    """
    options = np.arange(domain.num_options) if options is None else np.asarray(options)
    count, gamma = domain.num_states, below_one(domain.discount if discount is None else discount)
    final = discounted = csr_matrix((count * len(options), 2 * count))
    duration, reward, discounted_reward = np.zeros((3, count * len(options)))
    for time, ending, step_reward in endings(domain, options):
        final, discounted = final + ending, discounted + gamma**time * ending
        duration += time * (ending @ np.ones(2 * count))
        reward += step_reward
        discounted_reward += gamma ** (time - 1) * step_reward
    final, discounted = csr_matrix(final), csr_matrix(discounted)
    return ExactModel(
        options=options,
        discounted_transition=discounted[:, :count],
        discount=(discounted @ np.ones(2 * count)).reshape(count, -1),
        discounted_reward=discounted_reward.reshape(count, -1),
        transition=final[:, :count] + final[:, count:],
        duration=duration.reshape(count, -1),
        reward=reward.reshape(count, -1),
        task=domain.task,
    )


def exact_model_is_cheap(domain: Domain) -> bool:
    """Whether the exact model of all options takes seconds, not minutes or gigabytes."""
    pairs = domain.num_states * domain.num_options
    return pairs <= (1e6 if domain.dynamics.deterministic else 2e7 / domain.num_states)
