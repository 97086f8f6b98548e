"""Old tries give way to new ones, option by option."""

import numpy as np
import pytest
from small_learners import model_learner

from tapm.envs.simulators.experience import Experience, FeatureTask

TASK = FeatureTask(sizes=(2,), num_options=3, num_intents=1, discount=0.9, max_steps=10)
FIRST_ONLY = np.array([0.01, 1, 1])


def tries(option, works, times):
    """Each is the last of its episode, so that none is a repeat."""
    row = (0,), option, 1, works, works, (int(works),), works, not works, False, [works], [0]
    return Experience.of([row] * times)


def test_counts_weigh_a_forgotten_try_by_what_is_kept():
    learner = model_learner(TASK)
    for option in (0, 1):
        learner.update(tries(option, False, 100), 0)
    learner.forget(FIRST_ONLY)
    for option in (0, 1):
        learner.update(tries(option, True, 3), 0)
    counts = learner.counts
    assert counts.record.sums[:, :2].tolist() == [[4, 3], [103, 3]]
    assert counts.model(counts.outcomes())[1].reward == pytest.approx([3 / 4, 3 / 103])


def test_a_pruned_option_comes_back_with_no_new_try():
    def affordable():
        learner.fit()
        return learner.solve(None).solved.usable.tolist()

    learner = model_learner(TASK)
    for option in range(3):
        learner.update(tries(option, option == 2, 100), 0)
    assert affordable() == [False, False, True]
    learner.forget(FIRST_ONLY)
    assert affordable() == [True, False, True]


def test_rules_weigh_a_forgotten_try_by_what_is_kept_also_after_a_restore():
    learner, restored = model_learner(TASK, "rules"), model_learner(TASK, "rules")
    learner.update(Experience.joined([tries(0, False, 100), tries(1, False, 100)]), 0)
    learner.forget(FIRST_ONLY)
    learner.update(Experience.joined([tries(0, True, 4), tries(1, True, 4)]), 0)
    restored.restore(learner.save())
    restored.fit(growth=0)
    chances = [rule.completes for rule in restored.rules.rulebook.rules]
    assert chances == pytest.approx([4 / 5, 4 / 104])
