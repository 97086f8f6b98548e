"""Telling whether rewards come only the first time that something is done in an episode.

No feature shows that wood has been collected before, once it is used up. So the model takes the
first wood's reward for that of any, and its plan goes round in circles to collect it again.
"""

import numpy as np
from scipy.special import ndtri

from ...envs.simulators.experience import Experience
from ..counts.sparse import distinct_rows
from .rewards import gains


def first_time_share(
    tries: Experience, block: np.ndarray, significance: float, usual_reward: float = 0
) -> float:
    """A lower confidence bound on the share of all gains that a repeat would not have brought.

    It compares an option's first completions with its later ones from the same state, so what the
    features explain does not count. Neither does a reward that ends the episode.

    Args:
        tries: Executed options, in their order within each block.
        block: [N]: tells the blocks apart. What came before one is not known.
        significance: The accepted chance that the true share is less.
        usual_reward: What a step brings anyway, which is no gain.
    """
    ends = tries.terminal | tries.truncated | (np.diff(block, append=block[-1]) != 0)
    done = tries.completed.any(axis=1) & ~tries.terminal
    gain = np.maximum(gains(tries, usual_reward), 0)
    stretch = np.cumsum(ends) - ends
    _, firsts = np.unique(np.c_[stretch, tries.option][done], axis=0, return_index=True)
    is_repeat = np.ones(done.sum(), int)
    is_repeat[firsts] = 0
    pairs, pair = distinct_rows(np.c_[tries.features, tries.option][done])
    counts, sums = np.zeros((2, 2, len(pairs)))
    np.add.at(counts, (is_repeat, pair), 1)
    np.add.at(sums, (is_repeat, pair), gain[done])
    weight = counts.prod(axis=0) / counts.sum(axis=0)
    if not (weight.any() and gain.any()):
        return 0.0
    first, later = sums / np.maximum(counts, 1)
    error = gain[done].std() / np.sqrt(weight.sum())
    drop = np.average(first - later, weights=weight) + ndtri(significance) * error
    return max(float(drop * len(firsts) / gain.sum()), 0.0)


def best_paid(tries: Experience, options: list[int]) -> int:
    """The one of these options that has brought the most reward for each of its steps."""

    def rate(option: int) -> float:
        own = tries.rows(tries.option == option)
        return own.reward.sum() / steps if (steps := own.duration.sum()) else -np.inf

    return max(options, key=rate)
