"""Planning for a new goal with a model that was learned for other rewards."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from itertools import groupby
from typing import Any, Protocol

import numpy as np
from scipy.sparse import csr_matrix, diags

from ..rules.language import AT_LEAST, AT_MOST, IS, Condition
from .iteration import PartialModel, Plan, value_iteration

MOST_QUESTIONS = 200_000  # that a goal is asked, to find the conditions that it stands for


class FeatureNames(Protocol):
    """All that a planner needs of a simulator: its features' sizes, and how a goal sees them."""

    @property
    def sizes(self) -> Mapping[str, int]: ...

    def named(self, features: tuple[int, ...]) -> Mapping[str, int]: ...


def toward(model: PartialModel, goal: np.ndarray, arrival: np.ndarray) -> tuple[PartialModel, Plan]:
    """Maximises E[γ^T] of the first arrival in a state of `goal` [S]. V is 0 where no way is known.

    `arrival` [N] is each pair's E[γ^T; s′ is in the goal], whether or not the episode ends there.
    """
    matrix = None if model.matrix is None else csr_matrix(model.matrix @ diags(1.0 * ~goal))
    changed = replace(
        model, reward=arrival, future=lambda v: model.future(v * ~goal), floor=0.0, matrix=matrix
    )
    return changed, value_iteration(changed, tolerance=1e-9)


def conditions_for(
    goal: Callable[[Any], bool], domain: FeatureNames, seen: np.ndarray
) -> tuple[tuple[Condition, ...], ...]:
    """A predicate of the features as sets of conditions, of which one must be met.

    It is asked about every combination of the features that it looks at. If those are too many,
    the answer is the states that meet it among those `seen` [N, F].
    """
    try:
        return _Questioner(goal, domain).cases({})
    except _TooMany:
        met = (state for state in seen.tolist() if goal(domain.named(state)))
        return tuple(tuple(Condition(n, IS, x) for n, x in enumerate(state)) for state in met)


class _TooMany(Exception):
    """A predicate has been asked `MOST_QUESTIONS` times."""


class _Features(dict):
    """Features that note which of them are read. Whatever reads them in bulk reads them all."""

    def __init__(self, values: Mapping[str, int]) -> None:
        super().__init__(values)
        self.read: list[str] = []

    def __getitem__(self, name: str) -> int:
        self.read.append(name)
        return super().__getitem__(name)

    def get(self, name: str, default: Any = None) -> Any:
        return self[name] if name in self else default  # noqa: SIM401

    def _all(self) -> dict[str, int]:
        return {name: self[name] for name in self}

    def __iter__(self) -> Iterator[str]:  # or `dict(features)` would pass `__getitem__` by
        return super().__iter__()

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Mapping) or other.keys() != self.keys():
            return False
        return all(self[name] == other[name] for name in self)

    def __ne__(self, other: object) -> bool:
        return not self == other

    def values(self) -> Any:
        return self._all().values()

    def items(self) -> Any:
        return self._all().items()


class _Questioner:
    """Finds a predicate's decision tree, by asking it and watching which feature it reads next."""

    def __init__(self, goal: Callable[[Any], bool], domain: FeatureNames) -> None:
        self._goal, self._domain, self._asked = goal, domain, 0
        self._places = {name: place for place, name in enumerate(domain.sizes)}

    def cases(self, fixed: dict[str, int]) -> tuple[tuple[Condition, ...], ...]:
        """Those in which the goal is met, given the values of some features."""
        if (asked := self._asked + 1) > MOST_QUESTIONS:
            raise _TooMany
        self._asked = asked
        features = _Features(self._domain.named(tuple(fixed.get(x, 0) for x in self._places)))
        is_met = bool(self._goal(features))
        if (name := next((x for x in features.read if x not in fixed), None)) is None:
            return ((),) * is_met
        place, size, found = self._places[name], self._domain.sizes[name], []
        by_value = groupby(range(size), lambda value: self.cases(fixed | {name: value}))
        for rest, values in ((rest, list(values)) for rest, values in by_value):
            found += [(*_within(place, values[0], values[-1], size), *x) for x in rest]
        return tuple(found)


def _within(term: int, low: int, high: int, size: int) -> list[Condition]:
    if low == high and 0 < low < size - 1:
        return [Condition(term, IS, low)]
    return [Condition(term, AT_LEAST, low)] * (low > 0) + [Condition(term, AT_MOST, high)] * (
        high < size - 1
    )
