"""A table's policy as a run stores it: an option for every state, or several to draw from."""

import zlib

import numpy as np

from ...envs import Affordances, Domain
from ...store.arrays import Arrays
from ...store.rundir import CHOICES
from ..planning.solved import Solved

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


def policy_arrays(
    domain: Domain, choice: np.ndarray, affordances: Affordances, tied: Affordances | None = None
) -> Arrays:
    """What `TablePolicy` needs, and the set that it was planned with."""
    drawn = {} if tied is None else {"tied_options": tied.options, "tied": tied.mask}
    options, dynamics = np.unique(np.r_[choice, drawn.get("tied_options", choice)]), domain.dynamics
    chains = domain.chains(options)
    return {
        "kind": np.array(CHOICES),
        "option_names": np.array(domain.option_names),
        "choice": choice,
        **drawn,
        "ongoing": domain.ongoing,
        "affordable_options": affordances.options,
        "affordable_mask": affordances.mask,
        "max_steps": np.array(domain.max_steps),
        "discount": np.array(domain.discount),
        "options": options,
        "action": dynamics.action_of(chains.outcome),
        "next_state": dynamics.next_state.take(chains.outcome),
        "probability": chains.probability.astype(np.float32),
        "stops": chains.stops,
    }


def _best_pairs(affordances: Affordances, solved: Solved) -> np.ndarray:
    best, mask = solved.q == solved.best_q(), np.zeros(affordances.mask.shape, bool)
    mask[solved.state[best], np.searchsorted(affordances.options, solved.option[best])] = True
    return mask
