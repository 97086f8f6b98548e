"""What discovery takes for a reward, whatever the scale and the offset of a world's rewards."""

import numpy as np

from ...envs.simulators.experience import Experience
from ...envs.simulators.trajectory import Trajectory
from .abstraction import Abstraction
from .rules import REWARDED, Rule
from .settings import LEAST_EVENTS

LEAST_SHARE = 0.25  # of a large reward; a smaller one is not worth an option's while
NEARLY = 0.8  # the same, for a prize that ends the episode


def reward_intent(steps: Trajectory, old: Abstraction) -> tuple[Rule, float]:
    """The intent "is rewarded", and the reward of a usual step, as these steps show them.

    An intent's option heads for the nearest completion. If every reward counted, that would be a
    small one close by. So only those count that come near the large ones, of which there must be
    `LEAST_EVENTS`, as a single one may be a glitch. A smaller prize that ends the episode never
    counts, since taking it forfeits the large one. The intent in use stays for as long as it agrees
    with all this on most rewards.
    """
    rewards = steps.reward[steps.acted]
    in_use = old.reward_intent
    usual = old.usual_reward if in_use else float(np.quantile(rewards, 0.5, method="lower"))
    largest = np.sort(rewards[rewards > usual])[-LEAST_EVENTS:]
    large = float(largest[0]) if len(largest) else usual
    prizes, times = np.unique(steps.reward[steps.acted & steps.terminal], return_counts=True)
    traps = prizes[(times >= LEAST_EVENTS) & (prizes < usual + NEARLY * (large - usual))]
    least = np.max(traps, initial=usual + LEAST_SHARE * (large - usual))
    new = Rule(REWARDED, before=float(least))
    if in_use is None:
        return new, usual
    fewer, more = sorted(np.sum(rewards > rule.before) for rule in (new, in_use.rule))
    return in_use.rule if 2 * fewer >= more else new, usual


def gains(tries: Experience, usual_reward: float) -> np.ndarray:
    """How much more reward [N] each try has brought than as many usual steps would have."""
    usual = usual_reward * tries.duration
    return np.where(np.isclose(tries.reward, usual, rtol=1e-6, atol=0), 0, tries.reward - usual)
