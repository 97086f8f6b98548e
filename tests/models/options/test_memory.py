"""The memory of an episode, on walks that are followed by hand."""

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces
from helpers import episode

from tapm.agents import load_policy
from tapm.envs import Learned, UsageError, from_simulator
from tapm.models.options.memory import EpisodeMemory, memory_size
from tapm.programs import Config, run

ANY = np.ones((1, 3), bool)


def after(*steps):
    """Each step is an action, and the view and the feature that it leads to. View 0 is first."""
    memory = EpisodeMemory(actions=3, remembered_actions=2)
    memory.see(0, (0,), None)
    for action, view, feature in steps:
        memory.see(view, (feature,), action)
    return memory


def test_it_tells_the_latest_actions_and_what_was_tried_here_until_the_episode_ends():
    memory = after((0, 0, 0), (0, 0, 0), (2, 7, 0), (1, 0, 0))
    last, before, once, twice = memory.bits().reshape(-1, 3).astype(int).tolist()
    assert (last, before, once, twice) == ([0, 1, 0], [0, 0, 1], [1, 0, 1], [1, 0, 0])
    memory.see(0, (0,), None)
    assert memory.bits().tolist() == [False] * memory_size(3, 2, 0)


def test_it_tells_which_amounts_have_risen_and_fallen_though_they_are_as_at_the_start():
    memory = EpisodeMemory(actions=3, remembered_actions=2)
    for action, amounts in (None, [0, 9, 4]), (0, [1, 8, 4]), (0, [0, 8, 4]):
        memory.see(0, (0,), action, np.array(amounts, np.uint8))
    assert memory.bits()[-6:].tolist() == [1, 0, 0, 1, 1, 0]
    memory.see(0, (0,), None, np.array([0, 9, 4]))
    assert memory.bits().tolist() == [False] * memory_size(3, 2, 3)


def test_the_same_view_with_other_features_is_new():
    assert after((0, 0, 0), (1, 0, 1)).tries.tolist() == [0, 0, 0]


def test_the_search_puts_off_what_did_nothing_and_what_changed_the_features():
    rng, there_and_back = np.random.default_rng(0), [(2, 5, 0), (2, 0, 0)]
    memory = after((0, 0, 0), (1, 0, 1), (1, 0, 0), *there_and_back * 2)  # costs 4, 12 and 2
    assert memory.least_tried(ANY, rng) == 2
    assert memory.least_tried(ANY & [1, 1, 0], rng) == 0


class Doors(gymnasium.Env):
    """Three doors that look alike, one with a prize. Three tries find it, if none is repeated."""

    observation_space, action_space = spaces.MultiBinary(1), spaces.Discrete(3)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.prize, self.tries = self.np_random.integers(3), 0
        return np.int8([0]), {}

    def step(self, action):
        self.tries, won = self.tries + 1, bool(action == self.prize)
        return np.int8([0]), float(won), won or self.tries == 3, False, {}


def test_an_option_learns_to_look_where_it_has_not(tmp_path):
    settings = {"runtime": "inline", "steps": 1000, "eval_every": 1000, "eval_episodes": 1}
    domain = from_simulator(Doors, options={"look": Learned()}, discount=0.9, max_steps=3)
    out = run(Config(env=domain, out=tmp_path, option_width=16, exploration_steps=300, **settings))
    policy = load_policy(out, env=domain)
    assert [episode(Doors(), policy, seed)[0] for seed in range(20)] == [1] * 20


def test_a_memory_of_continuous_actions_is_refused(tmp_path):
    with pytest.raises(UsageError, match="needs Discrete actions"):
        run(Config(env="gym:Pendulum-v1", remembered_actions=1, out=tmp_path / "run"))
    assert not (tmp_path / "run").exists()
