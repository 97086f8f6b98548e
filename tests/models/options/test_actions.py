"""Actions as series of decisions, and their values, against lists of all actions."""

from itertools import product

import haiku as hk
import jax
import numpy as np
import pytest
from gymnasium import spaces

from tapm.envs.simulators.action_spec import ActionSpec
from tapm.models.options.actions import ActionCode
from tapm.models.options.heads import SOFTNESS, action_heads


def spellings(code):
    return np.array(list(product(*map(range, code.exists.sum(axis=1)))))


def test_each_digit_refines_the_one_before_and_a_scripts_action_counts_as_the_nearest():
    code, rng = ActionCode(ActionSpec(spaces.Box(-2, 6, (1,))), 5, 3), np.random.default_rng(0)
    assert [code.action(np.array([n, 2, 2]))[0] for n in range(5)] == [-2, 0, 2, 4, 6]
    assert code.action(np.array([2, 4, 1]))[0] == pytest.approx(2 + 2 * 0.4 - 0.08)
    assert code.decisions(np.array([2.73]), rng).tolist() == [2, 4, 1]
    assert code.action(code.decisions(np.array([-9]), rng))[0] == -2


@pytest.mark.parametrize("digits", [1, 3, 6])
def test_more_digits_give_any_precision(digits):
    space, rng = spaces.Box(-0.1, 0.3, (2,), np.float64), np.random.default_rng(0)
    code = ActionCode(ActionSpec(space), 5, digits)
    for wanted in rng.uniform(-0.1, 0.3, (50, 2)):
        action = code.action(code.decisions(wanted, rng))
        assert action == pytest.approx(wanted, abs=0.05 / 5 ** (digits - 1))


@pytest.mark.parametrize("levels", [2, 5])
@pytest.mark.parametrize(("low", "high"), [(0, 3), (0, 6), (0, 7), (-3, 17), (2**40, 2**40 + 130)])
def test_every_whole_number_can_be_chosen_and_every_spelling_of_it_learns(low, high, levels):
    code = ActionCode(ActionSpec(spaces.Box(low, high, (1,), np.int64)), levels, 3)
    every = spellings(code)
    actions = np.array([code.action(x) for x in every])
    assert set(actions[:, 0]) == set(range(low, high + 1))
    drawn = code.decisions(np.tile(actions, (200, 1)).astype(float), np.random.default_rng(0))
    assert {*map(tuple, drawn)} == {*map(tuple, every)}
    assert np.array_equal([code.action(x) for x in drawn[: len(every)]], actions)


@pytest.mark.parametrize("digits", [1, 2])
def test_deciding_in_turn_finds_the_best_allowed_action_of_each_head(digits):
    space = spaces.Tuple([spaces.Discrete(3), spaces.Box(0, 1, (1,)), spaces.Discrete(2)])
    code, rng = ActionCode(ActionSpec(space), 3, digits), np.random.default_rng(0)
    net = hk.without_apply_rng(hk.transform(lambda x: action_heads(x, {"heads": 2}, code, 8)[0]))
    allowed = code.allowed(np.array([[1, 0, 1, 1, 1]], bool))
    every = np.array([x for x in spellings(code) if x[0] != 1])
    hidden = np.tile(rng.normal(size=4).astype(np.float32), (len(every), 1))
    shapes = jax.eval_shape(net.init, jax.random.key(0), hidden)
    weights = jax.tree.map(lambda x: rng.normal(size=x.shape).astype(np.float32), shapes)

    @jax.jit
    def results(allowed):
        values = net.apply(weights, hidden)
        return values.of(every, allowed), values.greedy(allowed)[0], values.best(allowed)[0]

    listed, greedy, best = map(np.array, results(allowed.repeat(len(every), axis=0)))
    # A soft maximum over three choices is up to this much lower, in one of the three dimensions.
    slack = 1e-4 + (digits - 1) * SOFTNESS * np.log(3) / 3
    for values, decisions, top in zip(listed.T, greedy, best):
        assert values[(every == decisions).all(axis=1)] >= values.max() - slack
        assert top - 1e-4 <= values.max() <= top + slack
