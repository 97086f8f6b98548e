"""Heuristic search, against value iteration over all states."""

import numpy as np
import pytest

from tapm.models.planning.problem import CAUTION, Problem
from tapm.models.planning.search import Search
from tapm.models.rules.language import (
    ADD,
    AT_LEAST,
    AT_MOST,
    IS,
    SET,
    Condition,
    Effect,
    Outcome,
    Rule,
)

DISCOUNT, TRIES = 0.95, 1e9 * CAUTION  # so many that the rules are taken at their word


def way(chance, *effects, steps=1, reward=0.0, ends=False):
    effects = tuple(Effect(*x) for x in effects)
    return Outcome(chance, effects, True, ends, steps, DISCOUNT**steps, reward, reward, reward)


def rules_of(*options):
    """From each option's conditions and outcomes."""
    return [
        Rule(n, tuple(Condition(*x) for x in conditions), tuple(outcomes), TRIES)
        for n, (conditions, *outcomes) in enumerate(options)
    ]


class Table:
    """The rules in every state, worked out without the planner's code."""

    def __init__(self, rules, sizes):
        self.states = {state: n for n, state in enumerate(np.ndindex(*sizes))}
        self.reward = np.zeros((len(self.states), len(rules)))
        self.future = np.zeros((*self.reward.shape, len(self.states)))
        tests = {IS: np.equal, AT_LEAST: np.greater_equal, AT_MOST: np.less_equal}
        for state, row in self.states.items():
            for rule in rules:
                if all(tests[x.test](state[x.term], x.value) for x in rule.conditions):
                    for x in rule.outcomes:
                        after = list(state)
                        for term, kind, value in x.effects:
                            new = value + state[term] * (kind == ADD)
                            after[term] = min(max(new, 0), sizes[term] - 1)
                        onward = x.chance * x.discount * (not x.ends)
                        self.reward[row, rule.option] += x.chance * x.reward
                        self.future[row, rule.option, self.states[tuple(after)]] += onward

    def best(self):
        values = np.zeros(len(self.states))
        for _ in range(400):
            values = (self.reward + self.future @ values).max(axis=1)
        return values

    def value_of(self, searches):
        """The start's exact value if each state's option is the best of a search, where any is."""
        reward, future = np.zeros(len(self.states)), np.zeros((len(self.states),) * 2)
        states, reached = list(self.states), [0]
        for row in reached:
            if q := searches(np.array(states[row])):
                option = max(q, key=q.get)
                reward[row], future[row] = self.reward[row, option], self.future[row, option]
                reached += [x for x in np.flatnonzero(future[row]) if x not in reached]
        return np.linalg.solve(np.eye(len(reward)) - future, reward)[0]


def drawn(seed):
    """Each of four items is made in one or two ways from earlier ones. The last sells."""
    rng, sizes, options = np.random.default_rng(seed), [4, 4, 3, 2], []
    for item in (x for x in range(4) for _ in range(rng.integers(1, 3))):
        needs = {int(x): int(rng.integers(1, 3)) for x in rng.permutation(item)[:2]}
        uses = [(x, ADD, -n) for x, n in needs.items() if rng.random() < 0.5]
        chance, steps = rng.choice([0.5, 0.8, 1.0]), int(rng.integers(1, 4))
        ways = way(chance, (item, ADD, 1), *uses, steps=steps), way(1 - chance, steps=steps)
        options.append(([(x, AT_LEAST, n) for x, n in needs.items()], *ways))
    return rules_of(*options, ([(3, AT_LEAST, 1)], way(1, reward=1, ends=True))), sizes


def test_on_drawn_rules_it_nearly_attains_the_optimum_and_never_claims_more():
    shares = []
    for seed in range(25):
        rules, sizes = drawn(seed)
        table, search = Table(rules, sizes), Search(Problem(rules, sizes, DISCOUNT), 1000)
        claimed, attained = max(search.q(np.zeros(4, int)).values()), table.value_of(search.q)
        assert claimed == pytest.approx(attained, rel=1e-4) and not search.ran_out
        shares.append(attained / table.best()[0])
    assert max(shares) < 1 + 1e-6 and np.mean(shares) > 0.95 and min(shares) > 0.7, shares


@pytest.mark.parametrize("fall", [{"ends": True}, {}], ids=["fatal", "into a pit"])
@pytest.mark.parametrize(("risk", "best"), [(0.6, "walk"), (0.3, "walk"), (0.05, "jump")])
def test_a_long_safe_way_beats_a_short_one_that_is_too_risky(risk, best, fall):
    free = 1, AT_MOST, 0
    rules = rules_of(
        ([free, (0, AT_MOST, 0)], way(1 - risk, (0, SET, 5)), way(risk, (1, SET, 1), **fall)),
        ([free], way(1, (0, ADD, 1))),
        ([free, (0, AT_LEAST, 5)], way(1, reward=1, ends=True)),
    )
    q = Search(Problem(rules, [6, 2], DISCOUNT), 1000).q(np.zeros(2, int))
    assert ["jump", "walk"][max(q, key=q.get)] == best
    assert max(q.values()) == pytest.approx(Table(rules, [6, 2]).best()[0])
    assert max(q.values()) == pytest.approx(max((1 - risk) * DISCOUNT, DISCOUNT**5))


def stairs(height=30):
    down, up = ([], way(1, (0, ADD, -1))), ([], way(1, (0, ADD, 1)))
    top = [(0, AT_LEAST, height)], way(1, reward=1, ends=True)
    return Problem(rules_of(down, up, top), [height + 1], DISCOUNT)


def test_a_budget_that_runs_out_is_kept_to_and_counted_and_still_leads_on():
    search, place = Search(stairs(), budget=5), 0
    for _ in range(30):
        before, q = search.expansions, search.q(np.array([place]))
        assert search.expansions - before <= 5
        place += [-1, 1][max(q, key=q.get)]
    assert place == 30 and 0 < search.ran_out < 30
    ample = Search(stairs(), budget=100)
    assert ample.q(np.array([0])) == pytest.approx({1: DISCOUNT**30}) and not ample.ran_out


def test_there_is_no_way_without_a_barred_option_until_it_is_let_in_again():
    search = Search(stairs(3), budget=100)
    search.bar({1})
    assert search.q(np.array([0])) == {} and not search.ran_out
    search.bar(set())
    assert list(search.q(np.array([0]))) == [1]
