"""Putting into words where an option works: a few conditions on features, all of which hold."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

MOST_CONDITIONS = 6
LOST_WEIGHT = 10  # leaving out a state where it works is as bad as keeping this many others


class Rule(NamedTuple):
    bounds: dict[int, tuple[int, int]]  # the least and the largest value of some features
    agreement: float  # the share of states in which the rule is right


def rule_for(states: np.ndarray, works: np.ndarray) -> Rule:
    """For states [N, F], and whether the option works in each. It does in some."""
    inside, bounds = np.ones(len(states), bool), {}
    low, high = np.quantile(states[works], [0.01, 0.99], axis=0, method="nearest")
    within = (states >= low) & (states <= high)
    for _ in range(MOST_CONDITIONS):
        gain = np.where(works, -LOST_WEIGHT, 1)[inside] @ ~within[inside]
        if gain.max() <= 0:
            break
        feature = int(gain.argmax())
        bounds[feature] = int(low[feature]), int(high[feature])
        inside &= within[:, feature]
    for feature in list(bounds):  # one that the later ones have made needless
        others = within[:, [x for x in bounds if x != feature]].all(axis=1)
        if np.mean(others == works) >= np.mean(inside == works):
            inside = others
            del bounds[feature]
    return Rule(bounds, float(np.mean(inside == works)))


def in_words(rule: Rule, names: Sequence[str], states: np.ndarray) -> str:
    """A bound that none of `states` goes past is not worth saying."""
    parts = []
    for feature, (low, high) in sorted(rule.bounds.items()):
        name, values = names[feature], states[:, feature]
        if low == high:
            parts.append(f"{name} = {low}")
        elif high >= values.max():
            parts.append(f"{name} ≥ {low}")
        else:
            parts.append(f"{name} ≤ {high}" if low <= values.min() else f"{low} ≤ {name} ≤ {high}")
    return ", ".join(parts) or "anywhere"
