"""What a policy does where the model has nothing to say: it chooses uniformly."""

import zlib

import numpy as np

from ...envs import Affordances, Domain
from ...models.planning.iteration import PartialModel, Plan, backup

MAX_WORK = 150_000_000  # states × options × steps: about a second to measure such a policy


def complete(
    domain: Domain, affordances: Affordances, model: PartialModel, plan: Plan, has_data: bool
) -> tuple[np.ndarray, Affordances | None]:
    """An option for every state, and the pairs among which some states draw one instead.

    Those are the affordable ones where the model has no pair, and its exact ties while it has no
    data. Where drawing would be too costly to measure, a state takes the one whose name has the
    least checksum. Either way, the order in which options are listed does not matter.
    """
    open_, options = plan.policy < 0, affordances.options
    mask = affordances.mask
    if not has_data and len(model.state):
        mask = _best_pairs(affordances, model, plan) | mask & open_[:, None]
        open_ |= mask.sum(axis=1) > 1
    states = np.flatnonzero(open_)
    rows = mask[states]
    order = np.argsort([zlib.crc32(domain.options[option].name.encode()) for option in options])
    policy = plan.policy.copy()
    policy[states] = options[order][rows[:, order].argmax(axis=1)]

    drawing = np.isin(states, domain.actor_starts) & (np.count_nonzero(rows, axis=1) > 1)
    used = np.count_nonzero(rows[drawing].any(axis=0))
    if not 0 < used * domain.num_states * max(domain.max_steps, 100) <= MAX_WORK:
        return policy, None
    tied = np.zeros(affordances.mask.shape, bool)
    tied[states[drawing]] = rows[drawing]
    return policy, Affordances.from_mask(tied, options)


def _best_pairs(affordances: Affordances, model: PartialModel, plan: Plan) -> np.ndarray:
    q, top = backup(model, plan.values), np.full(model.num_states, -np.inf)
    np.fmax.at(top, model.state, q)
    best, mask = q == top[model.state], np.zeros(affordances.mask.shape, bool)
    mask[model.state[best], np.searchsorted(affordances.options, model.option[best])] = True
    return mask
