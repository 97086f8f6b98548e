"""Old tries give way to new ones, option by option."""

import numpy as np
import pytest

from tapm.agents.fitters.counts import CountsFitter
from tapm.envs.simulators.experience import Experience, FeatureTask
from tapm.models.counts.features import FeatureCounts
from tapm.models.factored.history import History
from tapm.models.planning.iteration import ValueIteration

TASK = FeatureTask(sizes=(2,), num_options=3, num_intents=1, discount=0.9, max_steps=10)
FIRST_ONLY = np.array([0.01, 1, 1])


def tries(option, works, times):
    row = (0,), option, 1, works, works, (int(works),), works, False, False, [works]
    return Experience.of([row] * times)


def test_counts_weigh_a_forgotten_try_by_what_is_kept():
    counts = FeatureCounts(TASK, 0.1)
    for option in (0, 1):
        counts.update(tries(option, False, 100), np.ones(100, bool))
    counts.forget(FIRST_ONLY)
    for option in (0, 1):
        counts.update(tries(option, True, 3), np.ones(3, bool))
    assert counts.record()[:, 0, :2].tolist() == [[4, 103], [4, 103], [3, 3]]
    assert counts.predict(np.ones((2, 3), bool)).reward == pytest.approx([3 / 4, 3 / 103])


def test_a_pruned_option_comes_back_with_no_new_try():
    fitter = CountsFitter(FeatureCounts(TASK, 0.1), None, ValueIteration(1e-4, 100).plan)
    for option in range(3):
        fitter.update(tries(option, option == 2, 100))
    assert fitter.guidance()["affordable"][0].tolist() == [False, False, True]
    fitter.forget(FIRST_ONLY)
    fitter.update(tries(2, True, 100))
    assert fitter.guidance()["affordable"][0].tolist() == [True, False, True]


def test_networks_draw_forgotten_rows_less_often():
    history, restored, rng = History(TASK), History(TASK), np.random.default_rng(0)
    history.add(tries(0, False, 100))
    history.forget(FIRST_ONLY)
    history.add(tries(0, True, 4))
    restored.restore(history.save())
    assert restored.uniform(4000, rng).completed.mean() == pytest.approx(4 / 5, abs=0.03)
    assert restored.balanced(4000, rng)[0].completed.mean() == pytest.approx(2 / 3, abs=0.03)
