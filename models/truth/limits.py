"""The least and the most that an evaluation can show in a domain. Intervals are cut to these."""

import numpy as np

from ...envs import Domain

MAX_WORK = 5_000_000  # outcomes looked at for one limit of the return


def limits(domain: Domain) -> dict[str, tuple[float, float]]:
    """By column of the evaluator's log."""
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
    """No policy earns more of sign · reward in an episode, on average.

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
