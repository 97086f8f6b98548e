"""Thinning an option's tries keeps their totals, and every try of a rare kind."""

import numpy as np
import pytest
from small_learners import one_try, sample_of

from tapm.envs.simulators.experience import Experience, FeatureTask
from tapm.models.rules.history import MOST_ROWS, History

TASK = FeatureTask((10_001, 2), num_options=2, num_intents=1, discount=0.9, max_steps=9)
SUCCESSES, PRIZES, ENDINGS = [3, 4000, 9990], [10, 7000], [500]


@pytest.fixture(scope="module")
def history():
    """Of 10,000 tries of option 0, whose first feature is their number, and 20 of option 1."""
    history = History(Experience.empty(TASK))
    for start in range(0, 10_000, 500):
        rows = [
            one_try((n, 0), 0, (n, n in SUCCESSES), float(n in PRIZES), ends=n in ENDINGS)
            for n in range(start, start + 500)
        ]
        history.add(sample_of([*rows, one_try((start, 0), 1, (start, 0))], start))
    return history


def test_the_rows_are_bounded_and_still_stand_for_all_tries(history):
    sample = history.of(0)
    assert sample.rows.size < MOST_ROWS and sample.weight.sum() == pytest.approx(10_000)
    assert history.of(1).weight.tolist() == [1] * 20


def test_each_part_of_the_run_keeps_its_share_and_no_row_stands_for_much_of_it(history):
    sample = history.of(0)
    assert sample.weight.max() < 100
    by_fifth = np.bincount(sample.rows.features[:, 0] // 2000, sample.weight)
    assert by_fifth == pytest.approx([2000] * 5, rel=0.05)


def test_a_rare_success_reward_or_ending_is_kept_as_it_was(history):
    rows, weight, *_ = history.of(0)
    kinds = rows.completed[:, 0], rows.reward > 0, rows.terminal
    for kind, numbers in zip(kinds, (SUCCESSES, PRIZES, ENDINGS)):
        assert rows.features[kind, 0].tolist() == numbers and (weight[kind] == 1).all()
