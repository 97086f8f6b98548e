"""What a learner makes of options that ran into an episode's time limit.

A time limit is no ending: the state still has its value. But there are two catches. The limit cuts
long executions short more often than brief ones, and features that tell the time make states that
exist only at the limit.
"""

import numpy as np


def censoring_weights(
    group: np.ndarray, duration: np.ndarray, count: np.ndarray, cut: np.ndarray
) -> np.ndarray:
    """Kaplan–Meier weights: an execution that was cut hands its count on to longer ones.

    Args:
        group: [N], equal for executions that are alike but for chance.
        duration: [N], in steps.
        count: [N], how many executions a row stands for.
        cut: [N], whether the time limit ended them.

    Returns:
        [N], what to multiply the counts by: 0 where `cut`, and 1 or more elsewhere.
    """
    if not cut.any():
        return np.ones(len(cut))
    order = np.lexsort((cut, duration, group))
    group, count, so_far = group[order], count[order], np.cumsum(count[order])
    first, last = group.searchsorted(group), group.searchsorted(group, side="right") - 1
    longer = so_far[last] - so_far
    gain = np.log1p(count * cut[order] / np.where(longer > 0, longer, np.inf))
    total, weights = np.cumsum(gain), np.zeros(len(cut))
    weights[order] = np.exp(total - (total - gain)[first])
    return weights * ~cut


def at_horizon(
    begun: np.ndarray, stopped: np.ndarray, count: np.ndarray, rate: float, significance: float
) -> np.ndarray:
    """Which states are the episode's last by their nature, and so worth nothing more.

    That is so for a state, or a feature's value, in which no option ever began, and at which time
    has run out more often than chance explains.

    Args:
        begun: [N, F], the states in which options began.
        stopped: [M, F], those in which time ran out.
        count: [M], how often it did.
        rate: The share of all options during which time ran out.
        significance: The accepted chance of a mistake.
    """
    digest = np.random.default_rng(0).integers(2**62, size=begun.shape[1])
    final = np.zeros(len(stopped), bool)
    for seen, last in zip((*begun.T, begun @ digest), (*stopped.T, stopped @ digest), strict=True):
        values, which = np.unique(last, return_inverse=True)
        unlikely = rate ** np.bincount(which, count) * len(values) < significance
        if unlikely.any():
            final |= (unlikely & ~np.isin(values, seen))[which]
    return final
