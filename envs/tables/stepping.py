"""A Gymnasium environment that draws from a table."""

from typing import Any

import gymnasium
import numpy as np

from .dynamics import Dynamics


class TableEnv(gymnasium.Env):
    def __init__(self, dynamics: Dynamics, starts: np.ndarray) -> None:
        self._dynamics, self._state = dynamics, 0
        self.observation_space = gymnasium.spaces.Discrete(dynamics.num_states)
        self.action_space = gymnasium.spaces.Discrete(dynamics.num_actions)
        self._starts = np.cumsum(starts)

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[int, dict]:
        super().reset(seed=seed)
        self._state = draw(self._starts, self.np_random)
        return self._state, {}

    def step(self, action: int) -> tuple[int, float, bool, bool, dict]:
        table = self._dynamics
        chances = table.probability[self._state, action]
        drawn = self._state, action, draw(chances.cumsum(), self.np_random)
        self._state = int(table.next_state[drawn])
        return self._state, float(table.reward[drawn]), bool(table.terminal[drawn]), False, {}


def table_env(dynamics: Dynamics, starts: np.ndarray, max_steps: int) -> gymnasium.Env:
    return gymnasium.wrappers.TimeLimit(TableEnv(dynamics, starts), max_steps)


def draw(cumulative: np.ndarray, rng: np.random.Generator) -> int:
    """Draws an index from cumulative weights, which need not end at 1."""
    if len(cumulative) == 1:
        return 0
    return int(cumulative.searchsorted(rng.random() * cumulative[-1], side="right"))
