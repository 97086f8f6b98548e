"""Rules that are learned from the tries of options whose true rules are known."""

import numpy as np
import pytest
from small_learners import one_try, rule_learner, sample_of

from tapm.models.rules.described import described
from tapm.models.rules.language import Term, applied
from tapm.models.rules.rulebook import Rulebook

ROOMS = ("hall", "dock", "shed", "yard")
TERMS = [Term("wood", 8), Term("axe", 2), Term("saw", 2), Term("room", 4, ROOMS)]
TERMS += [Term("box", 4, ROOMS), Term("held", 2)]
NAMES, SIZES = [x.name for x in TERMS], [x.size for x in TERMS]

# Each gives what changes in a state, and its true rules as conditions and effects.
OPTIONS = {
    "a counter": (
        lambda x: {"wood": x["wood"] - 2, "axe": 1} if x["wood"] >= 2 and not x["axe"] else {},
        {("wood ≥ 2, axe = 0", "wood -2, axe → 1")},
    ),
    "a copy": (
        lambda x: {"box": x["room"]} if x["held"] else {},
        {("held = 1", "box → room")},
    ),
    "two features agree": (
        lambda x: {"held": 1} if x["room"] == x["box"] else {},
        {("room = box", "held → 1")},
    ),
    "a named value": (
        lambda x: {"room": 3} if x["room"] == 1 else {},
        {("room = dock", "room → yard")},
    ),
}


def learned(act, seed, count=400, chance=1.0):
    rng, rows = np.random.default_rng(seed), []
    for state in rng.integers(SIZES, size=(count, len(SIZES))).tolist():
        named = dict(zip(NAMES, state))
        after = named | act(named) if rng.random() < chance else named
        rows.append(one_try(state, 0, list(after.values())))
    return rule_learner(TERMS, sample_of(rows)).rulebook


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("name", OPTIONS)
def test_a_rule_is_recovered_in_its_own_words(name, seed):
    act, true = OPTIONS[name]
    book = learned(act, seed)
    found = {(rule.where, x.what) for rule in described(book, [name]) for x in rule.outcomes}
    assert found == true and book.learned[0].is_reliable


@pytest.mark.parametrize("seed", range(3))
def test_an_or_becomes_several_rules_that_hold_in_states_never_tried(seed):
    book = learned(lambda x: {"wood": min(x["wood"] + 1, 7)} if x["axe"] or x["saw"] else {}, seed)
    states = np.array([x for x in np.ndindex(*SIZES) if x[0] < 7])
    works, estimate = states[:, 1:3].any(axis=1), book.estimate(states)
    assert np.abs(estimate.chance[:, 0] - works).max() < 0.1
    for state, rule, gain in zip(states, estimate.rule[:, 0], works):
        after = applied(book.rules[rule].outcomes[0].effects, state[None], SIZES)[0]
        assert after.tolist() == [state[0] + gain, *state[1:]]


@pytest.mark.parametrize("seed", range(3))
def test_bad_luck_is_an_outcome_and_no_condition(seed):
    (rule,) = described(learned(OPTIONS["a counter"][0], seed, 800, chance=0.7), ["it"])
    works, fails = rule.outcomes
    assert (rule.where, works.what, fails.what) == (
        "wood ≥ 2, axe = 0",
        "wood -2, axe → 1",
        "nothing",
    )
    assert works.chance == pytest.approx(0.7, abs=3 * (0.21 / rule.tries) ** 0.5)


def test_outcomes_that_follow_no_short_rule_are_not_relied_on():
    def jumble(x):
        rng = np.random.default_rng(list(x.values()))
        return dict(zip(NAMES, rng.integers(SIZES).tolist()))

    assert not learned(jumble, 0).learned[0].is_reliable


def test_a_rulebook_comes_back_whole_from_its_text():
    book = learned(OPTIONS["a copy"][0], 0, count=12, chance=0.7)
    again = Rulebook.of(book.text)
    assert (again.terms, again.learned) == (book.terms, book.learned) and again.text == book.text
