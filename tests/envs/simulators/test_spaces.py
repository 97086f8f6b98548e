"""`gym:ID` with no code, on every kind of observation."""

from copy import deepcopy
from typing import ClassVar

import gymnasium
import numpy as np
import pytest
import tomli
from gymnasium import spaces
from helpers import episode

from tapm.agents import load_policy
from tapm.envs import UsageError, from_simulator, make_domain
from tapm.envs.registry import build_domain
from tapm.envs.simulators.no_code import features_of, readers
from tapm.programs import Config, run, session
from tapm.programs.settings.config import make_config
from tapm.programs.settings.defaults import resolve
from tapm.programs.settings.domains import domain_of
from tapm.store.domain import stored_domain
from tapm.store.migrations.settings import current_settings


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


class Noise(gymnasium.Env):
    """Each observation is drawn anew from its space."""

    action_space = spaces.Discrete(2)
    SPACES: ClassVar = {
        "few bits": spaces.MultiBinary(4),
        "many bits": spaces.MultiBinary(16),
        "places": spaces.MultiDiscrete([12] * 4),
        "two floats": spaces.Box(0, 1, (2,)),
    }

    def __init__(self, kind):
        self.observation_space = deepcopy(self.SPACES[kind])

    def reset(self, *, seed=None, options=None):
        self.observation_space.seed(seed)
        return self.observation_space.sample(), {}

    def step(self, action):
        return self.observation_space.sample(), 0.0, False, False, {}


gymnasium.register("Noise-v0", Noise, max_episode_steps=10)


@pytest.mark.parametrize("kind", Noise.SPACES)
def test_states_are_counted_only_if_they_recur_whatever_their_type(kind):
    assert make_domain("gym:Noise-v0", kind=kind).counts == (kind == "few bits")


def test_a_large_space_is_counted_if_few_of_its_states_occur():
    class Rooms(gymnasium.ObservationWrapper):
        observation_space = spaces.MultiDiscrete([11] * 6)

        def observation(self, observation):
            return observation.repeat(6)

    gymnasium.register("Rooms-v0", lambda: Rooms(Walk(10, "int64")), max_episode_steps=30)
    assert make_domain("gym:Rooms-v0").option_names == ["action_0", "action_1"]


@pytest.mark.parametrize(("given", "counts"), [({}, False), ({"counts": True}, True)])
def test_the_choice_of_counts_is_a_stored_setting(given, counts):
    config = Config(env="gym:Noise-v0", env_args={"kind": "many bits"}, runtime="inline", **given)
    stored = resolve(make_config(tomli.loads(resolve(config).config.to_toml())))
    assert stored.source.counts is counts
    assert (domain_of(stored.source).option_names == ["reward"]) != counts


class Cursor(gymnasium.Env):
    """Two numbers from 0 to 19. An action moves one by a step. Their names may be `shuffled`."""

    observation_space, action_space = spaces.MultiDiscrete([20, 20]), spaces.Discrete(4)

    def __init__(self, shuffled):
        self.names = np.random.default_rng(0).permutation(20) if shuffled else np.arange(20)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.at = self.np_random.integers(20, size=2)
        return self.names[self.at], {}

    def step(self, action):
        self.at[action // 2] = np.clip(self.at[action // 2] + (-1) ** action, 0, 19)
        return self.names[self.at], 0.0, False, False, {}


@pytest.mark.parametrize(("shuffled", "kind"), [(False, "quantities"), (True, "categories")])
def test_whole_numbers_that_go_by_steps_of_one_are_read_as_floats_are(shuffled, kind, tmp_path):
    domain = from_simulator(lambda: Cursor(shuffled), max_steps=30)
    stored = session.create(resolve(Config(env=domain)), str(tmp_path / "run"))
    assert stored.settings()["quantities"] != shuffled
    assert [x.kind for x in stored_domain(stored).step_task.observations.parts] == [kind]


def test_a_stored_run_of_format_3_keeps_the_counts_that_its_space_gave_it():
    counts = current_settings({"env": "gym:Noise-v0", "starts": "episodes"}, 3)["counts"]
    for kind, first_option in (("many bits", "action_0"), ("two floats", "reward")):
        domain = build_domain("gym:Noise-v0", {"kind": kind}, counts=counts)
        assert domain.option_names[0] == first_option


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
