"""Features in plain STRIPS, so that any planner can read them.

Each value of a feature is an object, and one fact says which the feature has: `(wood wood-2)`. A
comparison or a sum is a relation between such objects that never changes, and that each problem
lists: `(wood-at-least-1 wood-2)`, `(wood-minus-1 wood-2 wood-1)`.
"""

import itertools
from collections.abc import Iterable, Sequence

import numpy as np

from ...envs import UsageError
from ...models.rules.language import (
    ADD,
    AT_LEAST,
    AT_MOST,
    IS,
    IS_NOT,
    SET,
    Condition,
    Term,
    all_hold,
)
from .names import Names, form
from .operators import Change, Test

MOST_PAIRS = 1_000_000  # of values, between two features that a rule compares
_WORDS = {IS: "is", IS_NOT: "is-not", AT_LEAST: "at-least", AT_MOST: "at-most"}


class Values:
    """The features of a domain as types, constants and predicates.

    Attributes:
        types: Each feature's.
        constants: Each feature's values.
        predicates: The declarations of the features, and of the relations that were asked for.
        lasting: The facts of those relations.
    """

    def __init__(
        self, features: Sequence[Term], predicates: Names, types: Names, objects: Names
    ) -> None:
        self.features, self._names = features, predicates
        self._words = [predicates.word(n, x.name) for n, x in enumerate(features)]
        self.types = [types.word(n, f"{x}-value") for n, x in enumerate(self._words)]
        self.constants = [
            [objects.word((n, x), f"{word}-{x}") for x in feature.values or range(feature.size)]
            for n, (word, feature) in enumerate(zip(self._words, features, strict=True))
        ]
        pairs = zip(self._words, self.types, strict=True)
        self.predicates = {word: form(word, "?x", "-", kind) for word, kind in pairs}
        self.lasting: list[str] = []
        for word, feature, constants in zip(self._words, features, self.constants, strict=True):
            predicates.originals[word] = feature.name
            named = zip(constants, feature.values, strict=False)
            objects.originals |= {x: name for x, name in named if x != f"{word}-{name}"}

    def has(self, feature: int, value: str) -> str:
        """The fact that a feature has a value, which is a constant or a variable."""
        return form(self._words[feature], value)

    def relation(self, name: str, features: Sequence[int], rows: Iterable[Sequence[int]]) -> str:
        """The predicate that holds for these rows of values of some features."""
        wish = f"{self._words[features[0]]}-{name}"
        if (word := self._names.word((name, *features), wish)) not in self.predicates:
            places = (f"?x{n} - {self.types[x]}" for n, x in enumerate(features))
            self.predicates[word] = form(word, *places)
            for row in rows:
                pairs = zip(features, row, strict=True)
                self.lasting.append(form(word, *(self.constants[x][y] for x, y in pairs)))
        return word

    def meeting(self, feature: int, conditions: Iterable[Test | Condition]) -> list[int]:
        """The values of a feature that meet all of some comparisons with numbers."""
        own = [Condition(0, x.test, x.value) for x in conditions]
        values = np.arange(self.features[feature].size)
        return values[all_hold(own, values[:, None])].tolist()


class Binding:
    """What one action needs in order to read and to change features.

    Attributes:
        parameters: The type of each variable that stands for a value.
        preconditions: Those that tie the variables to the features, and the rule's own.
    """

    def __init__(self, values: Values, variables: Names, tests: Sequence[Test]) -> None:
        self._values, self._variables = values, variables
        self.parameters: dict[str, str] = {}
        self.preconditions: list[str] = []
        self._now: dict[int, str] = {}
        own = [(x.subject, x) for x in tests if isinstance(x.subject, int)]
        for feature in dict.fromkeys(feature for feature, _ in own):
            self._bound(feature, [x for y, x in own if y == feature and x.other is None])
        for feature, test in own:
            if isinstance(test.other, int):
                self._compare(feature, test.test, test.other)

    def effects(self, change: Change) -> list[str]:
        """The facts that a change of a feature makes false and true."""
        feature, kind, amount, other = change
        assert isinstance(feature, int)
        values, old = self._values, self._value_of(feature)
        if kind == SET:
            new = values.constants[feature][amount]
        else:
            source = other if isinstance(other, int) else feature
            amount, last = amount * (kind == ADD), values.features[feature].size - 1
            name = f"{'plus' if amount > 0 else 'minus'}-{abs(amount)}"
            name = name if kind == ADD else f"from-{values.features[source].name}"
            rows = ((min(max(x + amount, 0), last), x) for x in range(values.features[source].size))
            new = self._variable((feature, name), f"new-{values.features[feature].name}", feature)
            if source == feature:
                word = values.relation(name, [feature] * 2, (x[::-1] for x in rows))
                self._require(form(word, old, new))
            else:
                word = values.relation(name, [feature, source], rows)
                self._require(form(word, new, self._value_of(source)))
        return [form("not", values.has(feature, old)), values.has(feature, new)]

    def _bound(self, feature: int, tests: Sequence[Test]) -> None:
        values = self._values
        if len(possible := values.meeting(feature, tests)) == 1:
            self._now[feature] = values.constants[feature][possible[0]]
            return self._require(values.has(feature, self._now[feature]))
        names = values.features[feature].values
        for x in tests:
            name = f"{_WORDS[x.test]}-{names[x.value] if names else x.value}"
            word = values.relation(name, [feature], zip(values.meeting(feature, [x])))
            self._require(form(word, self._value_of(feature)))

    def _compare(self, feature: int, test: str, other: int) -> None:
        one, two = self._values.features[feature], self._values.features[other]
        if one.size * two.size > MOST_PAIRS:
            raise UsageError(
                f"A rule compares {one.name!r} with {two.name!r}, which makes over {MOST_PAIRS:,} "
                "pairs of values for PDDL to list. Use --format json."
            )
        pairs = itertools.product(range(one.size), range(two.size))
        rows = (x for x in pairs if (x[0] == x[1]) == (test == IS))
        word = self._values.relation(f"{_WORDS[test]}-{two.name}", [feature, other], rows)
        self._require(form(word, self._value_of(feature), self._value_of(other)))

    def _value_of(self, feature: int) -> str:
        """The constant or the variable for the value that a feature has before the action."""
        if feature not in self._now:
            name = self._values.features[feature].name
            self._now[feature] = self._variable(feature, name, feature)
            self._require(self._values.has(feature, self._now[feature]))
        return self._now[feature]

    def _variable(self, key: object, wish: str, feature: int) -> str:
        variable = f"?{self._variables.word(key, wish)}"
        self.parameters[variable] = self._values.types[feature]
        return variable

    def _require(self, precondition: str) -> None:
        if precondition not in self.preconditions:
            self.preconditions.append(precondition)
