"""What learned options see, which steps are recorded, and the mistakes that are named."""

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces

from tapm.envs import Intent, Learned, Skill, UsageError, from_simulator
from tapm.envs.fingerprint import fingerprint
from tapm.envs.simulators.recording import RecordingWorld
from tapm.envs.simulators.trajectory import Trajectory
from tapm.envs.simulators.trial import try_out
from tapm.envs.transitions import MalformedBlock

DOWN, UP = 4, 5
HEIGHT = spaces.Box(0, 4, (1,))


class Ladder(gymnasium.Env):
    """Its actions do not count from 0, and it changes its observation in place."""

    action_space = spaces.Discrete(2, start=DOWN)

    def __init__(self, space=HEIGHT):
        self.observation_space, self.height = space, np.zeros(1, np.float32)

    def reset(self, *, seed=None, options=None):
        self.height[0] = 0
        return self.height, {}

    def step(self, action):
        self.height += 1 if action == UP else -min(self.height[0], 1)
        return self.height, 0.0, bool(self.height[0] == 4), False, {}


def climb(observation, info):
    yield UP
    yield DOWN
    while True:
        yield UP


def ladder(env=Ladder, **options):
    return from_simulator(
        env,
        features=lambda observation, info: {"rung": observation[0]},
        sizes={"rung": 5},
        options={"climb": Skill(climb), "sink": Learned("lower"), "two": Learned("two")} | options,
        intents={
            "two": lambda features: features["rung"] == 2,
            "lower": Intent(lambda before, option, after: after["rung"] < before["rung"]),
        },
    )


def test_the_steps_of_a_script_are_sent_raw_and_each_observation_once():
    simulator = ladder()
    world, task = RecordingWorld(simulator, lambda: None), simulator.step_task
    world.reset(0)
    world.execute(0, np.random.default_rng(0))
    sent = world.take_trajectory(frames=1).arrays()
    steps = Trajectory.checked(sent, task)
    assert steps.observation[0][:, 0].tolist() == [0, 1, 0, 1, 2, 3, 4]
    assert steps.action[steps.acted, 0].tolist() == [UP, DOWN, *[UP] * 4]
    assert steps.terminal.tolist() == [False] * 5 + [True, False]
    damages = {"acted": steps.acted | True}, {"observation/0": steps.observation[0] + np.nan}
    for damage in (*damages, {"earlier": steps.earlier + 1}):
        with pytest.raises(MalformedBlock):
            Trajectory.checked(sent | damage, task)


def test_a_trajectory_begins_with_the_frames_that_its_first_step_saw():
    world = RecordingWorld(ladder(), lambda: None)
    world.reset(0)
    for action in (UP, UP, UP):
        world.step(action, "")
    world.take_trajectory(frames=2)
    world.step(DOWN, "")
    steps = world.take_trajectory(frames=2)
    assert steps.observation[0][:, 0].tolist() == [2, 3, 2]
    assert (steps.acted.tolist(), steps.earlier.tolist()) == ([False, True, False], [0, 1, 2])


def test_a_learned_option_succeeds_only_by_its_own_intent():
    completed = [ladder().completed((3,), option, (2,)) for option in range(3)]
    assert completed == [[True, True], [False, True], [True, False]]


def test_another_intent_or_observation_is_another_domain():
    others = ladder(two=Learned("lower")), ladder(lambda: Ladder(spaces.Box(0, 4, (1,), int)))
    assert len({fingerprint(x) for x in (ladder(), ladder(), *others)}) == 3


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"two": Learned("too")}, "intent of the option 'two': 'too'. Did you mean 'two'"),
        ({"two": Learned(Intent(bool))}, "Choose from: two, lower"),
        ({"two": Learned("two", 0)}, "max_steps of the option 'two'"),
        ({"env": lambda: Ladder(spaces.Sequence(spaces.Discrete(2)))}, "made of arrays"),
        ({"env": lambda: Ladder(None)}, "made of arrays"),
        ({"env": lambda: Ladder(spaces.Box(0, 255, (20_000,), np.uint8))}, "20,000 inputs"),
        ({"env": lambda: Ladder(spaces.Box(0, 255, (999, 999, 3), np.uint8))}, "for grids"),
        ({"env": lambda: Ladder(spaces.Box(0, 1, (2,)))}, "does not fit"),
    ],
)
def test_a_mistake_is_named_before_a_run(changes, message):
    with pytest.raises(UsageError, match=message):
        try_out(ladder(**changes))
