"""How a policy does in the true environment, in exact expectation, and the limits of that."""

from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csgraph, csr_matrix

from ...envs import Affordances, Domain

MAX_WORK = 5_000_000  # outcomes looked at for one limit of the return


class Performance(NamedTuple):
    success_rate: float | None  # None where the domain has no success
    mean_return: float
    episode_length: float
    illegal_actions: float


def measure_policy(
    domain: Domain, policy: np.ndarray, tied: Affordances | None = None
) -> Performance:
    """Runs a policy call-and-return from every start at once, for `domain.max_steps` steps.

    The pair (active option, state) is a Markov chain. Pushing the start distribution through it
    gives what infinitely many episodes would average to.

    Args:
        domain: One with a table.
        policy: [S], an option for each state.
        tied: A state that has such pairs chooses uniformly among them instead.
    """
    dynamics = domain.dynamics
    outcome, probability, entry, step, draw = _chain(domain, policy, tied)
    mass = np.bincount(entry, domain.episode_starts, step.shape[0])
    visits = _visits(step, draw, mass, domain.max_steps)[: len(outcome)]
    live = np.flatnonzero(visits)
    weight, outcome = visits[live, None] * probability[live], outcome[live]
    illegal = domain.illegal
    per_step = (
        domain.succeeds.take(outcome),
        dynamics.reward.take(outcome),
        1,
        0 if illegal is None else illegal.take(outcome // dynamics.probability.shape[2]),
    )
    success, *rest = (round(float((weight * x).sum()), 9) for x in per_step)
    return Performance(success if domain.success.any() else None, *rest)


def can_end(domain: Domain, policy: np.ndarray, tied: Affordances | None) -> np.ndarray:
    """[S]: whether the policy has any chance to end an episode from each state, given time."""
    outcome, probability, entry, step, draw = _chain(domain, policy, tied)
    (last,) = (domain.dynamics.terminal.take(outcome) & (probability > 0)).any(axis=1).nonzero()
    return np.isfinite(csgraph.dijkstra((step + draw).T, indices=last, min_only=True))[entry]


def decisions(
    policy: np.ndarray, tied: Affordances | None
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The states and options of the pairs that a policy chooses, and the chance of each."""
    state, option = np.arange(len(policy)), np.asarray(policy)
    if tied is not None:
        sure = ~tied.mask.any(axis=1)
        state, option = np.r_[state[sure], tied.pairs[0]], np.r_[option[sure], tied.pairs[1]]
    return state, option, 1 / np.bincount(state)[state]


def _chain(domain: Domain, policy: np.ndarray, tied: Affordances | None) -> tuple[Any, ...]:
    """The Markov chain of a policy. Its N nodes are (active option, state), and S more draw ties.

    Returns:
        The outcomes of each node's step and their chances, both [N, M]; the node [S] at which a
        state's choice is made; and the matrices of steps and of draws.
    """
    dynamics, count = domain.dynamics, domain.num_states
    state, option, chance = decisions(policy, tied)
    options, slot = np.unique(option, return_inverse=True)
    outcome, probability, stops = (x.reshape(-1, x.shape[-1]) for x in domain.chains(options))
    node = np.broadcast_to(np.arange(len(outcome))[:, None], outcome.shape)
    arrival, terminal = dynamics.next_state.take(outcome), dynamics.terminal.take(outcome)
    # An option that stops leads to the next one's node or, in a tie, to a node that draws it.
    chosen, drawn, shape = slot * count + state, chance < 1, (len(node) + count,) * 2
    entry = len(node) + np.arange(count)
    entry[state[~drawn]] = chosen[~drawn]
    successor = np.where(stops, entry[arrival], node // count * count + arrival)
    edge = ~terminal & (probability > 0)
    step = csr_matrix((probability[edge], (node[edge], successor[edge])), shape)
    draw = csr_matrix((chance[drawn], (entry[state[drawn]], chosen[drawn])), shape)
    return outcome, probability, entry, step, draw


def _visits(step: csr_matrix, draw: csr_matrix, mass: np.ndarray, steps: int) -> np.ndarray:
    """How often each node of a chain is visited in `steps` steps. Edges of `draw` take no time."""
    live = np.isfinite(csgraph.dijkstra(step + draw, indices=np.flatnonzero(mass), min_only=True))
    step, draw = (matrix[live][:, live].T.tocsr() for matrix in (step, draw))
    mass, visits, everywhere = mass[live], np.zeros(live.sum()), np.zeros(len(mass))
    for _ in range(steps):
        if draw.nnz:
            mass += draw @ mass
        visits += mass
        mass = step @ mass
        if not mass.any():
            break
    everywhere[live] = visits
    return everywhere


def limits(domain: Domain) -> dict[str, tuple[float, float]]:
    """The least and the most that each column of the evaluator's log can be in this domain.

    Confidence intervals are cut to these limits.
    """
    found = {
        "mean_return": (0 - _best_return(domain, -1), _best_return(domain, +1)),
        "episode_length": (1, domain.max_steps),
        "illegal_actions": (0, domain.max_steps),
        "affordance_set_size": (0, domain.num_states * domain.num_options),
    }
    if domain.discount < 1:
        span = np.ptp(np.append(domain.dynamics.reward, 0))
        found["value_loss"] = 0, float(span / (1 - domain.discount))
    return found


def _best_return(domain: Domain, sign: int) -> float:
    """An upper bound on any policy's expected sum of sign · reward in an episode.

    Dynamic programming makes that exact for as many first steps as are cheap. Each later step
    counts as the best that the table has.
    """
    step = domain.dynamics
    reward, goes_on = sign * step.reward, ~step.terminal
    exact = min(domain.max_steps, MAX_WORK // reward.size)
    later, values = domain.max_steps - exact, np.zeros(domain.num_states)
    if later:
        values += later * reward[goes_on].max(initial=0) + reward[step.terminal].max(initial=0)
    expected, weight = (step.probability * reward).sum(axis=2), step.probability * goes_on
    for _ in range(exact):
        values = (expected + (weight * values[step.next_state]).sum(axis=2)).max(axis=1)
    return round(float(domain.episode_starts @ values), 9)
