"""However an environment is declared, wrapped or answers, a run reads the same world."""

import shutil
from contextlib import closing

import gymnasium
import jax.numpy as jnp
import numpy as np
import pandas as pd
import pytest
from gymnasium import spaces, wrappers
from helpers import ROOT, episode, metrics, run_without_report

from tapm.agents import load_policy
from tapm.agents.evaluation.fresh import evaluate
from tapm.envs import Follow, UsageError, from_simulator, make_domain
from tapm.envs.registry import build_domain
from tapm.envs.simulators.recording import RecordingWorld
from tapm.envs.simulators.spaces import bits_of
from tapm.envs.simulators.trajectory import Trajectory
from tapm.envs.simulators.trial import interferes, try_out
from tapm.models.discovery.rules import readable_parts
from tapm.programs import Config, resume
from tapm.programs.cli import main
from tapm.store.migrations.domains import read_as_declared

GAUGE = spaces.Box(0, np.inf, (2,))
LENGTH = 3


class Gauge(gymnasium.Env):
    """Shows 500 and 501 more than the time, and pays `unit` a step. `show` may change the form."""

    action_space = spaces.Discrete(2)

    def __init__(self, space=GAUGE, show=lambda reading: reading, unit=40.0):
        self.observation_space, self.show, self.unit = space, show, unit

    def reset(self, *, seed=None, options=None):
        self.time = 0
        return self.seen(), {}

    def step(self, action):
        self.time += 1
        return self.seen(), self.unit, self.time == LENGTH, False, {}

    def seen(self):
        return self.show(np.float32([500, 501]) + self.time)


READINGS = np.float32([[500, 501], [501, 502], [502, 503], [503, 504]])


def steps_of(domain):
    """One episode, as it reaches the learner."""
    with closing(RecordingWorld(domain, lambda: None)) as world:
        world.reset(0)
        while not world.over:
            world.execute(0, np.random.default_rng(0))
        return Trajectory.checked(world.take_trajectory(1).arrays(), domain.step_task)


def answering(change):
    """A `Gauge` whose answer to each step goes through `change`."""

    class Changed(Gauge):
        def step(self, action):
            return change(*super().step(action))

    return Changed


@pytest.fixture
def registered(request):
    """Gives the `--env` of a function that makes an environment."""

    def register(make=None, **arguments):
        gymnasium.register("Read-v0", make, disable_env_checker=True, **arguments)
        request.addfinalizer(lambda: gymnasium.registry.pop("Read-v0"))
        return "gym:Read-v0"

    return register


def quick_run(env, out, steps=1, **settings):
    settings = {"runtime": "inline", "eval_episodes": 4, "eval_every": steps} | settings
    return run_without_report(Config(env=env, steps=steps, out=out, **settings))


# What an environment answers


@pytest.mark.parametrize("show", [pd.Series, jnp.asarray, np.ndarray.tolist])
def test_arrays_of_any_library_are_read(show):
    domain = from_simulator(lambda: Gauge(show=show))
    assert np.array_equal(steps_of(domain).observation[0], READINGS)
    assert not interferes(domain)


def test_the_users_features_get_the_observation_as_it_was_given():
    domain = from_simulator(
        lambda: Gauge(show=lambda reading: pd.Series(reading, ["low", "high"])),
        features=lambda row, info: {"time": row["low"] - 500},
        sizes={"time": 4},
    )
    assert steps_of(domain).features[:, 0].tolist() == [0, 1, 2, 3]


@pytest.mark.parametrize("box", [np.array, jnp.array, list])
def test_a_reward_and_flags_may_be_batches_of_one(box):
    make = answering(lambda seen, *rest: (seen, *(box([x]) for x in rest[:3]), {}))
    steps = steps_of(from_simulator(make))
    assert steps.reward.tolist() == [40, 40, 40, 0]
    assert steps.terminal.tolist() == [False, False, True, False]


def test_large_and_precise_numbers_and_infinity_reach_the_learner_as_they_are():
    seen = {"count": np.array([2**53 + 1]), "time": np.array([1.7e9 + 0.25, np.inf])}
    space = spaces.Dict(
        count=spaces.Box(0, 2**62, (1,), np.int64), time=spaces.Box(0, np.inf, (2,), np.float64)
    )
    count, time = steps_of(from_simulator(lambda: Gauge(space, lambda _: seen))).observation
    assert (count[0].tolist(), time[0].tolist()) == ([2**53 + 1], [1.7e9 + 0.25, np.inf])


@pytest.mark.parametrize("last", [None, np.full(2, np.nan), np.zeros(0)], ids=repr)
@pytest.mark.parametrize("features", [False, True])
def test_the_observation_before_stands_in_for_a_last_one_that_shows_nothing(last, features):
    make = answering(lambda seen, paid, over, *rest: (last if over else seen, paid, over, *rest))
    own = {"features": lambda seen, info: {"time": seen[0] - 500}, "sizes": {"time": 4}}
    steps = steps_of(from_simulator(make, **own if features else {}))
    assert np.array_equal(steps.observation[0], READINGS[[0, 1, 2, 2]])


def test_nan_within_an_episode_and_a_feature_out_of_range_at_its_end_are_errors():
    with pytest.raises(UsageError, match="holds NaN, and its episode is not over"):
        steps_of(from_simulator(answering(lambda seen, *rest: (seen * np.nan, *rest))))
    own = {"features": lambda seen, info: {"time": seen[0] - 500}, "sizes": {"time": 3}}
    with pytest.raises(UsageError, match="out of range"):
        steps_of(from_simulator(Gauge, **own))


def test_an_empty_part_is_left_out_and_one_that_cannot_be_read_gets_a_note():
    space = spaces.Dict(a=spaces.Box(0, 1, (0,)), b=GAUGE, c=spaces.Sequence(GAUGE))
    domain = from_simulator(lambda: Gauge(space, lambda x: {"a": [], "b": x, "c": (x,)}))
    assert np.array_equal(steps_of(domain).observation, [READINGS])
    (note,) = domain.notes
    assert "'c' is a Sequence" in note


def test_a_graph_beside_the_arrays_does_no_harm(registered):
    space = spaces.Dict(gauge=GAUGE, graph=spaces.Graph(GAUGE, GAUGE))
    graph = space["graph"].sample(num_nodes=3, num_edges=3)
    domain = make_domain(registered(lambda: Gauge(space, lambda x: {"gauge": x, "graph": graph})))
    assert np.array_equal(steps_of(domain).observation, [READINGS]) and not interferes(domain)


def test_a_mask_in_the_observation_is_kept_to_in_any_loop(registered, tmp_path):
    space = spaces.Dict(action_mask=spaces.MultiBinary(2))

    def make():
        return Gauge(space, lambda reading: {"action_mask": np.int8([0, 1])})

    assert steps_of(from_simulator(make)).action[:LENGTH, 0].tolist() == [1] * LENGTH
    policy = load_policy(quick_run(registered(make), tmp_path))
    assert {policy.act({"action_mask": np.int8([1, 0])}) for _ in range(20)} == {0}


def test_success_in_the_last_info_is_the_runs_success(registered, tmp_path):
    class Coin(Gauge):
        """Episodes of even seeds succeed, and only those say anything."""

        def reset(self, *, seed=None, options=None):
            self.info = {"is_success": np.True_} if seed % 2 == 0 else {}
            return super().reset()

        def step(self, action):
            return *super().step(action)[:4], self.info

    run = quick_run(registered(lambda: Coin(spaces.Discrete(1), lambda _: 0)), tmp_path)
    assert metrics(run).success_rate.tolist() == [0.5, 0.5]
    assert evaluate(run, episodes=3, seed=1)["success_rate"] == pytest.approx(1 / 3, abs=1e-6)


def test_a_tiny_return_keeps_its_digits(registered, tmp_path, capsys):
    env = registered(lambda: Gauge(spaces.Discrete(1), lambda _: 0, unit=1.23e-8))
    run = quick_run(env, tmp_path)
    assert metrics(run).mean_return.tolist() == pytest.approx([3.69e-8] * 2, abs=1e-14)
    for command in ("status", "evaluate"):
        assert main([command, str(run)]) == 0 and "3.69e-08" in capsys.readouterr().out
    assert main(["report", str(run), "--no-figures"]) == 0
    assert "3.69e-08" in (run / "report.html").read_text()


# Wrappers


def normalised(env=None):
    """The stack of many scripts for PPO, with one more wrapper on the outside."""
    env = wrappers.NormalizeObservation(env or Gauge())
    env = wrappers.TransformObservation(env, lambda x: np.clip(x, -10, 10), env.observation_space)
    env = wrappers.TransformReward(wrappers.NormalizeReward(env), lambda x: np.clip(x, -10, 10))
    return wrappers.TransformObservation(env, lambda x: x[::-1], env.observation_space)


def test_running_statistics_and_their_clipping_are_switched_off_and_nothing_else():
    domain = from_simulator(normalised)
    steps = steps_of(domain)
    assert np.array_equal(steps.observation[0], READINGS[:, ::-1])
    assert steps.reward.tolist() == [40, 40, 40, 0]
    of_observations, of_rewards = domain.all_notes
    assert "(NormalizeObservation, TransformObservation) is switched off" in of_observations
    assert "(NormalizeReward, TransformReward) is switched off" in of_rewards


def test_statistics_that_the_user_has_frozen_stay():
    def make():
        env = wrappers.NormalizeObservation(Gauge())
        env.obs_rms.mean[:], env.update_running_mean = 500, False
        return env

    domain = from_simulator(make)
    assert np.allclose(steps_of(domain).observation[0], READINGS - 500) and not domain.all_notes


def test_a_policy_refuses_observations_that_may_be_scaled_otherwise(registered, tmp_path):
    env = registered(normalised)
    policy = load_policy(quick_run(env, tmp_path / "new"))
    assert episode(make_domain(env).make_env(), policy, 0) == (120, LENGTH)
    with pytest.raises(UsageError, match=r"switched off.*make_env\(\)"):
        episode(gymnasium.make("Read-v0"), policy, 0)

    former = quick_run(env, tmp_path / "former", as_declared=True)
    assert metrics(former).mean_return.max() < 30
    assert episode(gymnasium.make("Read-v0"), load_policy(former), 0)[1] == LENGTH
    with pytest.raises(UsageError, match="as you make it yourself"):
        episode(make_domain(env).make_env(), load_policy(former), 0)


def test_learned_options_keep_to_the_bounds_that_clip_action_hides():
    def make():
        env = Gauge()
        env.action_space = spaces.Box(3, 7, (1,))
        return wrappers.RecordEpisodeStatistics(wrappers.ClipAction(env))

    assert from_simulator(make).action_space == spaces.Box(3, 7, (1,))
    assert not try_out(from_simulator(make, options={"far": Follow(lambda _: [99], 1)}))


def test_several_instances_or_agents_are_named_as_such(registered):
    def vector(num_envs=2):
        return gymnasium.vector.SyncVectorEnv([Gauge] * num_envs)

    with pytest.raises(UsageError, match=r"SyncVectorEnv, which is a vector.*single gymnasium.Env"):
        from_simulator(vector)
    with pytest.raises(UsageError, match="only as a vector environment"):
        make_domain(registered(vector_entry_point=vector))


def test_a_pettingzoo_environment_is_named_as_such(registered):
    class Duel(pytest.importorskip("pettingzoo").ParallelEnv):
        metadata, possible_agents = {"render_modes": []}, ("left", "right")

    with pytest.raises(UsageError, match=r"several agents, as in PettingZoo.*one agent's view"):
        make_domain(registered(Duel))


# The order of keys


class Panel(gymnasium.Env):
    """Two lamps and two switches, declared in either order. Only `switch` must match `lamp`."""

    def __init__(self, backwards=False, lamp="lamp", counted=False, most=1):
        order = -1 if backwards else 1
        one = spaces.Discrete(2) if counted else spaces.Box(0, 1, (1,))
        self.observation_space = spaces.Dict([(lamp, one), ("other", one)][::order])
        parts = [("spare", spaces.Box(0, most, (1,))), ("switch", spaces.Discrete(2))]
        self.action_space = spaces.Discrete(2) if counted else spaces.Dict(parts[::order])
        self.keys, self.counted = (lamp, "other"), counted

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.lit = self.np_random.integers(2, size=2)
        shown = self.lit.tolist() if self.counted else np.float32(self.lit[:, None])
        self.seen = dict(zip(self.keys, shown, strict=True))
        return self.seen, {}

    def step(self, action):
        switch = action if self.counted else action["switch"]
        return self.seen, float(switch == self.lit[0]), True, False, {}


@pytest.mark.parametrize("counted", [False, True])
def test_the_order_of_keys_changes_nothing(registered, tmp_path, counted):
    env, settings = registered(Panel, max_episode_steps=1), {"steps": 600, "eval_episodes": 20}
    one, other = (
        quick_run(env, tmp_path / str(x), env_args={"backwards": x, "counted": counted}, **settings)
        for x in (False, True)
    )
    assert metrics(one, "learner").equals(metrics(other, "learner"))
    assert evaluate(one, 20, env_args={"backwards": True})["mean_return"] == 1
    arguments = {"env_args": {"backwards": True, "counted": counted}, "eval_episodes": 20}
    assert metrics(quick_run(env, tmp_path / "on", start_from=one, **arguments)).mean_return[0] == 1


def test_start_from_refuses_what_evaluate_refuses(registered, tmp_path):
    env = registered(Panel, max_episode_steps=1)
    first = quick_run(env, tmp_path / "first")
    for changes, cause in [({"lamp": "red"}, "observations"), ({"most": 2}, "actions")]:
        with pytest.raises(UsageError, match=f"whose {cause} are not"):
            evaluate(first, env_args=changes)
        with pytest.raises(UsageError, match=f"differ in their {cause}. It has"):
            quick_run(env, tmp_path / "second", env_args=changes, start_from=first)


def test_counts_of_an_earlier_format_keep_their_features_in_the_declared_order(registered):
    env, arguments = registered(Panel, max_episode_steps=1), {"backwards": True, "counted": True}
    assert list(build_domain(env, arguments).sizes) == ["lamp", "other"]
    assert list(read_as_declared(build_domain(env, arguments)).sizes) == ["other", "lamp"]


def test_a_network_of_format_3_reads_the_same_parts_after_a_resume_and_in_a_new_run(tmp_path):
    run = shutil.copytree(ROOT / "tests/fixtures/format-3/mixed", tmp_path / "run")
    env, before = "gym:stored_worlds:Depot-v0", evaluate(run, 20)["mean_return"]
    resume(run, int(metrics(run).env_steps.iloc[-1]) + 1)
    new = quick_run(env, tmp_path / "new", start_from=run)
    for later in (run, new):
        assert evaluate(later, 20)["mean_return"] == pytest.approx(before, abs=1)


# Text


class Orders(gymnasium.Env):
    """The text says which of two crates goes on top, and nothing else does."""

    observation_space = spaces.Dict(order=spaces.Text(30), shift=spaces.Discrete(1))
    action_space = spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.top = int(self.np_random.integers(2))
        self.seen = {"order": ("put tea on rice", "put rice on tea")[self.top], "shift": 0}
        return self.seen, {}

    def step(self, action):
        return self.seen, float(action == self.top), True, False, {}


def test_text_that_varies_is_read_and_nothing_is_discovered_in_it(registered, tmp_path):
    env = registered(Orders, max_episode_steps=1)
    domain = make_domain(env)
    assert not domain.all_notes and readable_parts(domain.step_task, floats=True) == [1]
    assert evaluate(quick_run(env, tmp_path, steps=600), 20)["mean_return"] == 1


def test_the_bits_of_a_text_stay_as_stored_networks_know_them():
    assert np.flatnonzero(bits_of("go left")).tolist() == [11, 15, 27, 129, 142]


def test_only_a_space_that_can_hold_several_texts_is_read():
    pytest.importorskip("minigrid")

    def paths(task):
        domain = make_domain(f"gym:minigrid:{task}")
        assert not domain.all_notes
        return [part.path[0] for part in domain.observations.parts]

    assert paths("MiniGrid-DoorKey-5x5-v0") == ["direction", "image"]
    assert paths("BabyAI-GoToLocal-v0") == ["direction", "image", "mission"]
