"""The classifier for counts, and the exploration bonus beside it."""

import itertools

import numpy as np
import pytest

from tapm.envs.simulators.experience import FeatureTask
from tapm.models.affordances.regression import Regression
from tapm.models.exploration.contexts import ContextBonus
from tapm.models.settings import Counting

TASK = FeatureTask((4, 4, 2, 3), num_options=2, num_intents=1, discount=0.5, max_steps=9)
STATES = np.array(list(itertools.product(*map(range, TASK.sizes))))


def pairs(states, tries, completions):
    return (
        states.repeat(2, axis=0),
        np.tile([0, 1], len(states)),
        tries.ravel(),
        completions.ravel(),
    )


def fitted(states, tries, completions):
    classifier = Regression(TASK, 0.1, Counting.prior_tries)
    for _ in range(10):
        classifier.fit(*pairs(states, tries, completions), Counting())
    return classifier


def test_it_carries_a_rare_skills_recipe_over_to_untried_states():
    rng = np.random.default_rng(0)
    able = (STATES[:, 0] >= 2) & (STATES[:, 2] == 1)
    seen = rng.random(len(STATES)) < 0.6
    tries, completions = np.full((len(STATES), 2), 10.0), np.zeros((len(STATES), 2))
    completions[:, 0] = rng.binomial(10, 0.4 * able)
    chance = fitted(STATES[seen], tries[seen], completions[seen]).chance(STATES[~seen])
    assert np.array_equal(chance[:, 0] > 0.1, able[~seen])
    assert chance[able[~seen], 0].mean() == pytest.approx(0.4, abs=0.1) and chance[
        :, 1
    ].max() == 1 / (2 + 10 * seen.sum())


def test_a_skill_that_always_failed_gets_a_bonus_where_two_values_first_meet():
    new = (STATES[:, 0] == 3) & (STATES[:, 2] == 1)
    tries, contexts = (
        np.full((len(STATES), 2), 10.0)[~new],
        ContextBonus(TASK, Counting.paired_features, Counting.pruned_bonus, 0.1, 0.1),
    )
    contexts.add(*pairs(STATES[~new], tries, tries * [1, 0]))
    bonus = contexts.bonus(STATES, np.zeros((len(STATES), 2)), np.array([True, False]), np.zeros(2))
    assert bonus[new] == pytest.approx(np.tile([1, 0.15], (new.sum(), 1)), rel=0.01)
    assert np.all(bonus[~new] == 0.1)


def test_with_practice_the_bonus_goes_to_the_option_that_has_seldom_succeeded():
    contexts, blank = (
        ContextBonus(TASK, Counting.paired_features, Counting.pruned_bonus, 0.1, 0.1),
        np.zeros((1, 2)),
    )
    contexts.add_successes(np.repeat([0, 1], [90, 10]))
    plain = contexts.bonus(STATES[:1], blank, blank == 0, blank + 1)
    contexts.practice = 10
    assert contexts.bonus(STATES[:1], blank, blank == 0, blank + 1) == pytest.approx(
        plain / [10, 2]
    )


def test_a_pairs_own_success_outweighs_the_regression():
    tries = np.full((len(STATES), 2), 10.0)
    classifier = fitted(STATES, tries, tries * [1, 0])
    assert classifier.estimate(STATES[:1], np.array([[0, 3]]), np.array([[0, 1]]))[0].all()
