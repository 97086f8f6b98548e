"""Intents about whole trajectories, and the trajectory probabilities of Section 3.1."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_matrix

from ...envs import Domain
from .intents import TRAJECTORY, Intents, Stated, Statement, induce, per_pair, read
from .truth import Truth, truth_of


class _Steps(NamedTuple):
    """The steps of all trajectories, end to end."""

    option: np.ndarray
    time: np.ndarray  # from 0
    last: np.ndarray
    state: np.ndarray
    action: np.ndarray
    arrival: np.ndarray


def trajectory_intents(domain: Domain, intent: Statement[Sequence[int]]) -> Intents:
    """Intents about every step that an option takes.

    Args:
        domain: One with a table.
        intent: As for `final_state_intents`, with a tuple (s₀, a₀, s₁, …, sₜ) as the outcome.
    """
    truth, stated = truth_of(domain), read(domain, intent)
    row, wanted, steps = stated.row, stated.probability, _steps(stated, truth.horizon)
    first, final = np.flatnonzero(steps.time == 0), steps.arrival[steps.last]
    duration = stated.length // 2
    chance, reward, terminal = _weigh(truth, steps)
    true = np.multiply.reduceat(chance, first)  # P_o(τ)
    returns = np.add.reduceat(domain.discount**steps.time * reward, first)  # G(τ)
    discounted = wanted * domain.discount**duration
    largest = truth.largest_return.flatten()
    np.maximum.at(largest, row, abs(returns) * (wanted > 0))
    intended = csr_matrix((wanted, (row, truth.column(duration, final))), truth.timed.shape)
    return induce(
        truth,
        TRAJECTORY,
        row=row,
        unmet=np.maximum(wanted - true, 0),
        transition=truth.by_state(row, final, discounted * (1 - terminal[steps.last])),
        difference=intended - truth.timed,
        discount=per_pair(truth, row, discounted),
        reward=per_pair(truth, row, wanted * returns),
        largest_return=largest.reshape(truth.largest_return.shape),
    )


def _steps(stated: Stated, horizon: int) -> _Steps:
    domain, duration = stated.domain, stated.length // 2
    stated.require(
        (stated.length % 2 == 1) & (duration >= 1) & (duration <= horizon),
        f"give trajectories (state, action, state, …, state) of 1 to {horizon} steps",
    )
    owner, first = np.repeat(np.arange(len(duration)), duration), np.cumsum(duration) - duration
    position = 2 * np.arange(len(owner)) + owner
    state, action, arrival = (stated.numbers[position + offset] for offset in range(3))
    start, option = np.divmod(stated.row, domain.num_options)
    stated.require(state[first] == start, "give trajectories that start in that state")
    states, actions = domain.num_states, domain.dynamics.num_actions
    known = (action >= 0) & (action < actions) & (arrival >= 0) & (arrival < states)
    stated.require(
        np.logical_and.reduceat(known, first),
        f"use the states 0 to {states - 1} and the actions 0 to {actions - 1}",
    )
    time = np.arange(len(owner)) - first[owner]
    return _Steps(option[owner], time, time + 1 == duration[owner], state, action, arrival)


def _weigh(truth: Truth, steps: _Steps) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each step: π·P·(β or 1 − β), its expected reward, and the chance that the episode ends.

    A step that the option never takes is paid as the dynamics pay it. One that the dynamics rule
    out is paid r(s, a).
    """
    domain, dynamics = truth.domain, truth.domain.dynamics
    chains = domain.chains(range(domain.num_options))
    outcome, probability, stops = (table[steps.option, steps.state] for table in chains)
    action = dynamics.action_of(outcome)
    capped = steps.time + 1 == domain.max_steps
    by_option = probability * (
        (action == steps.action[:, None])
        & (dynamics.next_state.take(outcome) == steps.arrival[:, None])
        & ((stops == steps.last[:, None]) | capped[:, None])
    )
    taken = steps.state, steps.action
    by_action = dynamics.probability[taken]
    by_dynamics = by_action * (dynamics.next_state[taken] == steps.arrival[:, None])

    def expected(table: np.ndarray, otherwise: np.ndarray) -> np.ndarray:
        otherwise = _mean(table[taken], by_dynamics, otherwise)
        return _mean(table.take(outcome), by_option, otherwise)

    reward = expected(dynamics.reward, (by_action * dynamics.reward[taken]).sum(axis=1))
    terminal = expected(dynamics.terminal, truth.ends_episode[steps.arrival])
    return by_option.sum(axis=1), reward, terminal


def _mean(values: np.ndarray, weights: np.ndarray, otherwise: np.ndarray) -> np.ndarray:
    total = weights.sum(axis=1)
    return np.divide((values * weights).sum(axis=1), total, out=1.0 * otherwise, where=total > 0)
