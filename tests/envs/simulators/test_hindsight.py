"""Steps with another goal are the steps that the environment itself gives with that goal."""

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces
from helpers import run_without_report, summary

from tapm.envs import Intent, from_simulator
from tapm.envs.simulators.labels import COMPLETED, UNDONE, Hindsight, step_labels
from tapm.envs.simulators.recording import RecordingWorld
from tapm.programs import Config

ACTIONS = [1, 1, 0, 1, 1, 1]  # which lead to 1, 2, 1, 2, 3 and 4


class Line(gymnasium.Env):
    """Step left or right from 0. Each step away from the goal costs 1."""

    observation_space = spaces.Dict(
        dict.fromkeys(["observation", "achieved_goal", "desired_goal"], spaces.Box(-9, 9, (1,)))
    )
    action_space = spaces.Discrete(2)

    def __init__(self, goal=-5, ends=False):
        self.goal, self.ends = np.float32([goal]), ends

    def compute_reward(self, achieved, desired, info):
        return -float(achieved[0] != desired[0])

    def compute_terminated(self, achieved, desired, info):
        return self.ends and achieved[0] == desired[0]

    def reset(self, *, seed=None, options=None):
        self.place = np.float32([0])
        return self.seen(), {"is_success": False}

    def step(self, action):
        self.place = self.place + np.float32(2 * action - 1)
        given = self.place, self.goal, {}
        reward, ended = self.compute_reward(*given), bool(self.compute_terminated(*given))
        return self.seen(), reward, ended, False, {"is_success": reward == 0}

    def seen(self):
        return {"observation": self.place, "achieved_goal": self.place, "desired_goal": self.goal}


def line(make):
    return from_simulator(
        make,
        features=lambda seen, info: {
            "x": int(seen["observation"][0]) + 9,
            "on": info["is_success"],
        },
        sizes={"x": 19, "on": 2},
        intents={
            "east": Intent(lambda before, _, after: after["x"] == before["x"] + 1),
            "there": lambda final: final["on"] == 1,
        },
        max_steps=8,
    )


def walk(domain):
    world = RecordingWorld(domain, lambda: None)
    world.reset(0)
    for action in ACTIONS:
        if not world.over:
            world.step(action, "east")
    return world.take_trajectory(1)


class OnlyRewards(gymnasium.Env):
    """A `Line` as Stable-Baselines3 asks for it: with one method, which takes only batches."""

    observation_space, action_space = Line.observation_space, Line.action_space

    def __init__(self, **arguments):
        inner = Line(**arguments)
        self.reset, self.step = inner.reset, inner.step

    def compute_reward(self, achieved, desired, info):
        return -(achieved != desired).any(axis=1).astype(np.float32)


@pytest.mark.parametrize(
    ("kind", "real_goal", "ends"),
    [(Line, -5, False), (Line, -5, True), (OnlyRewards, -5, False), (OnlyRewards, 4, True)],
)
def test_a_copy_is_what_the_environment_gives_with_that_goal(kind, real_goal, ends):
    domain = line(lambda: kind(goal=real_goal, ends=ends))
    hindsight = Hindsight(domain)
    copies = hindsight(walk(domain), 30, np.random.default_rng(0))
    assert not hindsight.notes
    by_goal = {float(copy.observation[1][0, 0]): copy for copy in copies}
    assert by_goal.keys() == ({2, 3, 4} if ends else {1, 2, 3, 4})  # not an ending at once
    for goal, copy in by_goal.items():
        real = walk(line(lambda goal=goal: Line(goal, ends)))
        np.testing.assert_equal(copy.observation, real.observation)
        np.testing.assert_equal(copy.features, real.features)
        np.testing.assert_equal(copy.acted, real.acted)
        for name in ("action", "reward", "terminal"):
            np.testing.assert_equal(*(getattr(x, name)[real.acted] for x in (copy, real)))


class Penalised(OnlyRewards):
    def compute_reward(self, achieved, desired, info):
        return -info["effort"]


def shifted():
    return gymnasium.wrappers.TransformReward(Line(), lambda reward: reward - 1)


@pytest.mark.parametrize(
    ("make", "reason"),
    [(shifted, "does not give the rewards that they got"), (Penalised, "KeyError: 'effort'")],
)
def test_it_says_why_it_makes_no_copies(make, reason):
    hindsight = Hindsight(domain := line(make))
    assert hindsight(walk(domain), 4, np.random.default_rng(0)) == []
    (note,) = hindsight.notes
    assert "100% of the episodes" in note and reason in note


def test_the_reason_is_among_the_notes_of_a_run(tmp_path):
    domain = from_simulator(shifted, max_steps=8)
    quick = {"steps": 48, "block_size": 16, "eval_episodes": 1}
    run = run_without_report(Config(env=domain, out=tmp_path, **quick))
    assert any(note.startswith("hindsight could not") for note in summary(run)["notes"])


def test_a_step_the_other_way_undoes_a_move_but_leaving_a_state_undoes_nothing():
    domain = line(Line)
    assert step_labels(domain, (3, 0), (4, 1)).tolist() == [COMPLETED, COMPLETED]
    assert step_labels(domain, (4, 1), (3, 0)).tolist() == [UNDONE, 0]
    assert step_labels(domain, (4, 0), (4, 0)).tolist() == [0, 0]
