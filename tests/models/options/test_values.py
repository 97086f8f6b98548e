"""The options' action values, against numbers worked by hand."""

import haiku as hk
import jax
import numpy as np
import pytest
from scipy.special import expit

from tapm.envs.simulators.stretches import StepTask, Stretch
from tapm.models.interface import Training
from tapm.models.options.acting import ActionValues, Attempt
from tapm.models.options.learning import favouring_completions, network, option_trainer

TASK = StepTask(bits=3, numbers=1, num_actions=2, options=(0, 1))
CODES = np.uint8([[128 >> cell, *np.float32(cell / 2).tobytes()] for cell in range(3)])


@pytest.fixture(scope="module")
def trainer():
    """A row of three cells. Option 0 wants to bump into the wall on the left. Option 1 wants to
    leave on the right, which ends the episode."""
    cell, action = np.int32([0, 0, 1, 1, 2, 2]), np.int32([0, 1] * 3)
    completed = np.zeros((6, 2), bool)
    completed[0, 0] = completed[5, 1] = True
    steps = Stretch(CODES[cell], action, CODES[[0, 1, 0, 2, 1, 2]], completed[:, 1], completed)
    trainer = option_trainer(TASK, Training(1e-3, 6, 0))
    trainer.fit(steps.rows(np.arange(6000) % 6), np.ones(6000, np.float32))
    return trainer


def logits(trainer):
    values = ActionValues(trainer.save(), TASK)
    return np.array([[values.logits(code.tobytes(), head) for head in (0, 1)] for code in CODES])


def test_each_option_learns_its_discounted_chance_from_the_same_steps(trainer):
    left = [[1, 0.81], [0.9, 0.729], [0.81, 0]]
    right = [[0.729, 0.81], [0.729, 0.9], [0.81, 1]]
    assert expit(logits(trainer)) == pytest.approx(np.stack([left, right], axis=1), abs=0.02)


def test_numpy_acts_by_what_haiku_has_learned(trainer):
    values = hk.transform(lambda codes: network(TASK, None, codes))
    expected = np.array(jax.jit(values.apply)(trainer.params, None, CODES))
    assert logits(trainer) == pytest.approx(expected, abs=1e-3)


def test_an_attempt_that_gets_nowhere_tries_something_else(trainer):
    attempt = Attempt(ActionValues(trainer.save(), TASK), 1, np.random.default_rng(0))
    actions = [attempt.act(CODES[1].tobytes(), 0) for _ in range(4)]
    assert actions[0] == 1 and 0 in actions


def test_a_rare_completion_is_favoured_as_much_as_a_common_one():
    completed, index = np.zeros((4000, 2), bool), np.arange(4000)
    completed[100:2000:100, 0] = completed[3000, 1] = True
    steps = Stretch(index, index, index, index, completed)
    drawn = favouring_completions(steps, 8000, np.random.default_rng(0)).action
    assert np.mean((drawn > 2970) & (drawn <= 3000)) == pytest.approx(3 / 16, abs=0.02)
    assert np.mean(drawn > 3000) == pytest.approx(5 / 8 / 4, abs=0.02)
