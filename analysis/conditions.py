"""Putting into words where an option works: a few conditions on features, all of which hold."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

MOST_CONDITIONS = 8
LOST_WEIGHT = 10  # leaving out a state where it works is as bad as keeping this many others


class Rule(NamedTuple):
    at_least: dict[int, int]  # by feature
    at_most: dict[int, int]
    agreement: float  # the share of states in which the rule is right


def rule_for(states: np.ndarray, works: np.ndarray) -> Rule:
    """For states [N, F], and whether the option works in each. It does in some."""
    low, high = np.quantile(states[works], [0.01, 0.99], axis=0, method="nearest").tolist()
    holds, chosen = np.hstack([states >= low, states <= high]), []

    def agreement(conditions: list[int]) -> float:
        return float(np.mean(holds[:, conditions].all(axis=1) == works))

    for _ in range(MOST_CONDITIONS):
        inside = holds[:, chosen].all(axis=1)
        gain = np.where(works, -LOST_WEIGHT, 1)[inside] @ ~holds[inside]
        if gain.max() <= 0:
            break
        chosen.append(int(gain.argmax()))
    for condition in list(chosen):  # the later ones may have made it needless
        if agreement(others := [x for x in chosen if x != condition]) >= agreement(chosen):
            chosen = others
    at_least = {x: bound for x, bound in enumerate(low) if x in chosen}
    at_most = {x: bound for x, bound in enumerate(high) if x + len(low) in chosen}
    return Rule(at_least, at_most, agreement(chosen))


def in_words(rule: Rule, names: Sequence[str], states: np.ndarray) -> str:
    parts = []
    for feature in sorted(rule.at_least | rule.at_most):
        name, values = names[feature], states[:, feature]
        low = rule.at_least.get(feature, values.min())
        high = rule.at_most.get(feature, values.max())
        if low == high:
            parts.append(f"{name} = {low}")
        elif feature not in rule.at_most:
            parts.append(f"{name} ≥ {low}")
        else:
            parts.append(f"{low} ≤ " * (feature in rule.at_least) + f"{name} ≤ {high}")
    return ", ".join(parts) or "anywhere"
