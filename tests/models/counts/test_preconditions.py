"""The classifier over features, and the counts that it masks."""

import itertools

import numpy as np
import pytest

from tapm.envs.simulators.experience import Experience, FeatureTask
from tapm.models.counts.features import FeatureCounts
from tapm.models.counts.preconditions import Preconditions

TASK = FeatureTask((4, 4, 2, 3), num_options=2, num_intents=1, discount=0.5, max_steps=9)
STATES = np.array(list(itertools.product(*map(range, TASK.sizes))))


def fitted(states, tries, completions):
    classifier = Preconditions(TASK, k=0.1)
    classifier.contexts.count(states, tries)
    for _ in range(10):
        classifier.regression.fit(states, tries, completions)
    return classifier


def test_it_carries_a_rare_skills_recipe_over_to_untried_states():
    rng = np.random.default_rng(0)
    able = (STATES[:, 0] >= 2) & (STATES[:, 2] == 1)
    seen = rng.random(len(STATES)) < 0.6
    tries, completions = np.full((len(STATES), 2), 10.0), np.zeros((len(STATES), 2))
    completions[:, 0] = rng.binomial(10, 0.4 * able)
    chance = fitted(STATES[seen], tries[seen], completions[seen]).likely(STATES[~seen])
    assert np.array_equal(chance[:, 0] > 0.1, able[~seen])
    assert chance[able[~seen], 0].mean() == pytest.approx(0.4, abs=0.1) and chance[:, 1].max() == 0


def test_a_skill_that_always_failed_is_owed_tries_where_two_values_first_meet():
    new = (STATES[:, 0] == 3) & (STATES[:, 2] == 1)
    tries = np.full((len(STATES), 2), 10.0)[~new]
    classifier = fitted(STATES[~new], tries, tries * [1, 0])
    assert np.array_equal(classifier.assess(STATES).affordable[:, 1], new)


def test_a_pairs_own_success_outweighs_the_regression():
    tries = np.full((len(STATES), 2), 10.0)
    classifier = fitted(STATES, tries, tries * [1, 0])
    assert classifier.assess(STATES[:1], np.array([[0, 3]]), np.array([[0, 1]])).affordable.all()


def test_counts_give_the_model_worked_out_by_hand():
    a, b = (0, 0, 0, 0), (3, 3, 1, 2)
    rows = [
        (a, 0, 1, 2, 2, b, False, False, False, [True]),
        (a, 0, 2, 0, 0, a, False, True, False, [False]),  # out of time, which is no ending
        (a, 0, 1, 1, 1, b, True, False, False, [True]),
        (a, 0, 1, 9, 9, a, False, True, True, [False]),  # cut off
        (a, 0, 0, 0, 0, a, False, False, False, [False]),  # gave no action
        (b, 1, 1, 5, 5, a, False, False, False, [True]),  # not affordable
    ]
    counts = FeatureCounts(TASK, 0.1)
    counts.update(Experience.of(rows), np.arange(6) < 5)
    model = counts.predict(np.ones((2, 2), bool)).model
    assert (model.state.tolist(), model.option.tolist(), model.reward.tolist()) == ([0], [0], [1])
    assert model.future(np.array([12.0, 6.0])) == pytest.approx((0.5 * 6 + 0.25 * 12) / 3)
    assert counts.record()[:, 0, 0].tolist() == [5, 4, 2]
