"""Putting into words where an option works: a few conditions on features, all of which hold.

A condition stays only if real tries bear it out. Among the tries that meet all other conditions,
those that miss it must fail nearly always, and be too many for that to be chance.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import xlogy

MOST_CONDITIONS = 10
EXCEPTIONS = 0.1  # where a condition is missed, it works at most this share as often
SURPRISE = 2.0  # nats that a condition must gain, beyond those that picking it costs
SUSPECT = 0.25  # failures that chance gives less often than this are worth a mention
TIE = 1e-6  # nats


class Feature(NamedTuple):
    name: str
    size: int
    values: Sequence[str] = ()  # a category's names. Without them it is an amount.


class Tries(NamedTuple):
    """Of one option."""

    states: np.ndarray  # [N, F]
    tried: np.ndarray  # [N]: how often
    worked: np.ndarray  # [N]: how often


class Condition(NamedTuple):
    feature: int
    allowed: np.ndarray  # for each of its values


def holds(rule: Sequence[Condition], states: np.ndarray) -> np.ndarray:
    """[N]: whether each state meets all conditions."""
    met = [allowed[states[:, feature]] for feature, allowed in rule]
    return np.all([np.ones(len(states), bool), *met], axis=0)


def rule_for(
    tries: Tries, features: Sequence[Feature], uses: Mapping[int, int] | None = None
) -> list[Condition]:
    """The conditions that best explain where the option has worked, which it has somewhere.

    Args:
        tries: Its real outcomes.
        features: Those of `tries.states`.
        uses: For each feature that it always changes, the fixed amount that it takes, or 0. What
            it uses up it needs, even if it was never tried without.
    """
    uses = uses or {}
    needed = [Condition(x, np.arange(features[x].size) >= n) for x, n in uses.items() if n]
    needed = [x for x in needed if not tries.worked[~holds([x], tries.states)].any()]
    search, rule = _Search(tries, features, list(uses)), list[Condition]()
    while len(rule) < MOST_CONDITIONS and (found := search.best_beside([*needed, *rule])):
        rule.append(found)
        # The new condition may make an earlier one needless, or show a better one.
        for _ in range(len(rule) - 1):
            rule.pop(0)
            rule += filter(None, [search.best_beside([*needed, *rule])])
        if search.has_met(rule):
            break
    return [*needed, *rule]


def suspects(
    tries: Tries, features: Sequence[Feature], rule: Sequence[Condition]
) -> list[Condition]:
    """What else it may need: things that it had whenever it worked, and without which it has
    failed under the rule, but too seldom to be sure."""
    had = []
    for index, (feature, values) in enumerate(zip(features, tries.states.T, strict=True)):
        seen, every = np.unique(values[tries.worked > 0]), np.arange(feature.size)
        if len(seen) == 1 if feature.values else seen[0] > 0:
            had.append(Condition(index, every == seen[0] if feature.values else every > 0))
    found: list[Condition] = []
    while had:
        inside = holds([*rule, *found], tries.states)
        failed = [tries.tried[inside & ~holds([x], tries.states)].sum() for x in had]
        if (1 - tries.worked[inside].sum() / tries.tried[inside].sum()) ** max(failed) >= SUSPECT:
            break
        likeliest = [x for x, count in zip(had, failed, strict=True) if count == max(failed)]
        had = [x for x, count in zip(had, failed, strict=True) if count < max(failed)]
        missed = [~holds([x], tries.states[inside]) for x in likeliest]
        # Where the same tries missed several things, they point to none of them.
        found += [x for x, at in zip(likeliest, missed, strict=True) if _once(at, missed)]
    return found


def _once(mask: np.ndarray, masks: Sequence[np.ndarray]) -> bool:
    return sum(np.array_equal(mask, other) for other in masks) == 1


class _Search:
    """The model: an option works with one chance where a rule holds, and with another elsewhere."""

    def __init__(self, tries: Tries, features: Sequence[Feature], changed: Sequence[int]) -> None:
        # Tries in one state often follow each other, and fail for one reason.
        weight = tries.tried**-0.5
        self._states, self._sums = tries.states, np.array([tries.tried, tries.worked]) * weight
        self._features, self._changed = features, changed
        self._cost = np.log(2 * len(features)) + SURPRISE
        self._rules: list[bytes] = []

    def has_met(self, rule: Sequence[Condition]) -> bool:
        """Whether it was asked of a rule that holds in the same states, and so goes in a circle."""
        self._rules.append(holds(rule, self._states).tobytes())
        return self._rules.count(self._rules[-1]) > 1

    def best_beside(self, rule: Sequence[Condition]) -> Condition | None:
        inside = holds(rule, self._states)
        states, sums = self._states[inside], self._sums[:, inside]
        whole, within = self._sums.sum(axis=1)[:, None], sums.sum(axis=1)[:, None]
        best, most = None, _fit(within) + _fit(whole - within) + self._cost
        for index, feature in enumerate(self._features):
            by_value = np.array([np.bincount(states[:, index], x, feature.size) for x in sums])
            kept = _kept(by_value, bool(feature.values))
            left = within - kept
            # Of two that the tries cannot tell apart, one that the option changes is likelier.
            fit = _fit(kept) + _fit(whole - kept) + 2 * TIE * (index in self._changed)
            fit[left[1] * kept[0] > EXCEPTIONS * kept[1] * left[0] + TIE] = -np.inf
            if fit.max() > most + TIE:
                choice = int(np.argmax(fit > fit.max() - TIE))
                best, most = Condition(index, _allowed(choice, feature)), fit.max()
        return best


def _fit(sums: np.ndarray) -> np.ndarray:
    """The log-likelihood of `sums` [2, C], tries and successes, at their own rate of success."""
    count, worked, failed = np.maximum([*sums, sums[0] - sums[1]], 0)
    return xlogy(worked, worked) + xlogy(failed, failed) - xlogy(count, count)


def _kept(by_value: np.ndarray, is_category: bool) -> np.ndarray:
    """The sums over the values that each condition allows, in the order of `_allowed`."""
    total = by_value.sum(axis=1, keepdims=True)
    if is_category:
        return np.hstack([by_value, total - by_value])
    up_to = by_value.cumsum(axis=1)
    return np.hstack([total - up_to, up_to[:, ::-1]])


def _allowed(choice: int, feature: Feature) -> np.ndarray:
    """A category is or is not some value. An amount is above or up to some, the loosest first."""
    (second, place), values = divmod(choice, feature.size), np.arange(feature.size)
    if feature.values:
        return values != place if second else values == place
    return values < feature.size - place if second else values > place


def in_words(rule: Sequence[Condition], features: Sequence[Feature]) -> str:
    """Such as "wood ≥ 2, carrying = key"."""
    allowed: dict[int, np.ndarray] = {}
    for feature, values in rule:
        allowed[feature] = allowed.get(feature, True) & values
    return ", ".join(_words(features[x], allowed[x]) for x in sorted(allowed))


def _words(feature: Feature, allowed: np.ndarray) -> str:
    name, (values,) = feature.name, allowed.nonzero()
    if feature.values:
        names = np.array(feature.values)
        if 2 * len(values) <= len(names):
            return f"{name} = {' or '.join(names[allowed])}"
        return f"{name} ≠ {' or '.join(names[~allowed])}"
    low, high = values[[0, -1]]
    if len(values) < high - low + 1:
        return f"{name} ≠ {' or '.join(map(str, np.flatnonzero(~allowed)))}"
    if low == high:
        return f"{name} = {low}"
    return f"{name} ≥ {low}" if allowed[-1] else f"{low} ≤ " * bool(low) + f"{name} ≤ {high}"
