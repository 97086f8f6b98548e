"""Actions of every space, their masks, and the policies that `Follow` takes."""

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces
from helpers import run_without_report

from tapm.agents import load_option, load_policy
from tapm.envs import Follow, Learned, Skill, UsageError, from_simulator
from tapm.envs.simulators.action_spec import ActionSpec
from tapm.envs.simulators.trial import try_out
from tapm.envs.simulators.world import World
from tapm.models.options.actions import ActionCode
from tapm.programs import Config

SPACES = [
    spaces.Discrete(3, start=-1),
    spaces.MultiDiscrete([[2, 4], [3, 1]], start=[[0, -2], [5, 0]]),
    spaces.MultiBinary(3),
    spaces.Box(np.float32([-2, 0, 1]), np.float32([2, 0.1, 1])),
    spaces.Box(0, 100, (2, 1), np.uint8),
    spaces.Dict(
        a=spaces.Box(-1, 1, ()), b=spaces.Tuple([spaces.Discrete(2), spaces.MultiBinary(1)])
    ),
]


class Echo(gymnasium.Env):
    """Keeps the actions that it gets, and counts its steps from `start`."""

    def __init__(self, actions=SPACES[0], mask=None, start=0):
        self.action_space, self.observation_space = actions, spaces.Discrete(4, start=start)
        if mask is not None:
            self.action_masks = lambda: mask

    def reset(self, *, seed=None, options=None):
        self.taken = []
        return self.observation_space.start, {}

    def step(self, action):
        self.taken.append(action)
        return self.observation_space.start + len(self.taken), 0.0, len(self.taken) == 3, False, {}


def taken(option, **arguments):
    """The actions of one execution."""
    world = World(from_simulator(lambda: Echo(**arguments), options={"it": option}))
    world.reset(0)
    world.execute(0, np.random.default_rng(0))
    return world.env.unwrapped.taken


@pytest.mark.parametrize("space", SPACES, ids=repr)
def test_actions_survive_as_rows_and_learned_ones_are_in_the_space(space):
    spec, rng = ActionSpec(space), np.random.default_rng(0)
    code = ActionCode(spec, 5, 3)
    space.seed(0)
    for _ in range(50):
        action = space.sample()
        np.testing.assert_equal(spec.action(spec.row(spec.checked(action))), action)
        learned = code.action(code.draw(code.exists, rng))
        assert space.contains(learned)
        np.testing.assert_equal(code.action(code.decisions(spec.row(learned), rng)), learned)


@pytest.mark.parametrize(
    ("space", "mask"),
    [
        (SPACES[0], np.int8([1, 0, 1])),
        (spaces.MultiDiscrete([2, 3]), (np.int8([0, 1]), np.int8([1, 1, 0]))),
        (spaces.MultiBinary(3), np.int8([0, 1, 2])),
        (SPACES[-1], {"a": None, "b": (np.int8([0, 1]), np.int8([2]))}),
        (SPACES[-1], {"a": None, "b": None}),
        (SPACES[0], np.int8([0, 0, 0])),
        (spaces.MultiDiscrete([2, 3]), (np.int8([0, 0]), np.int8([0, 1, 1]))),
        (SPACES[1], ((np.int8([0, 1]), np.int8([1, 0, 0, 1])), (np.int8([0, 1, 1]), np.int8([1])))),
        (spaces.Dict([("z", SPACES[0]), ("a", SPACES[2])]), {"z": np.int8([0, 1, 0]), "a": None}),
    ],
    ids=repr,
)
def test_a_mask_allows_what_gymnasium_samples_under_it(space, mask):
    spec, rng = ActionSpec(space), np.random.default_rng(0)
    space.seed(0)

    def choices(actions):
        return {tuple(np.atleast_1d(spec.row(action))[spec.is_choice]) for action in actions}

    theirs = choices(space.sample(mask) for _ in range(100))
    flat = ActionSpec(space, as_declared=True).mask({"action_mask": mask}).tolist()
    for info in ({"action_mask": mask}, {"action_mask": flat}):
        assert choices(spec.sample(info, rng) for _ in range(100)) == theirs
        assert choices(x for _ in range(200) if spec.allows(x := space.sample(), info)) == theirs


def test_an_option_ends_where_its_action_is_masked():
    def script(observation, info):
        yield 1
        yield 0
        yield 1

    assert taken(Skill(script), mask=[1, 0, 1]) == [1]
    assert taken(Follow(lambda _: [0.01, 0.99, 0], 0), mask=[1, 0, 1]) == [-1] * 3
    simulator = from_simulator(lambda: Echo(mask=[1, 0, 1]), primitives=True)
    assert try_out(simulator) == ["In a short trial, these skills yielded no action: 'action_0'."]


def test_a_mask_of_another_space_is_ignored_with_a_note():
    [note] = try_out(from_simulator(lambda: Echo(mask=[1, 0])))
    assert "does not fit its action space" in note


def test_follow_reads_arrays_from_the_start_of_the_observations():
    assert taken(Follow([1, -1, 0, 0], [0, 0, 1, 0]), start=7) == [1, -1]


@pytest.mark.parametrize(
    ("space", "observation"),
    [
        (spaces.MultiDiscrete([2, 3], start=[1, -1]), np.array([1, 1])),
        (spaces.Tuple([spaces.Discrete(2, start=1), spaces.Discrete(3, start=-1)]), (1, 1)),
    ],
    ids=repr,
)
def test_follow_reads_an_array_with_an_axis_for_each_number(space, observation):
    env = Echo(spaces.Discrete(6))
    env.observation_space = space
    domain = from_simulator(lambda: env, options={"it": Follow([[0, 1, 2], [3, 4, 5]], 1)})
    assert next(domain.options[0].begin(observation, {}, np.random.default_rng(0))) == 2


class MaskInInfo(gymnasium.Wrapper):
    def reset(self, **arguments):
        return self.env.reset(**arguments)[0], {"action_mask": [0, 1, 1]}

    def step(self, action):
        return *self.env.step(action)[:4], {"action_mask": [0, 1, 1]}


@pytest.mark.parametrize("make", [lambda: Echo(mask=[0, 1, 1]), lambda: MaskInInfo(Echo())])
def test_a_policy_keeps_to_the_mask_that_it_is_given_and_refuses_to_act_with_none(make, tmp_path):
    domain = from_simulator(make, primitives=True)
    policy = load_policy(run_without_report(Config(env=domain, steps=10, out=tmp_path)))
    assert policy.act(0, {"action_mask": [0, 0, 1]}) == 1
    with pytest.raises(UsageError, match=r"was given none.*env.action_masks\(\)"):
        policy.act(1)


def test_a_flat_mask_follows_the_order_in_which_the_parts_are_declared():
    space = spaces.Dict([("z", spaces.Discrete(2)), ("a", spaces.Discrete(3))])
    spec, rng = ActionSpec(space), np.random.default_rng(0)
    assert spec.sample({"action_mask": np.array([0, 1, 1, 0, 0])}, rng) == {"z": 1, "a": 0}


def test_rounding_does_not_put_an_action_outside_its_bounds():
    space = spaces.Box(-0.1, 0.3, (1,), np.float64)
    spec = ActionSpec(space)
    assert not space.contains(top := space.low + (space.high - space.low))
    assert space.contains(spec.action(top))
    assert spec.checked([0.4]) == 0.4  # a script may mean it


def test_follow_takes_a_vector_for_a_box_as_the_action():
    box = spaces.Box(-1, 1, (2,))
    assert np.array_equal(taken(Follow(lambda _: [0.5, 0.5], 1), actions=box), [[0.5, 0.5]])


@pytest.mark.parametrize(
    ("actions", "definition", "cause"),
    [
        (spaces.Text(3), {}, "tapm takes Discrete"),
        (spaces.Box(-np.inf, np.inf, (1,)), {}, "has none. Give it some"),
        (SPACES[2], {"primitives": True}, "needs Discrete actions"),
        (SPACES[2], {"options": {"x": Follow(lambda _: [0, 1, 2], 1)}}, "illegal action"),
        (SPACES[3], {"options": {"x": Follow(lambda _: [0, 1], 1)}}, "illegal action"),
        (SPACES[3], {"options": {"x": Follow(lambda _: [0, 1, np.nan], 1)}}, "illegal action"),
        (SPACES[0], {"intents": {"x": bool}}, "both features and sizes"),
        (SPACES[0], {"primitives": True, "torso": abs}, "torso is for Learned options"),
    ],
)
def test_a_mistake_is_named_before_a_run(actions, definition, cause):
    with pytest.raises(UsageError, match=cause):
        try_out(from_simulator(lambda: Echo(actions), **definition))


def test_options_that_are_left_out_are_learned():
    features = {"features": lambda seen, info: {"steps": seen}, "sizes": {"steps": 4}}
    intents = {"one": lambda x: x["steps"] == 1, "two": lambda x: x["steps"] == 2}
    assert from_simulator(Echo).option_names == ["reward"]
    assert from_simulator(Echo, **features, intents=intents).learned == {0: "one", 1: "two"}
    options = {"a": Learned("one"), "b": Learned()}
    mixed = from_simulator(Echo, **features, intents=intents, options=options)
    completed = [mixed.completed((0,), option, (1,)) for option in (0, 1)]
    assert completed == [[True, False, False], [False, False, True]]


def test_a_loaded_option_is_refused_where_the_spaces_are_others(tmp_path):
    domain = from_simulator(Echo)
    learned = run_without_report(Config(env=domain, steps=1, out=tmp_path))
    options = {"go": load_option(learned, "reward", env=domain)}
    try_out(from_simulator(Echo, options=options))
    with pytest.raises(UsageError, match=r"learned with the actions Discrete.*has Box"):
        from_simulator(lambda: Echo(spaces.Box(-1, 1, (1,))), options=options)
    with pytest.raises(UsageError, match=r"learned with the observations Discrete\(4\)"):
        from_simulator("MountainCar-v0", options=options)
