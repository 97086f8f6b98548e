"""`gym:ID` with no code, on every kind of observation."""

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces
from helpers import episode

from tapm.agents import load_policy
from tapm.envs import UsageError, make_domain
from tapm.envs.registry import build_domain
from tapm.envs.simulators.spaces import features_of, readers
from tapm.programs import Config, run
from tapm.store.migrations import current_settings


def test_each_kind_of_space_gives_its_features():
    space = spaces.Dict(
        a=spaces.Discrete(3, start=-1),
        b=spaces.Tuple([spaces.MultiBinary(2), spaces.MultiDiscrete([4, 5], start=[1, 0])]),
        c=spaces.Box(np.float32([-1, 0]), np.float32([1, 8])),
        d=spaces.Box(2, 4, (1, 1), int),
        e=spaces.Text(5),
    )
    parts = readers(space, 4)
    seen = {"a": -1, "b": ([0, 1], [4, 2]), "c": np.float32([-0.4, 8]), "d": [[3]], "e": "hi"}
    assert features_of(parts)(seen, {}) == {
        **{"a": 0, "b[0][0]": 0, "b[0][1]": 1, "b[1][0]": 3, "b[1][1]": 2},
        **{"c[0]": 1, "c[1]": 3, "d[0, 0]": 1},
    }
    assert [size for part in parts for size in part.sizes.values()] == [3, 2, 2, 4, 5, 4, 4, 3]


class Walk(gymnasium.Env):
    """Between 0 and 10, whatever its space says."""

    action_space = spaces.Discrete(2)

    def __init__(self, high, dtype):
        self.observation_space = spaces.Box(0, float(high), (1,), dtype)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.x = 5
        return np.array([self.x], self.observation_space.dtype), {}

    def step(self, action):
        self.x = min(max(self.x + 2 * action - 1, 0), 10)
        return np.array([self.x], self.observation_space.dtype), 0.0, False, False, {}


gymnasium.register("Walk-v0", Walk, max_episode_steps=30)


@pytest.mark.parametrize(
    ("env", "arguments", "first_option"),
    [
        ("Blackjack-v1", {}, "action_0"),
        ("MountainCar-v0", {}, "hold_0"),
        ("CartPole-v1", {}, "reward"),
        ("Acrobot-v1", {}, "reward"),
        ("Pendulum-v1", {}, "reward"),
        ("Walk-v0", {"high": 255, "dtype": "uint8"}, "action_0"),
        ("Walk-v0", {"high": 10, "dtype": "float32"}, "hold_0"),
        ("Walk-v0", {"high": 1000, "dtype": "float32"}, "reward"),
        ("Walk-v0", {"high": "inf", "dtype": "float32"}, "reward"),
        ("Walk-v0", {"high": 2**31 - 1, "dtype": "int32"}, "reward"),
    ],
)
def test_the_rewards_option_is_learned_where_cells_would_hide_too_much(
    env, arguments, first_option
):
    assert make_domain(f"gym:{env}", **arguments).option_names[0] == first_option


@pytest.mark.parametrize(
    ("env", "cause"), [("CartPole-v1", "unbounded Box"), ("Pendulum-v1", "need Discrete actions")]
)
def test_bins_are_refused_where_they_cannot_be_counted(env, cause):
    with pytest.raises(UsageError, match=cause):
        build_domain(f"gym:{env}", {}, bins=5)


def test_a_stored_run_of_format_2_goes_on_counting_where_a_new_one_would_not():
    env = "gym:minigrid:MiniGrid-Empty-5x5-v0"
    bins = current_settings({"env": env, "starts": "episodes"}, 2)["bins"]
    assert build_domain(env, {}, bins).sizes["image[0, 0, 0]"] == 256
    assert build_domain(env, {}).option_names == ["reward"]


class Guess(gymnasium.Env):
    """The right action is the observation's sign, and actions count from -1."""

    observation_space, action_space = spaces.Box(-1, 1, (1,)), spaces.Discrete(3, start=-1)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.x = self.np_random.uniform(-1, 1, 1).astype("f4")
        return self.x, {}

    def step(self, action):
        return self.x, float(action == np.sign(self.x[0])), True, False, {}


def test_a_box_and_actions_from_any_start_are_learned_with_the_given_bins(tmp_path):
    gymnasium.register("Guess-v0", Guess)
    config = Config(env="gym:Guess-v0", bins=2, steps=100, runtime="inline", out=tmp_path / "run")
    policy, env = load_policy(run(config)), gymnasium.make("Guess-v0")
    assert all(episode(env, policy, seed)[0] == 1 for seed in range(50))
    assert policy.option in ("hold_-1", "hold_1")
