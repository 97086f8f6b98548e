import itertools

import numpy as np

from tapm.analysis.conditions import in_words, rule_for


def test_a_rule_names_the_conditions_that_matter_and_no_others():
    states = np.array(list(itertools.product(range(4), repeat=5)))
    a, b, c, d, _ = states.T
    rule = rule_for(states, (a >= 2) & (b <= 2) & (c == 1) & (d >= 1) & (d <= 2))
    assert (in_words(rule, "abcde", states), rule.agreement) == (
        "a ≥ 2, b ≤ 2, c = 1, 1 ≤ d ≤ 2",
        1,
    )
    assert in_words(rule_for(states, a >= 0), "abcde", states) == "anywhere"
