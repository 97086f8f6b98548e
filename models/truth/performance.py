"""How a policy over options does in the true environment, in exact expectation."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csgraph, csr_matrix

from ...envs import Domain


class Performance(NamedTuple):
    success_rate: float
    mean_return: float
    episode_length: float
    illegal_actions: float


def measure_policy(domain: Domain, policy: np.ndarray) -> Performance:
    """Runs `policy` [S] call-and-return from every start at once, for `domain.max_steps` steps.

    The pair (active option, state) is a Markov chain. Pushing the start distribution through it
    gives what infinitely many episodes would average to.
    """
    dynamics, count = domain.dynamics, domain.num_states
    options, slot = np.unique(policy, return_inverse=True)
    outcome, probability, stops = (x.reshape(-1, x.shape[-1]) for x in domain.chains(options))
    node = np.broadcast_to(np.arange(len(outcome))[:, None], outcome.shape)
    arrival, terminal = dynamics.next_state.take(outcome), dynamics.terminal.take(outcome)
    successor = np.where(stops, slot[arrival], node // count) * count + arrival
    edge = ~terminal & (probability > 0)
    step = csr_matrix((probability[edge], (node[edge], successor[edge])), (len(node),) * 2)

    mass = np.zeros(len(node))
    mass[slot * count + np.arange(count)] = domain.episode_starts
    live = np.isfinite(csgraph.dijkstra(step, indices=np.flatnonzero(mass), min_only=True))
    step, mass, visits = step[live][:, live].T.tocsr(), mass[live], np.zeros(live.sum())
    for _ in range(domain.max_steps):
        visits += mass
        mass = step @ mass
        if not mass.any():
            break

    weight, outcome = visits[:, None] * probability[live], outcome[live]
    illegal = domain.illegal
    per_step = (
        terminal[live] & domain.success[arrival[live]],
        dynamics.reward.take(outcome),
        1,
        0 if illegal is None else illegal.take(outcome // dynamics.probability.shape[2]),
    )
    return Performance(*(round(float((weight * x).sum()), 9) for x in per_step))
