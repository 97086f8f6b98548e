import jax
import numpy as np
import pytest

from tapm.envs.simulators.experience import Experience, FeatureTask
from tapm.models import Training
from tapm.models.factored.changes import Changes, Moves
from tapm.models.factored.classifier import FeatureClassifier
from tapm.models.factored.history import Balanced, History, Units
from tapm.models.factored.perceptron import SavedLayers, Thermometer, option_odds
from tapm.models.factored.values import Horizon, OptionValues
from tapm.models.settings import Factoring


def rows(*steps):
    """From (features, option, duration, reward, next features, terminal, completed)."""
    return Experience.of(
        [(a, o, t, r, r, b, end, False, False, [c]) for a, o, t, r, b, end, c in steps]
    )


def test_moves_that_lead_to_one_value_add_up_and_impossible_ones_drop_out():
    # From 0 of 3: set to 0, 1 or 2, stay, or add 1. From 1 of 2: set to 0 or 1, or stay.
    changes, count = Changes([3, 2], 4, 4.0), 600
    logits, before = np.zeros((count, len(changes.first_logits))), np.tile([0, 1], (count, 1))
    unrelated = np.zeros((count, 1)), np.zeros((5, 1)), np.zeros((logits.shape[1], 1))
    moves, after = Moves(logits.T, *unrelated), np.array([[0, 0], [1, 1], [2, 1]])
    chances = np.exp(
        jax.jit(changes.log_probability)(moves, before, after.repeat(200, 0))[0][::200]
    )
    assert chances == pytest.approx(np.array([[2 / 5, 1 / 3], [2 / 5, 2 / 3], [1 / 5, 2 / 3]]))
    uniform = np.tile((np.arange(count)[:, None] + 0.5) / count, 2)
    drawn = np.array(jax.jit(changes.sample)(moves, before, uniform)[0])
    assert np.bincount(drawn[:, 0]).tolist() == [240, 240, 120]
    assert np.bincount(drawn[:, 1]).tolist() == [200, 400]


def test_a_precondition_is_learned_for_unseen_states_and_numpy_agrees_with_haiku():
    rng, sizes = np.random.default_rng(0), [5] * 12
    states = rng.integers(5, size=(1200, 12)).astype(np.int32)
    works = (states[:, 3] >= 2) & (states[:, 7] == 0)
    seen = rows(*[(x, 1, 1, 0, x, False, c) for x, c in zip(states[:400], works)])
    classifier = FeatureClassifier(sizes, 2, Training(3e-3, 100, 0), Factoring())
    batch = classifier.batch(
        Balanced(seen.rows(rng.integers(400, size=40_000)), *np.zeros((3, 40_000), "f4"))
    )
    classifier.fit(batch, np.ones(40_000, bool), prior=0.5 / 400)
    logits, _ = option_odds(SavedLayers(classifier.save(), 4.0), 2, Thermometer(sizes)(states))
    assert np.mean((logits[400:, 1] > 0) == works[400:]) > 0.98
    assert np.allclose(logits, jax.jit(classifier.apply)(classifier.params, states)[0], atol=1e-4)


@pytest.mark.parametrize(
    ("allowed", "best"), [(0.0, 8), (0.3, 4), (lambda x: np.tile([True, False], (len(x), 1)), 4)]
)
def test_a_backup_takes_the_best_affordable_value_and_none_after_an_ending(allowed, best):
    training, small = Training(1e-3, 4, 0), Factoring(hidden=(8,))
    classifier = FeatureClassifier([2], 2, training, small)
    values = OptionValues([2], 2, training, small, Horizon(0.5, 0.9), classifier, allowed)
    classifier.restore(classifier.save() | {"weights/own/b": np.array([5, -5], "f4")})
    values.restore(values.save() | {"weights/own/b": np.array([4, 8], "f4")})
    real = rows(([0], 0, 2, 3.0, [1], False, True), ([0], 1, 2, 3.0, [1], True, True))
    targets = values.backups(real, Units(1.0, 3.0))[0].target[:, 0]
    assert targets == pytest.approx([1 + 0.9 * 0.25 * best, 1])


def test_the_history_keeps_the_newest_rows_across_a_checkpoint():
    task = FeatureTask((300,), 1, 1, 0.9, 10)
    first, second = History(task, 4, 0.01), History(task, 4, 0.01)
    first.add(rows(*[([x], 0, 1, 0, [x], False, True) for x in range(293, 296)]), np.array(True))
    first.add(rows(*[([x], 0, 1, 0, [x], False, True) for x in range(296, 299)]), np.array(True))
    second.restore(first.save())
    second.add(rows(([299], 0, 1, 0, [299], False, True)), np.array(True))
    assert second.newest(4).features.ravel().tolist() == [296, 297, 298, 299]
    assert second.rows.size == 4


@pytest.mark.parametrize(("capacity", "kept"), [(2, [4, 5]), (4, [2, 3, 4, 5]), (9, [2, 3, 4, 5])])
def test_a_history_of_another_size_takes_over_the_newest_rows(capacity, kept):
    task = FeatureTask((9,), 1, 1, 0.9, 10)
    first, second = History(task, 4, 0.01), History(task, capacity, 0.01)
    for x in range(6):
        first.add(rows(([x], 0, 1, 0, [x], False, True)), np.array(True))
    second.restore(first.save())
    assert second.newest(second.rows.size).features.ravel().tolist() == kept
