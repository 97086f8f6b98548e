"""Worlds of objects: what the agent sees of one, and the calls of skills that have parameters."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from math import prod
from typing import Any

import numpy as np

from ..inputs import listing
from .experience import Features
from .faults import ERRORS, SimulatorFault, raised

MOST_OBJECTS, MOST_FACTS = 2000, 100_000  # in one state
MOST_PARAMETERS, MOST_ARGUMENTS = 8, 4  # of a skill; of a fact
LARGEST_VALUE = 30_000  # of a fact

Fact = tuple[str, ...]
"""A predicate's name and its objects, such as ("at", "cup", "dock")."""
Reader = Callable[[Any, dict], Any]


class Scene(tuple):
    """The state of a world of objects. As a tuple it is the features, which most have none of.

    Attributes:
        objects: Each object's types, its own first and then those that it is a kind of.
        facts: The value of each fact that is not 0.
        goal: The value that each of some facts is to have, where True stands for any but 0. It is
            None if there is no goal.
    """

    objects: dict[str, tuple[str, ...]]
    facts: dict[Fact, int]
    goal: dict[Fact, int] | None

    def __new__(
        cls, features: Features, objects: Any = None, facts: Any = None, goal: Any = None
    ) -> "Scene":
        self = super().__new__(cls, features)
        self.objects, self.facts, self.goal = objects, facts, goal
        return self

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Scene) and self[:] == other[:] and self.facts == other.facts

    def __ne__(self, other: object) -> bool:
        return not self == other

    def __hash__(self) -> int:
        return hash((self[:], frozenset(self.facts.items())))

    @property
    def is_solved(self) -> bool:
        """Whether there is a goal, and it holds."""
        return self.goal is not None and not unmet(self.goal, self.facts)

    @cached_property
    def of_type(self) -> Mapping[str, list[str]]:
        """The objects of each type, in the order of their names."""
        found = defaultdict(list)
        for name in sorted(self.objects):
            for kind in self.objects[name]:
                found[kind].append(name)
        return found

    def calls(self, types: Iterable[str]) -> int:
        """How many calls a skill has whose parameters are of these types."""
        return prod(len(self.of_type[kind]) for kind in types)

    def drawn(self, types: Iterable[str], rng: np.random.Generator) -> tuple[str, ...] | None:
        """Random arguments of these types, or None if a type has no object."""
        choices = [self.of_type[kind] for kind in types]
        return tuple(x[rng.integers(len(x))] for x in choices) if all(choices) else None


class Call(int):
    """The index of a skill, with the objects that it is called on."""

    arguments: tuple[str, ...]

    def __new__(cls, option: int, arguments: Sequence[str] = ()) -> "Call":
        self = super().__new__(cls, option)
        self.arguments = tuple(arguments)
        return self


def unmet(goal: Mapping[Fact, int], facts: Mapping[Fact, int]) -> list[Fact]:
    """The facts of a goal that do not have the value that it asks for."""
    values = ((fact, wanted, facts.get(fact, 0)) for fact, wanted in goal.items())
    return [fact for fact, wanted, x in values if (not x if wanted is True else x != wanted)]


def in_words(fact: Sequence[str]) -> str:
    """Such as "at(cup, dock)", for a fact or a call."""
    return f"{fact[0]}({', '.join(fact[1:])})" if len(fact) > 1 else fact[0]


@dataclass(frozen=True, eq=False)
class Sight:
    """Reads scenes with the user's functions, and checks what they give."""

    objects: Reader
    facts: Reader
    goal: Reader | None
    _last: list[Scene] = field(default_factory=list)  # whose facts need no second check

    def scene(self, features: Features, observation: Any, info: dict) -> Scene:
        objects = checked_objects(_ask("objects", self.objects, observation, info))
        is_same = bool(self._last) and self._last[0].objects == objects
        objects, known = (self._last[0].objects, self._last[0].facts) if is_same else (objects, {})
        given = checked_facts(
            _ask("facts", self.facts, observation, info), "`facts`", objects, known
        )
        # A set's order differs from process to process, and a seed is to fix the run.
        facts, goal = {fact: int(value) for fact, value in sorted(given.items()) if value}, None
        if self.goal:
            goal = checked_facts(_ask("goal", self.goal, observation, info), "`goal`", objects)
        self._last[:] = [scene := Scene(features, objects, facts, goal or None)]
        return scene


def _ask(name: str, function: Reader, observation: Any, info: dict) -> Any:
    try:
        return function(observation, info)
    except ERRORS as error:
        raise raised(f"The function `{name}`", error) from error


def checked_objects(given: Any) -> dict[str, tuple[str, ...]]:
    """What `objects` gave, with a tuple of types for each."""
    if not isinstance(given, Mapping):
        raise SimulatorFault(
            f"`objects` gave {given!r:.100}. It must give a dictionary from each object's name to "
            "its type, such as {'cup': 'item'}."
        )
    if len(given) > MOST_OBJECTS:
        raise SimulatorFault(
            f"There are {len(given):,} objects, and the limit is {MOST_OBJECTS:,}."
        )
    objects = {}
    for name, kind in given.items():
        kinds = tuple(kind) if isinstance(kind, list | tuple) else (kind,)
        if not (kinds and all(isinstance(x, str) and x for x in (name, *kinds))):
            raise SimulatorFault(
                f"`objects` gave {name!r:.60} the type {kind!r:.60}. An object's name is a string, "
                "and its type a string or a list of them."
            )
        objects[str(name)] = tuple(map(str, kinds))
    return objects


def checked_facts(
    given: Any, source: str, objects: Mapping[str, Any] | None, known: Mapping[Fact, int] = {}
) -> dict[Fact, int]:
    """A set of facts, or a mapping from them to whole numbers, as a dictionary.

    Args:
        given: What the user gave. A fact with no objects may be just its name.
        source: What to call that in an error.
        objects: Those that the facts may be about, or None for any.
        known: Facts that have been checked before.
    """
    if isinstance(given, str | bytes) or not isinstance(given, Iterable):
        raise SimulatorFault(
            f"{source} gave {given!r:.100}. It must give a set of facts, such as "
            "{('at', 'cup', 'dock')}, or a dictionary from facts to whole numbers."
        )
    facts = {}
    pairs: Any = given.items() if isinstance(given, Mapping) else ((x, True) for x in given)
    for fact, value in pairs:
        if not (isinstance(fact, tuple) and _is_known(fact, known)):
            fact = _checked_fact(fact, source, objects)
        if value is not True and not _is_count(value):
            raise SimulatorFault(
                f"{source} gave {in_words(fact)} the value {value!r:.60}. A fact's value is a "
                f"whole number from 0 to {LARGEST_VALUE:,}."
            )
        facts[fact] = True if value is True or value is np.True_ else int(value)
        if len(facts) > MOST_FACTS:
            raise SimulatorFault(f"{source} gave over {MOST_FACTS:,} facts, which is the limit.")
    return facts


def _is_known(fact: tuple, known: Mapping[Fact, int]) -> bool:
    try:
        return fact in known
    except TypeError:  # it holds something that cannot be hashed, and so is no name
        return False


def _checked_fact(given: Any, source: str, objects: Mapping[str, Any] | None) -> Fact:
    fact = tuple(given) if isinstance(given, tuple | list) else (given,)
    if not (fact and all(isinstance(x, str) and x for x in fact)):
        raise SimulatorFault(
            f"{source} gave the fact {given!r:.100}. A fact is a tuple of strings: a name, and "
            "then objects. To state a number, give a dictionary, such as {('water', 'jug'): 2}."
        )
    if len(fact) - 1 > MOST_ARGUMENTS:
        raise SimulatorFault(
            f"The fact {in_words(fact)} has {len(fact) - 1} objects, and the limit is "
            f"{MOST_ARGUMENTS}."
        )
    for name in (x for x in fact[1:] if objects is not None and x not in objects):
        raise SimulatorFault(
            f"{source} gave {in_words(fact)}, but there is no object {name!r}. The objects are "
            f"{listing(list(objects or ()))}."
        )
    return tuple(map(str, fact))


def _is_count(value: Any) -> bool:
    try:
        return 0 <= value <= LARGEST_VALUE and int(value) == value
    except (TypeError, ValueError):
        return False
