"""Options for intents that no action on the first digit's five values can meet."""

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces
from helpers import episode

from tapm.agents import load_policy
from tapm.envs import from_simulator
from tapm.programs import Config, run


class Dial(gymnasium.Env):
    """A lock that opens if the dial is set to within 0.03 of its secret. There is one try."""

    observation_space = spaces.MultiBinary(1)

    def __init__(self, dial, secret):
        self.action_space, self.secret = dial, secret

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return np.int8([0]), {}

    def step(self, action):
        opens = abs(action[0] - self.secret) < 0.03
        return np.int8([opens]), float(opens), True, False, {}


@pytest.mark.parametrize(
    ("dial", "secret"),
    [(spaces.Box(-1, 1, (1,)), 0.33), (spaces.Box(0, 20, (1,), np.int64), 13)],
    ids=["float", "whole"],
)
def test_an_intents_option_finds_a_value_between_the_coarse_ones(dial, secret, tmp_path):
    domain = from_simulator(
        lambda: Dial(dial, secret),
        features=lambda observation, info: {"open": observation[0]},
        sizes={"open": 2},
        intents={"opened": lambda final: final["open"] == 1},
        max_steps=1,
    )
    settings = {"runtime": "inline", "steps": 1500, "eval_every": 1500, "eval_episodes": 1}
    policy = load_policy(
        run(Config(env=domain, out=tmp_path, option_width=32, **settings)), env=domain
    )
    assert [episode(Dial(dial, secret), policy, seed)[0] for seed in range(10)] == [1] * 10
