"""Random actions that are held for a while (εz-greedy: Dabney et al., 2021)."""

import numpy as np

from ...envs.simulators.action_spec import ActionGrid
from ...store.arrays import Stateful

LONGEST_HOLD = 100  # steps
_LENGTHS = np.arange(1, LONGEST_HOLD + 1)
_CHANCES = _LENGTHS**-2.0 / np.sum(_LENGTHS**-2.0)
_MEAN_HOLD = float(_CHANCES @ _LENGTHS)


class RandomActions(Stateful):
    """Says when an option's own choice gives way to a random one.

    Args:
        holds: Whether a random action is repeated, for n steps with a chance that falls as 1/n².
            Momentum and distance are then explored, which single random steps only dither around.
    """

    STATE = ("_action", "_remaining")

    def __init__(self, holds: bool) -> None:
        self._holds, self._action, self._remaining = holds, np.zeros(0, int), 0

    def draw(
        self, share: float, grid: ActionGrid, allowed: np.ndarray, rng: np.random.Generator
    ) -> np.ndarray | None:
        """An allowed action [D] on about this `share` of all steps, and else None."""
        if self._remaining and allowed[np.arange(len(allowed)), self._action].all():
            self._remaining -= 1
            return self._action
        self._remaining, length = 0, _MEAN_HOLD if self._holds else 1
        if rng.random() * (share + (1 - share) * length) >= share:
            return None
        self._action = grid.draw(allowed, rng)
        if self._holds:
            self._remaining = int(rng.choice(LONGEST_HOLD, p=_CHANCES))
        return self._action
