"""The belief about an option's conditions, against the exact posterior over all conjunctions."""

import itertools

import numpy as np
import pytest
from scipy.special import betaln, softmax

from tapm.models.rules.belief import Candidates, believe
from tapm.models.rules.language import AT_LEAST, Condition, Term

CANDIDATES = Candidates.over(tuple(Term(name, 2) for name in "abcd"))
HAS = [Condition(term, AT_LEAST, 1) for term in range(4)]
STATES = np.array(list(itertools.product(range(2), repeat=4)))
BAD_LUCK = 0.5


def holds(condition, states):
    return states[:, condition.term] == (condition.test == AT_LEAST)


def exact(states, worked):
    """The chance that each candidate is needed. Where all that is needed holds, the rate of
    success has a Beta prior."""
    sets = np.array(list(itertools.product([False, True], repeat=len(CANDIDATES.prior))))

    def inside(states):
        return ~(sets @ ~np.array([holds(x, states) for x in CANDIDATES.conditions]))

    prior = np.where(sets, np.log(CANDIDATES.prior), np.log1p(-CANDIDATES.prior)).sum(axis=1)
    fit = betaln(1 + worked.sum(), BAD_LUCK + inside(states[~worked]).sum(axis=1))
    posterior = softmax(np.where(inside(states[worked]).all(axis=1), prior + fit, -np.inf))
    return posterior @ sets


def needs(states, worked):
    belief = believe(CANDIDATES, states, worked, np.ones(len(states)), bad_luck=BAD_LUCK)
    return belief, np.array([belief.need(x) for x in CANDIDATES.conditions])


def drawn(seed, count):
    """Tries of an option that needs a and b, and then works four times in five."""
    rng = np.random.default_rng(seed)
    states = np.vstack([[1, 1, 1, 0], rng.random((count - 1, 4)) < 0.6]).astype(int)
    worked = states[:, :2].all(axis=1) & (rng.random(count) < 0.8)
    worked[0] = True
    return states, worked


@pytest.mark.parametrize(("count", "tolerance"), [(1, 0.001), (6, 0.06), (15, 0.04), (60, 0.002)])
def test_the_chances_of_the_conditions_are_near_the_exact_ones(count, tolerance):
    cases = [drawn(seed, count) for seed in range(30)]
    errors = np.array([needs(*x)[1] - exact(*x) for x in cases])
    assert np.abs(errors).mean() < tolerance


def test_a_condition_that_a_success_has_missed_is_ruled_out():
    for seed in range(30):
        states, worked = drawn(seed, 10)
        assert not needs(states, worked)[1][exact(states, worked) == 0].any()


def test_many_tries_leave_just_the_true_conditions():
    belief, _ = needs(*drawn(0, 300))
    assert belief.conditions == (HAS[0], HAS[1]) and belief.need(HAS[0]) > 0.99
    assert belief.chance == pytest.approx(0.8, abs=0.08)


def test_conditions_that_always_went_together_are_rivals_until_one_try_parts_them():
    states = STATES[STATES[:, 0] == STATES[:, 1]].repeat(4, axis=0)
    belief, chances = needs(states, states[:, 0] == 1)
    assert {HAS[0]: 0.5, HAS[1]: 0.5} in map(dict, belief.doubts)
    assert chances == pytest.approx(exact(states, states[:, 0] == 1), abs=0.1)
    states = np.vstack([states, [1, 0, 0, 0]])
    assert needs(states, states[:, 0] == 1)[0].conditions == (HAS[0],)
