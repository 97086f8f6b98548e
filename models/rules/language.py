"""What a rule is made of.

A rule says that where its conditions hold, an option has certain outcomes, each with its chance:

    smelt   where furnace = 1, ore ≥ 1, wood ≥ 1
              0.8   ore − 1, wood − 1, metal + 1
              0.2   nothing

Conditions and effects are about *terms*, which are whole numbers. A state is a row with a number
for each term, and the functions here take many states at once, as an array [N, T].
"""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

IS, IS_NOT, AT_LEAST, AT_MOST = "=", "≠", "≥", "≤"
SET, ADD, COPY = "set", "add", "copy"
UNBOUNDED = 2**30


class Term(NamedTuple):
    """A number that rules can speak of, such as a feature. It runs from 0 to `size` − 1."""

    name: str
    size: int
    values: tuple[str, ...] = ()  # the names of a category's values, which have no order
    prior: float = 0.0  # of a fact about objects, the chance that an option needs it


class Condition(NamedTuple):
    """Compares a term with a value or, if `of_term`, with the term whose index `value` is."""

    term: int
    test: str
    value: int
    of_term: bool = False

    def negated(self) -> "Condition":
        """The condition that holds exactly where this one does not."""
        opposite = {
            IS: (IS_NOT, 0),
            IS_NOT: (IS, 0),
            AT_LEAST: (AT_MOST, -1),
            AT_MOST: (AT_LEAST, 1),
        }
        test, shift = opposite[self.test]
        return self._replace(test=test, value=self.value + shift)

    @property
    def terms(self) -> tuple[int, ...]:
        return (self.term, self.value) if self.of_term else (self.term,)

    def as_range(self) -> tuple[int, int, int, int, bool]:
        """The term, the term to subtract from it or −1, and the lowest and highest difference that
        meet the condition. If the last entry is true, all other differences meet it instead."""
        other, value = (self.value, 0) if self.of_term else (-1, self.value)
        low = -UNBOUNDED if self.test == AT_MOST else value
        high = UNBOUNDED if self.test == AT_LEAST else value
        return self.term, other, low, high, self.test == IS_NOT


class Checks:
    """Checks a list of L conditions in many states at once."""

    def __init__(self, conditions: Sequence[Condition]) -> None:
        ranges = np.array([x.as_range() for x in conditions], np.int32).reshape(-1, 5)
        self._term, self._other, self._low, self._high, negated = ranges.T.copy()
        self._negated, self._compares = negated > 0, np.flatnonzero(self._other >= 0)

    def __call__(self, states: np.ndarray) -> np.ndarray:
        """[N, L]: whether each condition holds in each state."""
        values = states[:, self._term].astype(np.int32, copy=False)
        if len(self._compares):
            values[:, self._compares] -= states[:, self._other[self._compares]]
        return ((values >= self._low) & (values <= self._high)) != self._negated


def all_hold(conditions: Sequence[Condition], states: np.ndarray) -> np.ndarray:
    """[N]: whether each state meets all the conditions."""
    return _checks(tuple(conditions))(states).all(axis=1)


_checks = lru_cache(1024)(Checks)


def simplified(conditions: Sequence[Condition]) -> tuple[Condition, ...]:
    """The same conjunction in a fixed order, without the conditions that others imply."""

    def implies(strong: Condition, weak: Condition) -> bool:
        if strong == weak or strong.term != weak.term or strong.of_term or weak.of_term:
            return False
        (*_, low, high, negated), (*_, least, most, excludes) = strong.as_range(), weak.as_range()
        if excludes:
            return not negated and not low <= least <= high
        return not negated and least <= low and high <= most

    distinct = sorted(set(conditions))
    return tuple(x for x in distinct if not any(implies(other, x) for other in distinct))


class Effect(NamedTuple):
    """Sets a term to `value`, adds `value` to it, or copies the term with that index into it."""

    term: int
    kind: str
    value: int

    def result(self, states: np.ndarray, sizes: Sequence[int]) -> np.ndarray:
        """[N]: the term's new value. A sum stops at the ends of the term's range."""
        if self.kind == SET:
            return np.full(len(states), self.value, states.dtype)
        new = states[:, self.value] if self.kind == COPY else states[:, self.term] + self.value
        return np.minimum(np.maximum(new, 0), sizes[self.term] - 1)


def same_rows(rows: np.ndarray) -> np.ndarray:
    """[N]: a number from 0 up for each row, which equal rows share. It is quick for wide ones."""
    wide = np.ascontiguousarray(np.pad(rows, [(0, 0), (0, 1)]))
    return np.unique(wide.view(f"V{wide.shape[1] * wide.itemsize}").ravel(), return_inverse=True)[1]


def applied(effects: Sequence[Effect], states: np.ndarray, sizes: Sequence[int]) -> np.ndarray:
    """[N, T]: the states after these effects, which all take place at once."""
    after = states.copy()
    for effect in effects:
        after[:, effect.term] = effect.result(states, sizes)
    return after


class Outcome(NamedTuple):
    """One way in which a try can go. The figures are means over the tries that went that way.

    Attributes:
        chance: Its share of the rule's tries.
        effects: What changes.
        completes: Whether the try completes an intent.
        ends: Whether it ends the episode.
        duration: In steps. It is 0 if the option gives no action.
        discount: γ to the power of the duration.
        reward: The sum of the rewards.
        own_reward: What is left of that sum without the `Payment`s, which all options share.
        own_value: The same, discounted to the start of the try.
    """

    chance: float
    effects: tuple[Effect, ...] = ()
    completes: bool = False
    ends: bool = False
    duration: float = 0.0
    discount: float = 1.0
    reward: float = 0.0
    own_reward: float = 0.0
    own_value: float = 0.0


class Rule(NamedTuple):
    """What an option does where all of some conditions hold, going by so many `tries`."""

    option: int
    conditions: tuple[Condition, ...]
    outcomes: tuple[Outcome, ...]
    tries: float

    @property
    def completes(self) -> float:
        """The chance of completing an intent."""
        return sum(x.chance for x in self.outcomes if x.completes)

    @classmethod
    def of(cls, data: Sequence[Any]) -> "Rule":
        """From the nested lists that JSON makes of one."""
        option, conditions, outcomes, tries = data
        ways = (Outcome(p, tuple(Effect(*x) for x in made), *rest) for p, made, *rest in outcomes)
        return cls(option, conditions_of(conditions), tuple(ways), tries)


class Payment(NamedTuple):
    """A reward that comes whenever a condition turns true, whichever option brings that about."""

    condition: Condition
    amount: float


def paid(payments: Sequence[Payment], before: np.ndarray, after: np.ndarray) -> np.ndarray:
    """[N]: the sum of the payments for going from each state `before` to the one `after`."""
    checks = Checks([x.condition for x in payments])
    return (checks(after) & ~checks(before)) @ np.array([x.amount for x in payments])


def conditions_of(data: Sequence[Sequence[Any]]) -> tuple[Condition, ...]:
    """From the nested lists that JSON makes of conditions."""
    return tuple(Condition(*x) for x in data)
