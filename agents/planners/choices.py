"""What a policy does where the model has nothing to say: it chooses uniformly."""

import zlib

import numpy as np

from ...envs import Affordances, Domain
from ...models.planning.solved import Solved

MAX_WORK = 150_000_000  # states × options × steps: about a second to measure such a policy


def complete(
    domain: Domain, affordances: Affordances, solved: Solved, has_data: bool
) -> tuple[np.ndarray, Affordances | None]:
    """An option for every state, and the pairs among which some states draw one instead.

    Those are the affordable ones where the model has no pair, and its exact ties while it has no
    data. Where drawing would be too costly to measure, a state takes the one whose name has the
    least checksum. Either way, the order in which options are listed does not matter.
    """
    open_, options = solved.plan.policy < 0, affordances.options
    mask = affordances.mask
    if not has_data and len(solved.state):
        mask = _best_pairs(affordances, solved) | mask & open_[:, None]
        open_ |= mask.sum(axis=1) > 1
    states = np.flatnonzero(open_)
    rows = mask[states]
    order = np.argsort([zlib.crc32(domain.options[option].name.encode()) for option in options])
    policy = solved.plan.policy.copy()
    policy[states] = options[order][rows[:, order].argmax(axis=1)]

    drawing = np.isin(states, domain.actor_starts) & (np.count_nonzero(rows, axis=1) > 1)
    used = np.count_nonzero(rows[drawing].any(axis=0))
    if not 0 < used * domain.num_states * max(domain.max_steps, 100) <= MAX_WORK:
        return policy, None
    tied = np.zeros(affordances.mask.shape, bool)
    tied[states[drawing]] = rows[drawing]
    return policy, Affordances.from_mask(tied, options)


def _best_pairs(affordances: Affordances, solved: Solved) -> np.ndarray:
    best, mask = solved.q == solved.best_q(), np.zeros(affordances.mask.shape, bool)
    mask[solved.state[best], np.searchsorted(affordances.options, solved.option[best])] = True
    return mask
