"""The random actions by which actors explore."""

from functools import cache

import numpy as np

from ...store.arrays import Stateful
from .actions import ActionCode

LONGEST_HOLD = 100  # steps for which actors hold a random action, at most


class RandomActions(Stateful):
    """Replaces some of an option's actions by random ones, and holds those for a while.

    This is εz-greedy exploration (Dabney et al., 2021).

    Attributes:
        longest_hold: A random action is held for n steps, up to this, with a chance that falls as
            1/n². Momentum and distance are then explored, which single steps dither around.
    """

    STATE = ("_action", "_remaining")

    def __init__(self, longest_hold: int = LONGEST_HOLD) -> None:
        self.longest_hold, self._action, self._remaining = longest_hold, np.zeros(0, int), 0

    @property
    def is_held(self) -> bool:
        """Whether the last random action is to be taken again."""
        return self._remaining > 0

    def let_go(self) -> None:
        """Ends the hold that is under way, if any."""
        self._remaining = 0

    def draw(
        self, share: float, code: ActionCode, allowed: np.ndarray, rng: np.random.Generator
    ) -> np.ndarray | None:
        """The decisions [K] of a random action, on about this `share` of all steps.

        On the other steps it returns None, and the option chooses for itself.
        """
        if self._remaining and allowed[np.arange(len(allowed)), self._action].all():
            self._remaining -= 1
            return self._action
        self._remaining, (chances, length) = 0, _holds(self.longest_hold)
        if rng.random() * (share + (1 - share) * length) >= share:
            return None
        self._action = code.draw(allowed, rng)
        self._remaining = int(rng.choice(self.longest_hold, p=chances))
        return self._action


def with_random_digits(
    share: float, code: ActionCode, allowed: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Narrows `allowed` [K, A], so that the digits from a drawn one on are random, if any.

    The action then lies near the best one, at any of the scales that digits tell apart. Wholly
    random actions would seldom come so near. It is done on twice their `share` of steps, so that it
    fades as they do: constant jitter would keep a lander from ever coming to rest.
    """
    if not (finest := code.digit[-1]) or rng.random() >= 2 * share:
        return allowed
    is_random = code.digit > rng.integers(finest + 1)
    drawn = code.draw(allowed, rng)[:, None] == np.arange(allowed.shape[1])
    return np.where(is_random[:, None], drawn, allowed)


@cache
def _holds(longest: int) -> tuple[np.ndarray, float]:
    """The chance of holding an action for 1, 2, … `longest` steps, and the mean of that."""
    lengths = np.arange(1, longest + 1)
    chances = lengths**-2.0 / np.sum(lengths**-2.0)
    return chances, float(chances @ lengths)
