"""Which of its policies a finished run hands over. The choice is stored with its last policy."""

from typing import NamedTuple

import numpy as np

from .arrays import Arrays, nest, unnest

LAST, BEST = "last", "best"
REWARD_ALONE = "reward"  # the last policy's option for the reward, with nothing that was discovered
REWARDS_OPTION = 0  # which that is, as only a domain that gives no options can do without them

_KEY = "final"


class FinalPolicy(NamedTuple):
    """The outcome of comparing a run's policies in fresh episodes of a simulator."""

    policy: str  # LAST, BEST or REWARD_ALONE
    env_steps: int  # at which that policy was learned
    episodes: int = 0  # in which it met the last; none if the last had no rival
    gain: float = 0.0  # by how much its mean return was above the last policy's in those

    def arrays(self) -> Arrays:
        return nest(_KEY, {name: np.array(value) for name, value in self._asdict().items()})

    @classmethod
    def of(cls, last_policy: Arrays) -> "FinalPolicy | None":
        """None for a table, and for a run that has not used up its budget."""
        stored = {name: value.item() for name, value in unnest(_KEY, last_policy).items()}
        return cls(**stored) if stored else None

    def sentence(self) -> str:
        if self.policy == LAST:
            return "the final policy is the last"
        which = f"the best, of step {self.env_steps:,}"
        if self.policy == REWARD_ALONE:
            which = "the reward's option alone, without what was discovered"
        return (
            f"the final policy is {which}: its mean return was {self.gain:.3g} above the last "
            f"policy's in {self.episodes:,} fresh episode{'s' * (self.episodes > 1)}"
        )
