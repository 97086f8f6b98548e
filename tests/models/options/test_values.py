"""The options' action values and their replay buffer, against numbers worked by hand."""

from dataclasses import replace

import numpy as np
import pytest
from gymnasium import spaces
from scipy.special import expit

from tapm.envs import UsageError
from tapm.envs.simulators.action_spec import ActionSpec
from tapm.envs.simulators.observation_spec import ObservationSpec
from tapm.envs.simulators.trajectory import StepTask, Trajectory
from tapm.models.interface import Training
from tapm.models.options.acting import ActingNetwork, Attempt
from tapm.models.options.actions import ActionCode
from tapm.models.options.buffer import LabelledSteps, StepBuffer
from tapm.models.options.exploration import RandomActions
from tapm.models.options.heads import FINER_GAIN, JOINT_GAIN, SOFTNESS
from tapm.models.options.learner import OptionLearner
from tapm.models.options.learning import Events, deviation, intent_targets
from tapm.models.options.settings import OptionLearning
from tapm.models.options.statistics import Moments
from tapm.store.arrays import unnest

SEEN, TWO = ObservationSpec(spaces.Box(-np.inf, np.inf, ())), ActionSpec(spaces.Discrete(2))
TASK = StepTask(SEEN, TWO, (5,), num_intents=2, pursues_reward=True, discount=0.5)
SETTINGS = OptionLearning(
    option_width=32, return_steps=1, step_replays=1000, completion_share=0, intent_gap=0
)


def trajectory(seen, acted, **columns):
    count = len(seen)
    blank = {"features": np.zeros((count, 1)), "mask": np.ones((count, 2)), "earlier": [0] * count}
    blank |= {"acted": acted, "action": np.zeros((count, 1))}
    blank |= {"reward": [0] * count, "terminal": [0] * count, "diverted": [0] * count}
    types = np.int32, bool, np.int32, bool, np.float64, np.float64, bool, bool
    return Trajectory((np.float32(seen),), *map(np.array, (blank | columns).values(), types))


def learn_corridor(scale, masked=False, gap=0):
    """Three cells, seen as 1000, 1001 and 1002. A step costs `scale`, but leaving pays thrice it.

    Intent 0 is to bump into the wall on the left, and intent 1 to leave on the right.
    """
    cell, action, after = [0, 0, 1, 1, 2, 2], [0, 1] * 3, [0, 1, 0, 2, 1, 2]
    seen, zeros = np.c_[cell, after].ravel(), [0] * 6
    steps = trajectory(
        1000 + seen,
        [1, 0] * 6,
        action=np.c_[action, zeros].reshape(-1, 1),
        reward=np.c_[[-scale] * 5 + [3 * scale], zeros].ravel(),
        terminal=np.arange(12) == 10,
        mask=np.c_[[1] * 12, (seen < 2) | (not masked)],
        earlier=[0, 1] * 6,
    )
    labels = iter(np.eye(6, dtype=bool)[:, [0, 5]].tolist() * 20)
    settings = replace(SETTINGS, intent_gap=gap)
    learner = OptionLearner(TASK, lambda *_: next(labels), settings, Training(3e-3, 60, 0))
    for _ in range(20):
        learner.learn(learner.read(steps.arrays()))
    return learner


def values_of(learner):
    """[cell, head, action]"""
    values, saved = ActingNetwork(learner.policy, TASK), learner.save()
    heads = [values.heads(values.inputs([[np.float32(1000 + x)]], (0,))) for x in range(3)]
    intents, reward = (np.array([x[kind].apart[0, :, 0] for x in heads]) for kind in range(2))
    scale = Moments(saved["values/mean"], saved["values/variance"])
    centred = scale.mean + np.array(deviation(scale)) * reward[:, 0]
    return expit(intents), centred + saved["rewards/centre"] / (1 - TASK.discount)


@pytest.fixture(scope="module")
def learner():
    return learn_corridor(1e-6)


def test_each_option_learns_its_discounted_chance_from_the_same_steps(learner):
    left = [[1, 0.81], [0.9, 0.729], [0.81, 0]]
    right = [[0.729, 0.81], [0.729, 0.9], [0.81, 1]]
    assert values_of(learner)[0] == pytest.approx(np.stack([left, right], axis=1), abs=0.02)


def test_with_a_gap_of_one_half_each_wasted_step_costs_two_and_the_best_values_stay():
    left = 0.9 ** np.array([[0, 4], [1, 5], [2, np.inf]])
    right = 0.9 ** np.array([[4, 2], [5, 1], [4, 0]])
    chances = values_of(learn_corridor(1, gap=0.5))[0]
    assert chances == pytest.approx(np.stack([left, right], axis=1), abs=0.02)


def test_a_finer_digit_rests_at_its_centre_unless_another_value_is_clearly_better():
    task = replace(TASK, actions=ActionSpec(spaces.Box(-1, 1, (1,))))
    policy = OptionLearner(task, None, SETTINGS, Training(3e-3, 60, 0)).policy
    policy.weights["heads/b"][3] += 1  # of the first digit, 0 is best
    policy.weights["joint_context/w"][:], policy.weights["joint_context/b"][:] = 0, 1
    policy.weights["joint_embeddings/w"][:] = 0

    def actions(gain):
        """If the second digit's last value is better by this much in the head's outputs."""
        policy.weights["heads_joint/w"][1, 0, 4] = gain / (JOINT_GAIN * FINER_GAIN)
        values, rng = ActingNetwork(policy, task), np.random.default_rng(0)
        given = [[np.float32(0)]], (0,), None, values.code.exists, rng
        return [values.code.action(Attempt(values, 0).choose(*given))[0] for _ in range(20)]

    assert actions(0.8 * SOFTNESS) == pytest.approx([0] * 20)
    assert actions(1.2 * SOFTNESS) == pytest.approx([0.2] * 20)


def test_the_rewards_head_learns_the_optimal_values_at_any_scale(learner):
    optimal = np.array([[-1.375, -0.75], [-1.375, 0.5], [-0.75, 3]])
    assert values_of(learner)[1] / 1e-6 == pytest.approx(optimal, abs=0.05)


def test_targets_leave_out_masked_actions():
    chances, values = values_of(learn_corridor(1e6, masked=True))
    assert values[:2] / 1e6 == pytest.approx(np.full((2, 2), -2), abs=0.1)
    assert chances[:2, 1].max() < 0.05


def test_an_attempt_that_gets_nowhere_tries_something_else(learner):
    attempt, rng = Attempt(ActingNetwork(learner.policy, TASK), 1), np.random.default_rng(0)
    allowed = np.ones((1, 2), bool)
    actions = [attempt.choose([[np.float32(1001)]], (0,), None, allowed, rng)[0] for _ in range(4)]
    assert actions[0] == 1 and 0 in actions


def test_weights_of_another_shape_are_refused(learner):
    other = OptionLearner(TASK, None, replace(SETTINGS, frames=2), Training(3e-3, 60, 0))
    with pytest.raises(UsageError, match="learned with frames = 1, not 2"):
        other.restore(learner.save())


def test_new_steps_displace_inherited_ones_one_for_one_across_a_resume(learner):
    settings = replace(SETTINGS, inherited_steps=5, step_replays=1)
    heir, resumed = (OptionLearner(TASK, None, settings, Training(3e-3, 60, 0)) for _ in range(2))

    def kept_after(learner, seen):
        learner.learn(learner.read(trajectory(seen, [1, 1, 0], earlier=[0, 1, 2]).arrays()))
        kept = unnest("buffer", learner.save())
        del kept["completed"]
        return Trajectory.of(kept).observation[0].tolist()

    heir.inherit(learner.save())
    assert kept_after(heir, [1, 2, 3]) == [1002, 1002, 1, 2, 3]
    resumed.restore(heir.save())
    assert kept_after(resumed, [4, 5, 6]) == [1, 2, 3, 4, 5, 6]


def test_moments_of_parts_are_those_of_the_whole():
    x = np.random.default_rng(0).normal(1e4, 3, 100)
    first, last = (Moments(part.mean(), part.var()) for part in (x[:70], x[70:]))
    assert first.merged(last, 0.3) == pytest.approx((x.mean(), x.var()))


def test_a_rare_completion_is_favoured_as_much_as_a_common_one():
    completed, index, buffer = np.zeros((4000, 2), bool), np.arange(4000), StepBuffer(4000, 1)
    completed[100:2000:100, 0] = completed[3000, 1] = True
    buffer.add(LabelledSteps(trajectory(index, index < 3999, earlier=index), completed))
    drawn, is_uniform = buffer.sample(8000, 3 / 8, 4, np.random.default_rng(0))
    assert np.mean((drawn > 2970) & (drawn <= 3000)) == pytest.approx(3 / 16, abs=0.02)
    assert np.mean(drawn[is_uniform] > 3000) == pytest.approx(1 / 4, abs=0.02)


def test_frames_and_returns_stay_within_an_episode_and_within_what_is_kept():
    buffer = StepBuffer(capacity=7, frames=3)
    for first, ends in ((0, False), (10, True)):
        steps = trajectory(
            first + np.arange(4),
            [1, 1, 1, 0],
            earlier=range(4),
            reward=[1, 2, 4, 0],
            terminal=[0, 0, ends, 0],
        )
        buffer.add(LabelledSteps(steps, np.zeros((4, 0), bool)))
    rows = np.array([0, 1, 3, 4, 5])
    frames = [[1, 1, 1], [1, 1, 2], [10, 10, 10], [10, 10, 11], [10, 11, 12]]
    assert buffer.observed(rows).frames[0].tolist() == frames
    returns = [x.tolist() for x in buffer.returns(rows, 2, lambda paid, ends: (paid, 0.5 * ~ends))]
    assert returns == [[4, 4, 2, 4, 4], [0.25, 0.5, 0.25, 0, 0], [2, 2, 5, 6, 6]]
    assert set(buffer.sample(200, 0.5, 4, np.random.default_rng(0))[0]) == set(rows)


def test_a_return_stops_before_a_random_action_but_may_begin_with_one():
    buffer, columns = StepBuffer(5, 1), {"reward": [1, 2, 4, 8, 0], "diverted": [1, 0, 1, 0, 0]}
    steps = trajectory(range(5), [1, 1, 1, 1, 0], earlier=range(5), **columns)
    buffer.add(LabelledSteps(steps, np.zeros((5, 0), bool)))
    returns = buffer.returns(np.arange(3), 3, lambda paid, ends: (paid, 0.5 * ~ends))
    assert [x.tolist() for x in returns] == [[2, 2, 8], [0.25, 0.5, 0.25], [2, 2, 4]]


def test_held_actions_take_their_share_of_the_steps_and_give_way_to_a_mask():
    random, code, rng = RandomActions(100), ActionCode(TWO, 5, 3), np.random.default_rng(0)
    drawn = [random.draw(0.3, code, code.exists, rng) for _ in range(30_000)]
    assert np.mean([x is not None for x in drawn]) == pytest.approx(0.3, abs=0.03)
    assert "0" * 30 in "".join("-" if x is None else str(x[0]) for x in drawn)
    allowed = np.eye(2, dtype=bool)[:, None]
    assert all(random.draw(1, code, allowed[n % 2], rng) == n % 2 for n in range(100))


def test_an_intents_target_is_by_what_first_happens_to_it_within_the_next_steps():
    buffer, labels = StepBuffer(8, 1), np.int8([[0, 0], [0, -1], [1, 1], [0, 0], [0, 0], [1, 1]])
    buffer.add(
        LabelledSteps(trajectory(range(6), [1, 1, 1, 0, 1, 1], earlier=[0, 1, 2, 3, 0, 1]), labels)
    )
    label, delay = buffer.first_labels(np.array([0, 2]), 3)
    events, onward = Events(label, 0.5**delay), np.full((2, 2), 0.8)
    targets = intent_targets(events, onward, np.full(2, 0.125), lasting=np.zeros(2))
    assert targets.tolist() == [[0.25, 0], [1, 1]]
    label, delay = buffer.first_labels(np.array([0]), 2)
    targets = intent_targets(Events(label, 0.5**delay), onward[:1], np.full(1, 0.25), np.zeros(2))
    assert targets[0] == pytest.approx([0.2, 0])
