"""Small worlds that lead a learner astray."""

import gymnasium
import numpy as np
from gymnasium import spaces

DOWN, UP, ACT = range(3)


class Shaft(gymnasium.Env):
    """A shaft of `depth` levels, entered at the middle. Coal lies one level up, and digging it pays
    `coal`. A lamp hangs three levels down. With it, the top level pays 1 and ends the episode.

    Digging ends the episode too, unless the coal `lasts`: the miner is then back at the start, with
    no lamp. Each step costs `cost`, and all rewards are multiplied by `scale`.
    """

    action_space = spaces.Discrete(3)

    def __init__(self, depth=12, coal=0.1, cost=0.0, scale=1.0, lasts=False):
        self.depth, self.coal, self.cost, self.scale, self.lasts = depth, coal, cost, scale, lasts
        self.observation_space = spaces.Box(-np.inf, np.inf, (2,))
        self.start = depth // 2

    @property
    def best_return(self):
        """Three levels down, the lamp, and all the way up."""
        return self.scale * (1 - self.cost * (4 + self.depth - self.start + 3))

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.level, self.lamp = self.start, False
        return np.float32([self.level, self.lamp]), {}

    def step(self, action):
        self.level = min(max(self.level + (action == UP) * 1 - (action == DOWN), 0), self.depth)
        self.lamp |= action == ACT and self.level == self.start - 3
        digs = bool(action == ACT and self.level == self.start + 1)
        wins = bool(self.lamp and self.level == self.depth)
        if digs:
            self.level, self.lamp = self.start, False
        reward = self.scale * (wins + self.coal * digs - self.cost)
        ends = wins or (digs and not self.lasts)
        return np.float32([self.level, self.lamp]), reward, ends, False, {}


class Fickle(gymnasium.Env):
    """Action 0 pays 1, until an instance has taken 300 steps. From then on, action 1 pays 5.

    Only actors take so many, so training ends up with the action that a new instance does not pay.
    """

    observation_space, action_space, steps = spaces.Discrete(1), spaces.Discrete(2), 0

    def reset(self, *, seed=None, options=None):
        return 0, {}

    def step(self, action):
        self.steps += 1
        return 0, 5.0 * action if self.steps > 300 else 1.0 - action, True, False, {}


class Deadline(gymnasium.Env):
    """Shows only whether it is in the last four of its 120 steps, and the latest action. Action 0
    pays 0.01, and action 1 pays 10 on the very last step."""

    observation_space, action_space = spaces.MultiDiscrete([2, 2]), spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        self.left = 120
        return np.array([0, 0]), {}

    def step(self, action):
        self.left -= 1
        reward = 10.0 * (self.left == 0) if action else 0.01
        return np.array([self.left <= 4, action], int), reward, self.left == 0, False, {}


gymnasium.register("Shaft-v0", Shaft, max_episode_steps=80)
gymnasium.register("Fickle-v0", Fickle, max_episode_steps=1)
gymnasium.register("Deadline-v0", Deadline, max_episode_steps=200)
