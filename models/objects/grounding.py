"""From rules over variables to the calls that they allow in one world, by joining facts.

No call is listed to see whether it applies. Starting from the facts that are true, each rule is
matched against them, and what it may make true is matched in turn. So the time goes by the calls
that can ever apply, however many others there are.
"""

import itertools
from collections import defaultdict, deque
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from ...envs.simulators.objects import LARGEST_VALUE, Call, Fact, Scene
from ..rules.language import ADD, AT_LEAST, AT_MOST, COPY, IS, IS_NOT, Condition, Rule
from .lifting import SAME, Atom, Variable, defined_by, definition, references
from .schemas import Schema, is_positive

Binding = tuple  # an object's name for each variable of a rule, or None while it is open
Pattern = tuple[str, tuple[int, ...]]  # a predicate, and the variable of each of its places


class TooManyCalls(Exception):
    """The rules allow more calls than the limit."""


class Grounding:
    """The rules for the objects of one scene, over terms that are its features and its facts.

    Attributes:
        facts: The index of the term of each fact that can change, and can ever be other than 0.
        fixed: The values of the facts that no rule changes.
        sizes: Of all terms.
        calls: Those that can ever apply.
        rules: Their rules, whose option is an index into `calls`.
    """

    def __init__(
        self, scene: Scene, schemas: Sequence[Schema], rules: Sequence[Sequence[Rule]], most: int
    ) -> None:
        """`rules` are those to use of each skill. Raises `TooManyCalls` past `most` calls."""
        lifted = [
            _LiftedRule(skill, schema, variant, scene)
            for skill, (schema, own) in enumerate(zip(schemas, rules, strict=True))
            for rule in own
            for variant in variants(schema, schema.with_references(rule))
        ]
        self._objects, self._features = scene.objects, schemas[0].features
        self._changing = {atom[0] for x in lifted for atom in x.changed}
        self.fixed = {x: value for x, value in scene.facts.items() if x[0] not in self._changing}
        self._constant = self.fixed | {(SAME, x, x): 1 for x in sorted(scene.objects)}
        self._index = _Index()
        matches = self._matches(lifted, sorted(scene.facts.keys() - self.fixed.keys()), most)
        reached = (x for x in self._index.facts if x[0] in self._changing)
        self.facts = {fact: term for term, fact in enumerate(reached, self._features)}
        numbers = {x[0] for x, value in scene.facts.items() if value > 1}
        for schema in schemas:
            terms = zip(schema.atoms, schema.book.sizes[self._features :], strict=True)
            numbers.update(atom[0] for atom, size in terms if size > 2)
        self.sizes = schemas[0].book.sizes[: self._features]
        self.sizes += [LARGEST_VALUE + 1 if x[0] in numbers else 2 for x in self.facts]
        ids: dict[tuple, int] = {}
        self.rules = []
        for rule, binding in matches:
            if ground := self._ground(rule, binding):
                call = rule.skill, binding[: rule.parameters]
                self.rules.append(ground._replace(option=ids.setdefault(call, len(ids))))
        self.calls = [Call(*x) for x in ids]

    def values(self, scene: Scene) -> np.ndarray | None:
        """The terms' values in a scene; or None if it has what this grounding did not foresee."""
        values, fixed = np.zeros(len(self.sizes), np.int32), 0
        values[: self._features] = scene[:]
        for fact, value in scene.facts.items():
            if (term := self.facts.get(fact)) is not None and value < self.sizes[term]:
                values[term] = value
            elif self.fixed.get(fact) == value:
                fixed += 1
            else:
                return None
        return values if fixed == len(self.fixed) and scene.objects == self._objects else None

    def facts_of(self, values: np.ndarray) -> dict[Fact, int]:
        """The inverse of `values`."""
        own = values[self._features : len(self.sizes)].tolist()
        return self.fixed | {fact: x for fact, x in zip(self.facts, own, strict=True) if x}

    def condition(self, fact: Fact, test: str, value: int) -> Condition | bool:
        """A test of a fact; or its result, if no rule can change that fact."""
        if (term := self.facts.get(fact)) is not None:
            return Condition(term, test, value)
        now = self._constant.get(fact, 0)
        return {
            AT_LEAST: now >= value,
            AT_MOST: now <= value,
            IS: now == value,
            IS_NOT: now != value,
        }[test]

    def goal(self, wanted: Mapping[Fact, int]) -> tuple[tuple[Condition, ...], list[Fact]]:
        """A goal as conditions, and those of its facts that no rule can give the wanted value."""
        tests = {x: (AT_LEAST, 1) if y is True else (IS, y) for x, y in wanted.items()}
        results = {fact: self.condition(fact, *test) for fact, test in sorted(tests.items())}
        conditions = tuple(x for x in results.values() if isinstance(x, Condition))
        return conditions, [fact for fact, x in results.items() if x is False]

    def _matches(
        self, rules: Sequence["_LiftedRule"], true: Sequence[Fact], most: int
    ) -> list[tuple["_LiftedRule", Binding]]:
        """Each new fact is joined with those before it, until no rule makes a new one."""
        index, found = self._index, dict[tuple[_LiftedRule, Binding], None]()
        queue, queued = deque(true), set(true)

        def take(rule: _LiftedRule, bindings: Iterator[Binding]) -> None:
            for binding in bindings:
                if (rule, binding) not in found and self._passes_fixed(rule, binding):
                    found[rule, binding] = None
                    made = [_instance(x, binding) for x in rule.makes]
                    queue.extend(x for x in dict.fromkeys(made) if x not in queued)
                    queued.update(made)
                    if len(found) > most:
                        raise TooManyCalls

        for fact in sorted(self._constant):
            index.add(fact)
        waiting = defaultdict[str, list](list)
        for rule in rules:
            changing = [x for x in rule.needs if x[0] in self._changing]
            for pattern in changing:
                waiting[pattern[0]].append((rule, pattern, _ordered(rule.needs, set(pattern[1]))))
            if not changing:
                take(rule, rule.join(index, _ordered(rule.needs, set()), rule.unbound))
        while queue:
            index.add(fact := queue.popleft())
            for rule, pattern, others in waiting[fact[0]]:
                if (binding := rule.bind(pattern, fact, rule.unbound)) is not None:
                    take(rule, rule.join(index, others, binding))
        return list(found)

    def _passes_fixed(self, rule: "_LiftedRule", binding: Binding) -> bool:
        fixed = (x for x in rule.tests if x[0][0] not in self._changing)
        return all(_holds(self._constant.get(_instance(x, binding), 0), y) for x, y in fixed)

    def _ground(self, rule: "_LiftedRule", binding: Binding) -> Rule | None:
        tests = [(_instance(x, binding), y) for x, y in rule.tests if x[0] in self._changing]
        for pattern, condition in rule.absent:
            tests += [(fact, condition) for fact in self._index.matching(pattern, binding)]
        results = [self.condition(fact, x.test, x.value) for fact, x in tests]
        if any(x is False for x in results):
            return None
        conditions = *rule.of_features, *(x for x in results if isinstance(x, Condition))
        terms = {x: self.facts.get(_instance(y, binding)) for x, y in rule.patterns.items()}
        outcomes = []
        for outcome in rule.rule.outcomes:
            effects = {}  # where two atoms are one fact, making it true prevails
            for x in sorted(outcome.effects, key=lambda x: x.value):
                if (term := terms.get(x.term, x.term)) is not None:
                    value = terms.get(x.value, x.value) if x.kind == COPY else x.value
                    effects[term] = (
                        x._replace(term=term, value=value)
                        if value is not None
                        else x._replace(term=term, kind=ADD, value=0)
                    )
            outcomes.append(outcome._replace(effects=tuple(effects.values())))
        return Rule(0, tuple(dict.fromkeys(conditions)), tuple(outcomes), rule.rule.tries)


def _holds(value: int, condition: Condition) -> bool:
    _, _, low, high, negated = condition.as_range()
    return (low <= value <= high) != negated


def _instance(pattern: Pattern, binding: Binding) -> Fact:
    return (pattern[0], *[binding[x] for x in pattern[1]])


def variants(schema: Schema, rule: Rule) -> Iterator[Rule]:
    """That an atom is false leaves open whether its reference exists. Each case gets a rule."""
    atoms = {x: atom for x in rule.conditions if (atom := schema.atom(x.term))}
    existing = {defined_by(atom) for x, atom in atoms.items() if is_positive(x)}
    for atom in atoms.values():
        inner = references(defined_by(atom) or atom)
        for reference in (x for y in inner for x in (*references(y), y) if x not in existing):
            exists = Condition(
                schema.features + schema.atoms.index(definition(reference)), AT_LEAST, 1
            )
            if exists.negated() not in rule.conditions:
                yield from variants(schema, rule._replace(conditions=(*rule.conditions, exists)))
            others = (x for x in rule.conditions if not _mentions(atoms.get(x, ()), reference))
            yield from variants(schema, rule._replace(conditions=(*others, exists.negated())))
            return
    yield rule


def _mentions(atom: Atom, reference: tuple) -> bool:
    return any(x == reference or _mentions(x, reference) for x in references(atom))


class _LiftedRule:
    """A rule whose variables are numbered, the parameters first.

    Attributes:
        needs: The facts that must not be 0, by which it is matched.
        tests: Its conditions on single facts.
        absent: Its conditions on all facts of a pattern, whose place for a reference stays open.
        makes: The facts that it may make other than 0.
    """

    def __init__(self, skill: int, schema: Schema, rule: Rule, scene: Scene) -> None:
        self.skill, self.rule, self.parameters = skill, rule, len(schema.parameters)
        self._slots: dict[Variable, int] = {x: x for x in range(self.parameters)}
        effects = [x for outcome in rule.outcomes for x in outcome.effects]
        terms = [x.term for x in (*rule.conditions, *effects)]
        terms += [x.value for x in effects if x.kind == COPY]
        atoms = {term: atom for term in terms if (atom := schema.atom(term))}
        self.patterns = {term: self._pattern(atom) for term, atom in atoms.items()}
        self.changed = [atoms[x.term] for x in effects if x.term in atoms]
        raising = (x for x in effects if x.term in atoms and (x.value > 0 or x.kind == COPY))
        self.makes = list(dict.fromkeys(self.patterns[x.term] for x in raising))
        self.of_features = [x for x in rule.conditions if x.term not in atoms]
        own = [(self.patterns[x.term], x) for x in rule.conditions if x.term in atoms]
        self.needs = list(dict.fromkeys(pattern for pattern, x in own if is_positive(x)))
        kinds = [*schema.types, *list(self._slots)[self.parameters :]]
        self._choices = [scene.of_type[x] if isinstance(x, str) else None for x in kinds]
        self._allowed = [None if x is None else set(x) for x in self._choices]
        bound = {x for _, slots in self.needs for x in slots}
        bound.update(x for x, choices in enumerate(self._choices) if choices is not None)
        self.tests = [x for x in own if bound.issuperset(x[0][1])]
        self.absent = [x for x in own if not bound.issuperset(x[0][1])]
        self.unbound: Binding = (None,) * len(self._slots)

    def _pattern(self, atom: Atom) -> Pattern:
        return atom[0], tuple(self._slots.setdefault(x, len(self._slots)) for x in atom[1:])

    def bind(self, pattern: Pattern, fact: Fact, binding: Binding) -> Binding | None:
        """The binding under which the pattern is this fact too, if there is one."""
        if len(fact) != len(pattern[1]) + 1:
            return None
        new = list(binding)
        for slot, name in zip(pattern[1], fact[1:], strict=True):
            if new[slot] is None and ((allowed := self._allowed[slot]) is None or name in allowed):
                new[slot] = name
            elif new[slot] != name:
                return None
        return tuple(new)

    def join(
        self, index: "_Index", patterns: Sequence[Pattern], binding: Binding
    ) -> Iterator[Binding]:
        """All ways to complete the binding so that the index has each of the patterns."""
        if not patterns:
            parts = zip(binding, self._choices, strict=True)
            yield from itertools.product(
                *(y if x is None and y is not None else (x,) for x, y in parts)
            )
        elif None not in (fact := _instance(patterns[0], binding)):
            if fact in index.facts:
                yield from self.join(index, patterns[1:], binding)
        else:
            for fact in index.matching(patterns[0], binding):
                if (more := self.bind(patterns[0], fact, binding)) is not None:
                    yield from self.join(index, patterns[1:], more)


def _ordered(patterns: Sequence[Pattern], bound: set[int]) -> list[Pattern]:
    """The order in which to join them: always one with few open variables, and many bound ones."""
    left, order = list(patterns), []
    while left:
        best = min(
            left, key=lambda x: (bool(set(x[1]) - bound), -len(set(x[1]) & bound), -len(x[1]))
        )
        left.remove(best)
        order.append(best)
        bound = bound | set(best[1])
    return order


class _Index:
    """Facts, by their predicate and by each of their objects."""

    def __init__(self) -> None:
        self.facts: dict[Fact, None] = {}
        self._by = defaultdict[tuple, list[Fact]](list)

    def add(self, fact: Fact) -> None:
        self.facts[fact] = None
        for key in ((None, None), *enumerate(fact[1:])):
            self._by[(fact[0], len(fact), *key)].append(fact)

    def matching(self, pattern: Pattern, binding: Binding) -> list[Fact]:
        """Those that agree with the pattern wherever the binding is not open."""
        known = [(n, binding[x]) for n, x in enumerate(pattern[1]) if binding[x] is not None]
        keys = known or [(None, None)]
        facts = min(
            (self._by.get((pattern[0], len(pattern[1]) + 1, *x), ()) for x in keys), key=len
        )
        return [x for x in facts if all(x[n + 1] == name for n, name in known)]
