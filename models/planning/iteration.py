"""Value iteration over the pairs of a partial model."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np
from scipy.sparse import csr_matrix, eye
from scipy.sparse.linalg import spsolve

JUMP_COST = 400  # solving for a policy's values takes as long as this many backups a state
NARROW = 16  # pairs in a state
ROUNDING = 1e-13  # of a value


@dataclass(frozen=True, eq=False)
class PartialModel:
    """An option model that speaks only of N state-option pairs, ordered by state.

    Attributes:
        state: [N]
        option: [N]
        reward: [N]
        future: From V [S] to E[γ^T V(s′)] [N], which is 0 where the episode ends.
        floor: The value of a state that has no pair.
        matrix: [N, S]: `future`, if the model has it as a sparse table.
    """

    num_states: int
    state: np.ndarray
    option: np.ndarray
    reward: np.ndarray
    future: Callable[[np.ndarray], np.ndarray]
    floor: float = 0.0
    matrix: csr_matrix | None = None


class Plan(NamedTuple):
    """What a planner finds, and what that cost.

    Attributes:
        values: [S]
        policy: [S], the greedy option, or -1 in a state that has no pair.
        iterations: The sweeps that it took.
        converged: Whether the values settled before the cap on sweeps.
        backups: The Q-values that it computed.
    """

    values: np.ndarray
    policy: np.ndarray
    iterations: int
    converged: bool
    backups: int


def below_one(discount: float) -> float:
    """What stands in for γ = 1 in a model, where a policy that loops needs a finite value."""
    return min(discount, 1 - 1e-10)


class Planner(Protocol):
    """Built from the settings `tolerance` and `max_iterations`."""

    def plan(self, model: PartialModel) -> Plan:
        """Finds values and a policy.

        Args:
            model: The pairs to choose among.
        """
        ...


@dataclass(frozen=True)
class ValueIteration:
    tolerance: float
    max_iterations: int

    def plan(self, model: PartialModel) -> Plan:
        return value_iteration(model, self.tolerance, self.max_iterations)


def backup(model: PartialModel, values: np.ndarray) -> np.ndarray:
    """The Bellman backup for options: Q(s, o) = r(s, o) + Σ γ^T P(s′ | s, o) V(s′)."""
    return model.reward + model.future(values)


def value_iteration(
    model: PartialModel, tolerance: float = 1e-4, max_iterations: int = 10_000
) -> Plan:
    """Sweeps from V = 0 until no value changes by `tolerance` or more.

    A model that knows no way out of some loop settles only as fast as γᵏ, which on a large map
    takes thousands of sweeps. So one with a `matrix` jumps to its policy's values whenever the
    sweeps have cost as much as a jump does, and after 50 at the latest. Small changes can still
    decide its policy, if rewards are tiny or γ is extreme, so it goes on jumping until they are
    also small beside each state's own value.

    Args:
        model: The pairs to choose among.
        tolerance: The least change that keeps it going.
        max_iterations: The cap on sweeps.
    """
    first = np.flatnonzero(np.diff(model.state, prepend=-1))
    if np.any(np.diff(model.state[first]) < 0):
        raise ValueError("The pairs of a PartialModel must be ordered by state.")
    count = len(first)  # of the states that have a pair
    known = slice(None) if count == model.num_states else model.state[first].astype(np.intp)
    values, policy = np.full(model.num_states, float(model.floor)), np.full(model.num_states, -1)
    values[known] = 0
    maximum = _maximum_by_state(first, len(model.state))
    between_jumps = min(JUMP_COST * count // max(len(model.state), 1) + 2, 50)
    q, iterations, small, settled, solved = model.reward, 0, False, not count, first[:0]
    while not settled and iterations < max_iterations:
        if model.matrix is not None and iterations and (small or iterations % between_jumps == 0):
            solved, before = _greedy(model, q, values), solved
            if settled := np.array_equal(solved, before):
                break
            values[known] = _policy_values(model, solved, known)
        q = backup(model, values)
        best = maximum(q)
        change = np.abs(best - values[known])
        values[known] = best
        iterations += 1
        if np.isnan(largest := change.max()):
            break
        small = settled = bool(largest < tolerance)
        if small and largest and model.matrix is not None:
            settled = _negligible(model, _greedy(model, q, values), change, best, tolerance)
    pairs = _greedy(model, q, values)
    policy[model.state[pairs]] = model.option[pairs]
    return Plan(values, policy, iterations, settled, iterations * len(q))


def _policy_values(model: PartialModel, pairs: np.ndarray, known: slice | np.ndarray) -> np.ndarray:
    """The values of the `known` states, if each always takes its one of `pairs`."""
    assert model.matrix is not None
    rows, outside = model.matrix[pairs], np.full(model.num_states, float(model.floor))
    outside[known] = 0
    system = eye(len(pairs), format="csr") - rows[:, known]
    return np.asarray(spsolve(system, model.reward[pairs] + rows @ outside))


def _negligible(
    model: PartialModel, pairs: np.ndarray, change: np.ndarray, values: np.ndarray, tolerance: float
) -> bool:
    """Whether changes like these, kept up for ever, add less than `tolerance` of each value."""
    share = tolerance * (1 - model.future(np.ones(model.num_states)).max())
    size = np.abs(values) + np.abs(model.reward[pairs])
    return bool(np.all(change <= max(share, ROUNDING) * size))


def _maximum_by_state(first: np.ndarray, pairs: int) -> Callable[[np.ndarray], np.ndarray]:
    """From Q [N] to its maximum in each state. `reduceat` is slow on many short stretches."""
    last = np.append(first[1:], pairs) - 1
    width = np.max(last - first, initial=0) + 1
    if width > NARROW:
        return lambda q: np.maximum.reduceat(q, first)
    table = np.minimum(first + np.arange(width)[:, None], last)
    return lambda q: q.take(table, mode="wrap").max(axis=0)


def _greedy(model: PartialModel, q: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Each state's first pair whose Q is the state's value."""
    best = np.flatnonzero(q == values[model.state])
    return best[np.diff(model.state[best], prepend=-1) > 0]
