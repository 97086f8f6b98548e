"""Counts over features, on rows whose model is worked out by hand."""

import tracemalloc

import numpy as np
import pytest
from small_learners import model_learner

from tapm.envs.simulators.experience import Experience, FeatureTask

TASK = FeatureTask((4,), num_options=2, num_intents=1, discount=0.5, max_steps=9)


def row(state, option, duration, reward, final, ending="", completed=True):
    ends = ending == "terminal", ending in ("truncated", "cut"), ending == "cut"
    return (state,), option, duration, reward, reward, (final,), *ends, [completed], [0]


def learned(rows, **learning):
    learner = model_learner(TASK, **learning)
    learner.update(Experience.of(rows), 0)
    learner.fit()
    return learner


def test_counts_give_the_model_worked_out_by_hand():
    rows = [
        row(0, 0, 1, 2, 1),
        row(0, 0, 2, 0, 0, "truncated", False),  # out of time, which is no ending
        row(0, 0, 1, 2, 1, "terminal"),
        row(0, 0, 1, 9, 0, "cut", False),  # so it would have taken two steps, as the second did
        row(0, 0, 0, 0, 0, completed=False),  # gave no action
    ]
    counts = learned(rows).counts
    _, model = counts.model(counts.outcomes())
    assert (model.state.tolist(), model.option.tolist(), model.reward.tolist()) == ([0], [0], [1])
    assert model.future(np.array([12.0, 6.0])) == pytest.approx((0.5 * 6 + 2 * 0.25 * 12) / 4)
    assert counts.record.sums[0, :2].tolist() == [5, 2]


@pytest.mark.parametrize(("episodes", "value"), [(1, -1 + 0.5 * -2), (20, -1)])
def test_a_state_is_the_last_once_only_the_time_limit_has_led_there_often(episodes, value):
    episode = [row(0, 0, 1, -1, 1), row(1, 0, 1, -1, 2, "truncated")]
    stays = [row(3, 0, 1, -1, 3)]  # so the worst state is worth -2
    assert learned(episode * episodes + stays).solve(None).solved.values.q[1] == pytest.approx(
        value
    )


@pytest.mark.parametrize(("recovery", "value"), [(True, 0.25 * 40), (False, 1)])
def test_a_chain_of_pruned_pairs_comes_back_and_one_that_does_nothing_does_not(recovery, value):
    takes = [row(state, 0, 1, pay, 3, "terminal") for state, pay in enumerate([1, 1, 40])]
    walks = [row(state, 1, 1, 0, min(state + 1, 2), completed=False) for state in range(3)]
    solution = learned((takes + walks) * 20, recovery=recovery).solve(None)
    assert solution.solved.values.plan.values[0] == pytest.approx(value)
    assert solution.plan.table.pairs.recovered.tolist() == [
        False,
        recovery,
        False,
        recovery,
        False,
        False,
    ]


def test_memory_follows_the_pairs_tried_and_not_states_times_options():
    def peak(options):
        rng, task = np.random.default_rng(0), FeatureTask((50,) * 4, options, 1, 0.99, 100)
        states, tried = rng.integers(50, size=(2001, 4)), rng.integers(options, size=2000)
        steps = zip(states, tried, states[1:])
        rows = [(a, o, 1, 0, 0, b, False, False, False, [a[0] < b[0]], [0]) for a, o, b in steps]
        learner = model_learner(task)
        tracemalloc.start()
        learner.update(Experience.of(rows), 0)
        learner.fit()
        plan = learner.solve(None, exploring=True).plan.table.arrays()
        used = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return used, sum(array.nbytes for array in plan.values())

    (few, small), (many, large) = peak(8), peak(800)
    assert many < few + 25e6 and large < 2 * small  # one table of floats would be 13 MB
