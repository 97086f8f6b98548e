"""What learned options see, which steps are recorded, and the mistakes that are named."""

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces

from tapm.envs import Intent, Learned, Skill, UsageError, from_simulator
from tapm.envs.fingerprint import fingerprint
from tapm.envs.simulators.coding import Coding, decoded
from tapm.envs.simulators.recording import RecordingWorld
from tapm.envs.simulators.stretches import Stretch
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


def inputs(codes, bits):
    return decoded(np.frombuffer(codes, np.uint8), bits)


def test_every_kind_of_array_is_coded_as_documented():
    space = spaces.Dict(
        a=spaces.Discrete(3, start=-1),
        b=spaces.Tuple([spaces.MultiBinary(2), spaces.MultiDiscrete([2, 2], start=[0, 5])]),
        c=spaces.Box(np.float32([0, -np.inf]), np.float32([4, np.inf])),
        d=spaces.Box(0, 255, (1, 1), np.uint8),
        e=spaces.Text(5),
    )
    seen = {"a": 0, "b": ([1, 0], [0, 6]), "c": [3, 1 - np.e], "d": np.uint8([[255]]), "e": "hi"}
    coding = Coding(space, [2])
    bits = [0, 1, 0, *(1, 0), *(1, 0, 0, 1), *(0, 1)]
    assert inputs(coding(seen, (1,)), coding.bits) == pytest.approx([*bits, 0.5, -1, np.log(256)])


def test_the_steps_of_a_script_are_judged_for_every_learned_option():
    simulator = ladder()
    world = RecordingWorld(simulator, lambda: None)
    world.reset(0)
    steps = world.last_steps(world.execute(0, np.random.default_rng(0)).duration)
    assert Stretch.checked(steps._asdict(), simulator.step_task).action.tolist() == [1, 0, *[1] * 4]
    assert np.argwhere(steps.completed).tolist() == [[1, 0], [3, 1]]
    assert steps.terminal.tolist() == [False] * 5 + [True]
    assert decoded(steps.seen, 5)[:, -1].tolist() == [-1, -0.5, -1, -0.5, 0, 0.5]
    assert np.array_equal(steps.seen[1:], steps.next_seen[:-1])
    for damage in ({"action": steps.action + 1}, {"seen": np.full_like(steps.seen, 255)}):
        with pytest.raises(MalformedBlock):
            Stretch.checked(steps._asdict() | damage, simulator.step_task)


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
        ({"env": lambda: Ladder(spaces.Text(3))}, "made of arrays"),
        ({"env": lambda: Ladder(None)}, "made of arrays"),
        ({"env": lambda: Ladder(spaces.Box(0, 255, (210, 160, 3), np.uint8))}, "100,800 inputs"),
        ({"env": lambda: Ladder(spaces.Box(0, 1, (2,)))}, "does not fit"),
    ],
)
def test_a_mistake_is_named_before_a_run(changes, message):
    with pytest.raises(UsageError, match=message):
        try_out(ladder(**changes))
