"""Value iteration over the pairs of a partial model."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np


@dataclass(frozen=True, eq=False)
class PartialModel:
    """An option model that speaks only of N state-option pairs, ordered by state."""

    num_states: int
    state: np.ndarray  # [N]
    option: np.ndarray  # [N]
    reward: np.ndarray  # [N]
    future: Callable[[np.ndarray], np.ndarray]  # V [S] to E[γ^T V(s′)] [N]; 0 if the episode ends
    floor: float = 0.0  # the value of a state that has no pair


class Plan(NamedTuple):
    values: np.ndarray  # [S]
    policy: np.ndarray  # [S]: the greedy option, or -1 in a state that has no pair
    iterations: int
    converged: bool
    backups: int  # Q-values computed


def backup(model: PartialModel, values: np.ndarray) -> np.ndarray:
    """The Bellman backup for options: Q(s, o) = r(s, o) + Σ γ^T P(s′ | s, o) V(s′)."""
    return model.reward + model.future(values)


def value_iteration(
    model: PartialModel, tolerance: float = 1e-4, max_iterations: int = 10_000
) -> Plan:
    """Sweeps from V = 0 until no value changes by `tolerance` or more."""
    first = np.flatnonzero(np.diff(model.state, prepend=-1))
    known = model.state[first].astype(np.intp)
    values, policy = np.full(model.num_states, model.floor), np.full(model.num_states, -1)
    values[known] = 0
    q, iterations, change = model.reward, 0, np.inf if len(known) else 0.0
    while change >= tolerance and iterations < max_iterations:
        q = backup(model, values)
        best = np.maximum.reduceat(q, first)
        change = np.abs(best - values[known]).max()
        values[known] = best
        iterations += 1
    greedy = np.flatnonzero(q == values[model.state])[::-1]
    policy[model.state[greedy]] = model.option[greedy]  # the last write, so the first option, wins
    return Plan(values, policy, iterations, bool(change < tolerance), iterations * len(q))
