"""Old tries give way to new ones, option by option."""

import numpy as np
import pytest
from small_learners import counts_learner

from tapm.envs.simulators.experience import Experience, FeatureTask
from tapm.models.factored.history import History

TASK = FeatureTask(sizes=(2,), num_options=3, num_intents=1, discount=0.9, max_steps=10)
FIRST_ONLY = np.array([0.01, 1, 1])


def tries(option, works, times):
    row = (0,), option, 1, works, works, (int(works),), works, False, False, [works]
    return Experience.of([row] * times)


def test_counts_weigh_a_forgotten_try_by_what_is_kept():
    learner = counts_learner(TASK)
    for option in (0, 1):
        learner.update(tries(option, False, 100))
    learner.forget(FIRST_ONLY)
    for option in (0, 1):
        learner.update(tries(option, True, 3))
    counts = learner.counts
    assert counts.record.sums[:, :2].tolist() == [[4, 3], [103, 3]]
    assert counts.model(counts.outcomes())[1].reward == pytest.approx([3 / 4, 3 / 103])


def test_a_pruned_option_comes_back_with_no_new_try():
    def affordable():
        learner.fit()
        return learner.solve(None).usable.tolist()

    learner = counts_learner(TASK)
    for option in range(3):
        learner.update(tries(option, option == 2, 100))
    assert affordable() == [False, False, True]
    learner.forget(FIRST_ONLY)
    assert affordable() == [True, False, True]


def test_networks_draw_forgotten_rows_less_often():
    history, restored = History(TASK, 1000, 0.01), History(TASK, 1000, 0.01)
    history.add(tries(0, False, 100), np.ones(100, bool))
    history.forget(FIRST_ONLY)
    history.add(tries(0, True, 4), np.ones(4, bool))
    restored.restore(history.save())
    rows, rng = restored.tries(), np.random.default_rng(0)
    assert rows.uniform(4000, rng).completed.mean() == pytest.approx(4 / 5, abs=0.03)
    assert rows.balanced(4000, rng).rows.completed.mean() == pytest.approx(2 / 3, abs=0.03)
