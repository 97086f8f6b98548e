"""Worlds that no default was chosen on. `pip install gym-sokoban popgym mazelib` provides them.

tapm run --env benchmarks/untuned_domains.py:sokoban --steps 100k --out runs/sokoban
tapm evaluate runs/sokoban
"""

import random
from typing import Any

import gymnasium
import numpy as np

from tapm.envs import Simulator, from_simulator


class Sokoban(gymnasium.Env):
    """`gym-sokoban` with one box in 7 × 7 cells, behind Gymnasium's interface. It shows the kind
    of thing in each cell, in place of a picture."""

    observation_space = gymnasium.spaces.Box(0, 5, (7, 7), np.uint8)
    action_space = gymnasium.spaces.Discrete(9)

    def __init__(self) -> None:
        from gym_sokoban.envs import SokobanEnv

        self._game = SokobanEnv(dim_room=(7, 7), num_boxes=1, reset=False)
        self._game.render = lambda *_, **__: None

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[np.ndarray, dict]:
        super().reset(seed=seed)
        random.seed(seed := int(self.np_random.integers(2**32)))  # it draws from global generators
        np.random.seed(seed)
        self._game.reset()
        return self._game.room_state.astype(np.uint8), {}

    def step(self, action: int) -> tuple[np.ndarray, float, bool, bool, dict]:
        _, reward, over, info = self._game.step(int(action))
        solved = over and info["all_boxes_on_target"]
        return self._game.room_state.astype(np.uint8), reward, solved, over and not solved, {}


def sokoban() -> Simulator:
    return from_simulator(Sokoban, name="sokoban", max_steps=120)


def labyrinth() -> Simulator:
    """POPGym's maze, seen through 3 × 3 cells, with one exit."""
    from popgym.envs.labyrinth_escape import LabyrinthEscapeEasy

    return from_simulator(LabyrinthEscapeEasy, name="labyrinth", max_steps=1024)
