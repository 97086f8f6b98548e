"""What the options' network is given, for every kind of array."""

import numpy as np
import pytest
from gymnasium import spaces
from helpers import ROOT

from tapm.envs import UsageError, make_domain
from tapm.envs.simulators.action_spec import ActionSpec
from tapm.envs.simulators.observation_spec import ObservationSpec
from tapm.envs.simulators.trajectory import StepTask
from tapm.models.options.acting import ActingNetwork
from tapm.models.options.inputs import InputStatistics, Observed, Standardiser, network_inputs
from tapm.models.options.weights import OptionWeights
from tapm.store.arrays import unnest
from tapm.store.migrations.encoder import format_2_inputs
from tapm.store.rundir import RunDir


def observed(space, *observations, as_declared=False):
    """A task, and these observations as a batch. The one feature is 1, of 2."""
    spec = ObservationSpec(space, as_declared)
    task = StepTask(spec, ActionSpec(spaces.Discrete(2)), (2,), 1, False, 1)
    parts = zip(*map(task.observations.arrays, observations))
    return task, Observed(
        tuple(np.array(x)[:, None] for x in parts), np.int32([[1]] * len(observations))
    )


def inputs(space, *observations):
    task, seen = observed(space, *observations)
    statistics = InputStatistics(task)
    statistics.see([x[:, 0] for x in seen.frames], seen.features, share=1)
    given = Standardiser(task, statistics.moments)(seen)
    return [np.array(x) for _, x in network_inputs(task, given, 4)]


@pytest.mark.parametrize(
    "space",
    [spaces.Box(10, 30), spaces.Box(-np.inf, np.inf), spaces.Box(0, 2**31 - 1, dtype=np.int32)],
)
def test_quantities_are_scaled_by_what_is_seen_whatever_their_bounds(space):
    assert inputs(space, [10], [30])[0][:, 0] == pytest.approx([-1, 1], abs=0.02)


@pytest.mark.parametrize(
    ("dtype", "offset", "unit"),
    [(np.float64, 1.7e9, 1), (np.int64, 2**40, 1), (np.float64, 0, 1e-20), (np.float32, 0, 1e25)],
)
def test_no_offset_or_unit_changes_the_inputs(dtype, offset, unit):
    space = spaces.Box(0, 2**62 if dtype is np.int64 else np.inf, (1,), dtype)
    given = inputs(space, [offset + unit], [offset + 3 * unit])[0]
    assert given[:, 0] == pytest.approx([-1, 1], abs=0.02)


@pytest.mark.parametrize("outlier", [1e6, -1e30, np.inf])
def test_an_outlier_leaves_the_other_inputs_readable_and_is_finite_itself(outlier):
    numbers = np.random.default_rng(0).uniform(-1, 1, (5000, 1))
    given = inputs(spaces.Box(-np.inf, np.inf), *numbers, [outlier])[0][:, 0]
    assert given[:-1].std() == pytest.approx(1, abs=0.15)
    assert 4 < given[-1] * np.sign(outlier) < 1000


def test_each_number_of_a_table_has_its_own_scale():
    tables = np.random.default_rng(0).normal(size=(200, 5, 5)) * np.logspace(-3, 3, 5)
    given = inputs(spaces.Box(-np.inf, np.inf, (5, 5)), *tables)[0]
    assert given.std(axis=0) == pytest.approx(np.ones((5, 5, 1)), abs=0.01)


def test_the_way_to_a_goal_is_an_input_of_its_own():
    space = spaces.Dict(achieved_goal=spaces.Box(0, 9), desired_goal=spaces.Box(0, 9))
    seen = [{"achieved_goal": [x], "desired_goal": [y]} for x, y in ((0, 3), (5, 6))]
    assert inputs(space, *seen)[2][:, 0] == pytest.approx([1, -1], abs=0.02)


def test_grids_keep_their_cells_and_put_channels_last():
    picture = np.random.default_rng(0).integers(256, size=(6, 5, 3))
    last = inputs(spaces.Box(0, 255, (6, 5, 3), np.uint8), picture)[0]
    first = inputs(spaces.Box(0, 255, (3, 6, 5), np.uint8), picture.transpose(2, 0, 1))[0]
    expected = (picture - picture.mean(axis=(0, 1))) / picture.std(axis=(0, 1))
    assert last[0] == pytest.approx(expected, abs=1e-3) and first == pytest.approx(last, abs=1e-5)
    cells = inputs(spaces.Box(1, 3, (5, 5), int), np.eye(5) + 1)[0]
    assert np.array_equal(cells[0], np.eye(3)[np.eye(5, dtype=int)])


def test_many_channels_may_come_first_and_stacked_pictures_are_pointed_to_frames():
    for shape in (8, 12, 12), (12, 12, 8):
        assert inputs(spaces.Box(0, 1, shape), np.zeros(shape))[0].shape == (1, 12, 12, 8)
    with pytest.raises(UsageError, match="use --frames"):
        ObservationSpec(spaces.Box(0, 255, (4, 64, 64, 3), np.uint8))


def test_networks_of_format_2_get_the_inputs_that_they_were_trained_on():
    space = spaces.Dict(
        a=spaces.Discrete(3, start=-1),
        b=spaces.Tuple([spaces.MultiBinary(2), spaces.MultiDiscrete([2, 2], start=[0, 5])]),
        c=spaces.Box(np.float32([0, -np.inf]), np.float32([4, np.inf])),
        d=spaces.Box(0, 255, (1, 1), np.uint8),
        e=spaces.Text(5),
        f=spaces.Discrete(100),
    )
    seen = {"a": 0, "b": ([1, 0], [0, 6]), "c": [3, 1 - np.e], "d": [[255]], "e": "hi", "f": 9}
    bits = [0, 1, 0, *(1, 0), *(1, 0, 0, 1), *(0, 1)]
    task, seen = observed(space, seen, as_declared=True)
    given = np.array(format_2_inputs(task, [*seen.frames, seen.features]))[0]
    assert given == pytest.approx([*bits, 0.5, -1, np.log(256), np.log(10)])


def test_a_stored_network_of_format_2_gives_the_values_that_its_release_gave():
    domain, stored = make_domain("minigrid:MiniGrid-Empty-5x5-v0"), "format-2/learned-options"
    policy = RunDir(ROOT / "tests" / "fixtures" / stored).policy()
    values = ActingNetwork(OptionWeights.of(unnest("options", policy)), domain.step_task)
    seen, info = domain.make_env().reset(seed=0)
    given = values.inputs([domain.observations.arrays(seen)], domain.read(seen, info))
    logits = np.array(values.heads(given).intents.apart)[0, 7, 0]
    released = [0.0711, 0.2545, 0.3795, 0.2781, 0.0596, 0.2443, 0.1096]
    assert logits == pytest.approx(released, abs=1e-4)
