"""Environments as people write them: each works, or is told what is wrong in its own terms."""

import sys
from contextlib import closing

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces
from helpers import metrics
from small_simulators import Corridor, corridor

from tapm.agents import load_model
from tapm.envs import Follow, UsageError, make_domain
from tapm.envs.simulators.probes import cap_notes, find_cap
from tapm.envs.simulators.trial import interferes, try_out
from tapm.envs.simulators.world import World
from tapm.programs import Config, run


class Clock(gymnasium.Env):
    """Ends by itself after `length` steps, if it has one. Action 1 pays."""

    observation_space, action_space = spaces.Discrete(1), spaces.Discrete(2)

    def __init__(self, length=None):
        self.length = length

    def reset(self, *, seed=None, options=None):
        self.time = 0
        return 0, {}

    def step(self, action):
        self.time += 1
        return 0, float(action), False, self.time == self.length, {}


class Scoreboard(gymnasium.Env):
    """All instances keep their score in one place. Saying the light's colour pays 1."""

    observation_space = action_space = spaces.Discrete(3)
    light = score = 0

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        Scoreboard.light = Scoreboard.score = self.paid = 0
        return 0, {}

    def step(self, action):
        Scoreboard.score += action == Scoreboard.light
        Scoreboard.light = int(self.np_random.integers(3))
        reward, self.paid = Scoreboard.score - self.paid, Scoreboard.score
        return Scoreboard.light, reward, False, False, {}


class Licensed(Corridor):
    """A second instance is refused while one is open."""

    taken, start = False, 0

    def __init__(self, seeded=True):
        if Licensed.taken:
            raise OSError("no licence is free")
        super().__init__()
        Licensed.taken, self.seeded = True, seeded

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        if not self.seeded:  # each episode starts one cell on from the last
            self.at = self.start = (self.start + 1) % 5
        return self.at, {}

    def close(self):
        Licensed.taken = False


@pytest.fixture
def registered(request):
    """Gives the `--env` of a class."""

    def register(kind, limit=None):
        gymnasium.register("Habit-v0", kind, max_episode_steps=limit)
        request.addfinalizer(lambda: gymnasium.registry.pop("Habit-v0"))
        return "gym:Habit-v0"

    return register


def inline(env, out, **settings):
    return run(Config(env=env, runtime="inline", out=out / "run", **settings))


def test_an_episode_that_ends_by_itself_is_not_cut(registered, tmp_path):
    settings = {"steps": 100, "eval_every": 100, "eval_episodes": 1, "env_args": {"length": 1700}}
    out = inline(registered(Clock), tmp_path, **settings)
    assert metrics(out).episode_length.tolist() == [1700, 1700]


def test_only_an_episode_that_does_not_end_meets_the_cap_and_gets_a_note(registered):
    env = registered(Clock)
    assert find_cap(make_domain(env, length=12_000)) > 12_000
    endless = make_domain(env)
    assert endless.max_steps == 1000
    assert "1 of 2 episodes were cut at 1,000 steps" in cap_notes(endless, [1000, 30])[0]
    assert not cap_notes(endless, [999])
    stated = make_domain(env, max_episode_steps=7)
    assert find_cap(stated) is None and not cap_notes(stated, [7])


def test_a_followed_policy_ends_at_its_own_cap():
    with closing(World(corridor(options={"wait": Follow(0, 0, max_steps=7)}))) as world:
        world.reset(0)
        assert world.execute(0, np.random.default_rng(0)).duration == 7
    with pytest.raises(UsageError, match="max_steps of the option 'wait'"):
        corridor(options={"wait": Follow(0, 0, max_steps=0)})


def test_values_can_have_names():
    simulator = corridor(sizes={"at": list("abcdef")})
    assert (simulator.sizes, simulator.value_names) == ({"at": 6}, {"at": tuple("abcdef")})
    with pytest.raises(UsageError, match="different strings"):
        corridor(sizes={"at": ["a", "a"]})


def _with(**methods):
    return type("Odd", (Clock,), methods)


def _shows(observation, space):
    return _with(observation_space=space, reset=lambda _, seed, options=None: (observation, {}))


@pytest.mark.filterwarnings("ignore")  # Gymnasium's checker has its own words for these
@pytest.mark.parametrize(
    ("kind", "cause"),
    [
        (_with(step=lambda *_: sys.exit(0)), r"step\(\), in the option .* called sys.exit\(0\)"),
        (_with(__init__=lambda _: sys.exit(3)), r"Making the environment called sys.exit\(3\)"),
        (_with(step=lambda *_: (0, np.ones(2), False, False, {})), "reward .* not one number"),
        (_with(step=lambda *_: (0, 0, False, {})), "old Gym interface"),
        (_with(reset=lambda _: 0), "old Gym interface"),
        (_with(reset=lambda _, **__: 0), "old Gym interface"),
        (_shows(np.zeros(3), spaces.Box(0, 1, (2,))), r"shape \(3,\), and .* says \(2,\)"),
        (_shows(np.zeros(1), spaces.Box(0, 1, (2,))), r"shape \(1,\), and .* says \(2,\)"),
        (_shows(4, spaces.Discrete(3)), "observation 4 is not in its observation_space"),
    ],
)
def test_a_mistake_is_told_in_the_users_terms(registered, kind, cause):
    with pytest.raises(UsageError, match=cause) as caught:
        try_out(make_domain(registered(kind, 5)))
    assert "`features`" not in str(caught.value)


def test_instances_that_disturb_each_other_take_turns(registered, tmp_path):
    assert not interferes(corridor())
    out = inline(registered(Scoreboard, 37), tmp_path, steps=900, actors=3, eval_episodes=2)
    model = load_model(out)
    for light, said in np.ndindex(3, 3):
        forecast = model.predict({"observation": light}, f"action_{said}")
        assert forecast.reward == pytest.approx(float(light == said))


def test_one_instance_is_enough_if_it_repeats(registered, tmp_path):
    env = registered(Licensed, 30)
    assert metrics(inline(env, tmp_path, steps=600)).mean_return.iloc[-1] > 0.9
    with pytest.raises(RuntimeError, match=r"(?s)same seed.*--runtime launchpad.*no licence"):
        inline(env, tmp_path / "unseeded", steps=600, env_args={"seeded": False})
