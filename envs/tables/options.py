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
    name: str, dynamics: Dynamics, termination: Termination, discount: float, seed: int = 0
) -> Option:
    """The option that heads for a step that ends it, with ties broken by `seed` and the name."""

    def policy() -> np.ndarray:
        q = _action_values(dynamics, termination, discount)
        best = q >= q.max(axis=0) * (1 - 1e-6)
        rng = np.random.default_rng([seed, zlib.crc32(name.encode())])
        return np.argmax(best * (1 + rng.random(q.shape, np.float32)), axis=0)

    return Option(name, policy, termination)


def _action_values(dynamics: Dynamics, termination: Termination, discount: float) -> np.ndarray:
    """Value iteration on a reward of 1 for the ending step. Returns Q as [A, S]."""
    states, actions, _ = np.indices(dynamics.probability.shape, sparse=True)
    beta = np.asarray(termination(states, actions, dynamics.next_state), np.float32)
    reward = (dynamics.probability * beta).sum(-1).T.astype(np.float32, order="C")
    weight = discount * dynamics.probability * (1 - beta) * ~dynamics.terminal
    weight = weight.T.astype(np.float32, order="C")
    successor = dynamics.next_state.T.astype(np.intp, order="C")
    values = np.zeros(dynamics.num_states, np.float32)
    while True:
        q = reward + np.einsum("kas,kas->as", weight, values.take(successor, mode="wrap"))
        values, previous = q.max(axis=0), values
        if np.all(values - previous <= 1e-6 * values):
            return q


def chain_of(option: Option, dynamics: Dynamics) -> Chain:
    """Folds an option's policy and termination into the dynamics."""
    num_states, num_actions, width = dynamics.probability.shape
    states, policy = np.arange(num_states)[:, None], option.policy()
    if policy.ndim == 1:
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
