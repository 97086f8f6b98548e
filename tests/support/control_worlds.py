"""Small worlds that each need one ability of the learned options."""

import gymnasium
import haiku as hk
import numpy as np
from gymnasium import spaces

from tapm.envs import from_simulator

FILE = __file__


class Darts(gymnasium.Env):
    """A picture shows a spot on the left or the right, and then goes dark. At the second step,
    aim there, and choose the heaviest dart that is left. At best that pays 3 × `scale`, or 2 ×."""

    observation_space = spaces.Dict(
        picture=spaces.Box(0, 255, (3, 5, 5), np.uint8), darts=spaces.MultiBinary(3)
    )
    action_space = spaces.Dict(aim=spaces.Box(-4, 4, (1,)), dart=spaces.Discrete(3, start=1))

    def __init__(self, scale=1e4):
        self.scale = scale

    def action_masks(self):
        return self.darts.astype(bool)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.side, self.steps = self.np_random.choice([-1, 1]), 0
        self.darts = np.int8([1, 1, self.np_random.integers(2)])
        picture = np.zeros((3, 5, 5), np.uint8)
        picture[0, self.np_random.integers(5), 2 + 2 * self.side] = 200
        return {"picture": picture, "darts": self.darts.copy()}, {}

    def step(self, action):
        assert self.action_space.contains(action) and self.darts[action["dart"] - 1]
        self.steps += 1
        hit = self.steps == 2 and abs(action["aim"][0] - 2 * self.side) < 1
        seen = {"picture": np.zeros((3, 5, 5), np.uint8), "darts": self.darts.copy()}
        return seen, float(hit * action["dart"] * self.scale), self.steps == 2, False, {}


class Boiler(gymnasium.Env):
    """The pressure is near 100,000, with no bounds. Each step away from 100,000 costs 0.001."""

    observation_space = spaces.Box(-np.inf, np.inf, (1,))
    action_space = spaces.MultiDiscrete([2, 2])  # open the inlet, and the outlet

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.error, self.steps = self.np_random.choice([-30, 30]), 0
        return np.float32([1e5 + self.error]), {}

    def step(self, action):
        self.error = np.clip(self.error + 10 * (action[0] - action[1]), -50, 50)
        self.steps += 1
        return np.float32([1e5 + self.error]), -1e-3 * bool(self.error), False, self.steps == 10, {}


def darts():
    return from_simulator(Darts, max_steps=2)


def boiler():
    def torso(observation):
        return hk.nets.MLP([16], activate_final=True)(observation)

    return from_simulator(Boiler, torso=torso, discount=0.9, max_steps=10)
