"""What has been on screen in this episode, as a map. It is all that skills and features know."""

from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces

from .game import GROUND, SCREEN, SIDE, THINGS, Observation

UNSEEN = len(GROUND)
MARGIN = max(SCREEN) // 2  # the screen reaches this far beyond the world's edge
SHAPE = (SIDE + 2 * MARGIN, SIDE + 2 * MARGIN)


class Memory(gymnasium.ObservationWrapper):
    """Widens `ground` and `things` from the screen to a map, on which `position` then lies.

    A cell holds what it last showed: a cow stays where it was until that cell is seen again.
    """

    def __init__(self, env: gymnasium.Env) -> None:
        super().__init__(env)
        assert isinstance(env.observation_space, spaces.Dict)
        widened = {
            "ground": spaces.Box(0, UNSEEN, SHAPE, np.uint8),
            "things": spaces.Box(0, len(THINGS) - 1, SHAPE, np.uint8),
            "position": spaces.Box(MARGIN, MARGIN + SIDE - 1, (2,), np.int64),
        }
        self.observation_space = spaces.Dict(env.observation_space.spaces | widened)
        self._forget()

    def reset(self, **arguments: Any) -> tuple[Observation, dict[str, Any]]:
        self._forget()
        return super().reset(**arguments)

    def observation(self, observation: Observation) -> Observation:
        position = observation["position"] + MARGIN
        window = screen_at(*position.tolist())
        self._ground[window], self._things[window] = observation["ground"], observation["things"]
        maps = {"ground": self._ground.copy(), "things": self._things.copy()}
        return observation | maps | {"position": position}

    def _forget(self) -> None:
        self._ground, self._things = np.full(SHAPE, UNSEEN, np.uint8), np.zeros(SHAPE, np.uint8)


def screen_at(x: int, y: int) -> tuple[slice, slice]:
    """The cells of the map that are on screen while the player stands here."""
    across, down = SCREEN[0] // 2, SCREEN[1] // 2
    return slice(x - across, x + across + 1), slice(y - down, y + down + 1)
