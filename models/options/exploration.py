"""Random actions that are held for a while (εz-greedy: Dabney et al., 2021)."""

from functools import cache

import numpy as np

from ...store.arrays import Stateful
from .actions import ActionGrid


class RandomActions(Stateful):
    """Says when an option's own choice gives way to a random one.

    Attributes:
        longest_hold: A random action is held for n steps, up to this, with a chance that falls as
            1/n². Momentum and distance are then explored, which single steps dither around.
    """

    STATE = ("_action", "_remaining")

    def __init__(self, longest_hold: int) -> None:
        self.longest_hold, self._action, self._remaining = longest_hold, np.zeros(0, int), 0

    def let_go(self) -> None:
        """Ends the hold that is under way, if any."""
        self._remaining = 0

    def draw(
        self, share: float, grid: ActionGrid, allowed: np.ndarray, rng: np.random.Generator
    ) -> np.ndarray | None:
        """An allowed action [D] on about this `share` of all steps, and else None."""
        if self._remaining and allowed[np.arange(len(allowed)), self._action].all():
            self._remaining -= 1
            return self._action
        self._remaining, (chances, length) = 0, _holds(self.longest_hold)
        if rng.random() * (share + (1 - share) * length) >= share:
            return None
        self._action = grid.draw(allowed, rng)
        self._remaining = int(rng.choice(self.longest_hold, p=chances))
        return self._action


@cache
def _holds(longest: int) -> tuple[np.ndarray, float]:
    """The chance of each length, and their mean."""
    lengths = np.arange(1, longest + 1)
    chances = lengths**-2.0 / np.sum(lengths**-2.0)
    return chances, float(chances @ lengths)
