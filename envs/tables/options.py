"""Options (Section 2), and the Markov chain that each one makes of the dynamics."""

import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from .dynamics import Dynamics

Termination = Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]
"""β: the chance that a step (state, action, next state) ends the option. Arrays broadcast."""


@dataclass(frozen=True, eq=False)
class Option:
    """An option that may start anywhere. Its policy is built only when somebody needs it."""

    name: str
    policy: Callable[[], np.ndarray]  # an action per state [S], or probabilities [S, A]
    termination: Termination
    definition: tuple[np.ndarray, ...] = ()  # the tables that a user gave for it


class Chain(NamedTuple):
    """What one step of an option can do: [S, M] for one option, [K, S, M] for K of them."""

    outcome: np.ndarray  # index into the flattened tables of `Dynamics`
    probability: np.ndarray
    stops: np.ndarray  # the option ends with this step, by β or with the episode


def primitive(name: str, action: int, num_states: int) -> Option:
    """An action as a one-step option."""
    return Option(name, lambda: np.full(num_states, action), lambda s, a, s2: np.ones(s2.shape))


def solved(
    name: str,
    dynamics: Dynamics,
    termination: Termination,
    discount: float,
    seed: int = 0,
    precision: type[np.floating] = np.float32,
) -> Option:
    """The option whose policy heads for a step that ends it, found by value iteration.

    Ties are broken by `seed` and the name. Single precision is faster, and will do where 1 − γ is
    above 1e-4 and γ to the power of the longest way above 1e-30.
    """
    # A wasted step costs a share 1 − γ of the value, and must never pass for a tie.
    tie = min(1e-6, 1e-4 * (1 - discount)) if precision is np.float64 else 1e-6

    def policy() -> np.ndarray:
        q = _action_values(dynamics, termination, discount, precision, tie)
        best = q >= q.max(axis=0) * (1 - tie)
        if dynamics.available is not None:
            best &= dynamics.available.T
        rng = np.random.default_rng([seed, zlib.crc32(name.encode())])
        return np.argmax(best * (1 + rng.random(q.shape, np.float32)), axis=0)

    return Option(name, policy, termination)


def heading_for(
    name: str, dynamics: Dynamics, termination: Termination, discount: float, max_steps: int
) -> Option:
    """An option as `solved` gives it, for any discount.

    A discount that is too near 0 or 1 for double precision is replaced by the nearest that works.
    """
    least = 1e-200 ** (1 / min(max_steps, dynamics.num_states))
    discount = min(max(discount, least), 1 - 1e-8)
    return solved(name, dynamics, termination, discount, precision=np.float64)


def _action_values(
    dynamics: Dynamics,
    termination: Termination,
    discount: float,
    precision: type[np.floating],
    tolerance: float,
) -> np.ndarray:
    """Value iteration on a reward of 1 for the ending step. Returns Q as [A, S]."""
    states, actions, _ = np.indices(dynamics.probability.shape, sparse=True)
    beta = np.asarray(termination(states, actions, dynamics.next_state), precision)
    reward = (dynamics.probability * beta).sum(-1).T.astype(precision, order="C")
    weight = discount * dynamics.probability * (1 - beta) * ~dynamics.terminal
    weight = weight.T.astype(precision, order="C")
    successor = dynamics.next_state.T.astype(np.intp, order="C")
    values = np.zeros(dynamics.num_states, precision)
    while True:
        q = reward + np.einsum("kas,kas->as", weight, values.take(successor, mode="wrap"))
        values, previous = q.max(axis=0), values
        if np.all(values - previous <= tolerance * values):
            return q


def chain_of(option: Option, dynamics: Dynamics) -> Chain:
    """Folds an option's policy and termination into the dynamics."""
    num_states, num_actions, width = dynamics.probability.shape
    states, policy = np.arange(num_states)[:, None], option.policy()
    if policy.ndim == 1:
        if dynamics.available is not None:  # no set holds such a pair, but an actor may explore it
            offered = dynamics.available[np.arange(num_states), policy]
            policy = np.where(offered, policy, dynamics.available.argmax(axis=1))
        action, chance = policy[:, None], 1.0
    else:
        action, chance = np.arange(num_actions)[None].repeat(width, 1), policy.repeat(width, 1)
    branch = np.arange(action.size if policy.ndim == 2 else width) % width
    outcome = ((states * num_actions + action) * width + branch).astype(np.int32)
    probability = chance * dynamics.probability.take(outcome)
    beta = option.termination(states, action, dynamics.next_state.take(outcome))
    beta = np.where(dynamics.terminal.take(outcome), 1.0, beta)
    if np.all((beta == 0) | (beta == 1)):
        return Chain(outcome, probability, beta == 1)
    return Chain(
        np.hstack([outcome, outcome]),
        np.hstack([probability * beta, probability * (1 - beta)]),
        np.hstack([np.ones(beta.shape, bool), np.zeros(beta.shape, bool)]),
    )


def stack(chains: Sequence[Chain]) -> Chain:
    """Pads chains to one width with branches of probability 0, and stacks them."""
    width = max(chain.outcome.shape[1] for chain in chains)

    def padded(array: np.ndarray) -> np.ndarray:
        missing = width - array.shape[1]
        return np.pad(array, ((0, 0), (0, missing))) if missing else array

    return Chain(*(np.stack([padded(a) for a in arrays]) for arrays in zip(*chains, strict=True)))
