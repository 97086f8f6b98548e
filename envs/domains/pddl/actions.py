"""What a planning domain means: when an action applies, and what it changes.

An *atom* is a fact in which variables, such as "?x", may stand for objects. A *binding* gives each
variable its object. Conditions and effects are worked out for one binding when a call is made, so
the calls of a problem are never listed.
"""

import itertools
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ...inputs import UsageError
from ...simulators.objects import Fact

EQUALS = "="  # the predicate that holds of an object and itself

Atom = tuple[str, ...]
Binding = dict[str, str]
Variables = dict[str, str]  # the type of each


class Problem(NamedTuple):
    """One task of a domain.

    Attributes:
        objects: Each object's types, its own first.
        of_type: The objects of each type.
        start: The facts that are true at first. It is a dictionary so that they keep their order.
        goal: True for each fact to make true, and 0 for each to make false.
    """

    name: str
    objects: dict[str, tuple[str, ...]]
    of_type: dict[str, list[str]]
    start: dict[Fact, bool]
    goal: dict[Fact, int]


class State(NamedTuple):
    """The facts that are true, and the objects of each type."""

    facts: Mapping[Fact, bool]
    of_type: Mapping[str, list[str]]

    def bindings(self, variables: Variables, outer: Binding) -> Iterator[Binding]:
        """Each way to extend a binding to more variables."""
        choices = (self.of_type.get(kind, ()) for kind in variables.values())
        for objects in itertools.product(*choices):
            yield outer | dict(zip(variables, objects, strict=True))


@dataclass(frozen=True)
class Literal:
    """As a condition, that an atom has a truth value. As an effect, that it gets that value."""

    atom: Atom
    is_true: bool = True

    def fact(self, binding: Binding) -> Fact:
        return tuple(map(binding.get, self.atom, self.atom))

    def holds(self, state: State, binding: Binding) -> bool:
        fact = self.fact(binding)
        return (fact[1] == fact[2] if fact[0] == EQUALS else fact in state.facts) == self.is_true

    def changes(self, state: State, binding: Binding, rng: np.random.Generator) -> "Changes":
        yield self.fact(binding), self.is_true


@dataclass(frozen=True)
class Junction:
    """The condition that all of some conditions hold, or else that any does."""

    parts: tuple["Condition", ...]
    needs_all: bool = True

    def holds(self, state: State, binding: Binding) -> bool:
        return (all if self.needs_all else any)(x.holds(state, binding) for x in self.parts)


@dataclass(frozen=True)
class Quantified:
    """The condition that another holds for all objects of some types, or else for any."""

    variables: Variables
    part: "Condition"
    needs_all: bool

    def holds(self, state: State, binding: Binding) -> bool:
        answers = (self.part.holds(state, x) for x in state.bindings(self.variables, binding))
        return all(answers) if self.needs_all else any(answers)


@dataclass(frozen=True)
class Together:
    """Several effects at once."""

    parts: tuple["Effect", ...]

    def changes(self, state: State, binding: Binding, rng: np.random.Generator) -> "Changes":
        for part in self.parts:
            yield from part.changes(state, binding, rng)


@dataclass(frozen=True)
class When:
    """An effect that happens only if a condition held before the action."""

    condition: "Condition"
    effect: "Effect"

    def changes(self, state: State, binding: Binding, rng: np.random.Generator) -> "Changes":
        if self.condition.holds(state, binding):
            yield from self.effect.changes(state, binding, rng)


@dataclass(frozen=True)
class ForEach:
    """An effect on all objects of some types."""

    variables: Variables
    effect: "Effect"

    def changes(self, state: State, binding: Binding, rng: np.random.Generator) -> "Changes":
        for inner in state.bindings(self.variables, binding):
            yield from self.effect.changes(state, inner, rng)


@dataclass(frozen=True)
class ByChance:
    """One of several effects, each with its probability. With what is left, nothing happens."""

    outcomes: tuple[tuple[float, "Effect"], ...]

    def changes(self, state: State, binding: Binding, rng: np.random.Generator) -> "Changes":
        drawn = rng.random()
        for probability, effect in self.outcomes:
            if (drawn := drawn - probability) < 0:
                yield from effect.changes(state, binding, rng)
                return


Condition = Literal | Junction | Quantified
Effect = Literal | Together | When | ForEach | ByChance
Changes = Iterator[tuple[Fact, bool]]


class Operator(NamedTuple):
    """A STRIPS action as plain data. Variables begin with "?", and other terms are constants.

    Attributes:
        parameters: The type of each variable, in their order.
        positive: The atoms that must be true. ("=", a, b) says that two terms are one object.
        negative: Those that must be false.
        add: The atoms that become true.
        delete: Those that become false, unless they are added too.
    """

    name: str
    parameters: Variables
    positive: tuple[Atom, ...]
    negative: tuple[Atom, ...]
    add: tuple[Atom, ...]
    delete: tuple[Atom, ...]


class Action(NamedTuple):
    """An action of a domain, with the variables that its calls bind."""

    name: str
    parameters: Variables
    precondition: Condition
    effect: Effect

    def after(self, state: State, binding: Binding, rng: np.random.Generator) -> dict[Fact, bool]:
        """The facts after a call that applies. One that is both deleted and added is true."""
        facts, changes = dict(state.facts), list(self.effect.changes(state, binding, rng))
        for fact in (fact for fact, is_true in changes if not is_true):
            facts.pop(fact, None)
        facts.update(change for change in changes if change[1])
        return facts

    def as_operator(self) -> Operator:
        needs, does = literals(self.precondition), literals(self.effect)
        if needs is None or does is None:
            raise UsageError(f"The action {self.name!r} is more than STRIPS with negation.")
        atoms = (
            tuple(x.atom for x in part if x.is_true == value)
            for part in (needs, does)
            for value in (True, False)
        )
        return Operator(self.name, self.parameters, *atoms)


class PlanningDomain(NamedTuple):
    """What a domain's file defines.

    Attributes:
        kinds: For each type, all the types that its objects have, itself first.
        constants: The types of each object that every problem has.
        arities: How many objects each predicate takes.
    """

    name: str
    kinds: dict[str, tuple[str, ...]]
    constants: dict[str, tuple[str, ...]]
    arities: dict[str, int]
    actions: tuple[Action, ...]


def literals(formula: Condition | Effect) -> list[Literal] | None:
    """The literals that a condition or an effect is a conjunction of, or None if it is more."""
    if isinstance(formula, Literal):
        return [formula]
    if isinstance(formula, Together) or (isinstance(formula, Junction) and formula.needs_all):
        parts = [literals(part) for part in formula.parts]
        return None if None in parts else [x for part in parts for x in part or ()]
    return None
