"""Steps with another goal are the steps that the environment itself gives with that goal."""

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces

from tapm.envs import Intent, from_simulator
from tapm.envs.simulators.hindsight import Hindsight
from tapm.envs.simulators.labels import COMPLETED, UNDONE, step_labels
from tapm.envs.simulators.recording import RecordingWorld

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


@pytest.mark.parametrize("ends", [False, True])
def test_a_copy_is_what_the_environment_gives_with_that_goal(ends):
    domain = line(lambda: Line(ends=ends))
    copies = Hindsight(domain)(walk(domain), 30, np.random.default_rng(0))
    by_goal = {float(copy.observation[1][0, 0]): copy for copy in copies}
    assert by_goal.keys() == ({2, 3, 4} if ends else {1, 2, 3, 4})  # not an ending at once
    for goal, copy in by_goal.items():
        real = walk(line(lambda goal=goal: Line(goal, ends)))
        np.testing.assert_equal(copy.observation, real.observation)
        np.testing.assert_equal(copy.features, real.features)
        np.testing.assert_equal(copy.acted, real.acted)
        for name in ("action", "reward", "terminal"):
            np.testing.assert_equal(*(getattr(x, name)[real.acted] for x in (copy, real)))


def test_there_are_no_copies_where_a_wrapper_changes_the_reward():
    domain = line(lambda: gymnasium.wrappers.TransformReward(Line(), lambda reward: reward - 1))
    assert Hindsight(domain)(walk(domain), 4, np.random.default_rng(0)) == []


def test_a_step_the_other_way_undoes_a_move_but_leaving_a_state_undoes_nothing():
    domain = line(Line)
    assert step_labels(domain, (3, 0), (4, 1)).tolist() == [COMPLETED, COMPLETED]
    assert step_labels(domain, (4, 1), (3, 0)).tolist() == [UNDONE, 0]
    assert step_labels(domain, (4, 0), (4, 0)).tolist() == [0, 0]
