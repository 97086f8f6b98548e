"""A corridor whose first feature is the cell. The second is the weather, which never changes."""

import numpy as np
import pytest
from small_learners import counts_learner

from tapm.envs.simulators.experience import Experience, FeatureTask

TASK = FeatureTask((4, 7), num_options=1, num_intents=1, discount=0.5, max_steps=9)
NEW = 6  # the weather in which only the last step has been tried


def step(cell, weather, final, reward=0):
    return (cell, weather), 0, 1, reward, reward, (final, weather), reward > 0, False, False, [True]


def start_values(rows):
    """By its own counts, and by the generalised ones, in the new weather."""
    learner = counts_learner(TASK)
    learner.update(Experience.of([*rows, step(2, NEW, 3, reward=8)]))
    learner.fit()
    plans = learner.solve(None).plan, learner.solve(None, counts=learner.generalised()).plan
    return [learner.q_function(plan, None, False).at((0, NEW)).value[0] for plan in plans]


def test_a_way_that_is_the_same_in_all_weathers_is_known_in_a_new_one():
    rows = [step(cell, weather, cell + 1) for cell in (0, 1) for weather in range(NEW)] * 10
    assert start_values(rows) == pytest.approx([0, 2])


def test_nothing_is_shared_where_the_weather_decides():
    rows = [step(cell, weather, cell + weather % 2) for cell in (0, 1) for weather in range(NEW)]
    assert start_values(rows * 10) == [0, 0]


def test_a_pairs_own_tries_count_beside_the_borrowed_ones():
    rows = [step(cell, weather, cell + 1) for cell in (0, 1) for weather in range(NEW)] * 200
    rows += [step(0, NEW, 0)] * 2
    onward = 8 * 1200 / 1202 / 10  # the share of its 10 tries that lead to cell 1, worth 4
    expected = 0.5 * onward * 4 / (1 - 0.5 * (1 - onward))
    assert start_values(rows)[1] == pytest.approx(expected, abs=1e-3)
    assert np.isclose(start_values(rows)[0], 0)
