"""Describing a call's situation with no object's name, so that what is learned holds for any.

A *variable* stands for objects by their relation to the call:

| Variable | Written as | Stands for |
|---|---|---|
| A parameter | Its index | The argument |
| A single object | Its type's name | The only object of that type |
| A reference | ("on", 0, None) | What completes a true fact; here, what the first argument is on |

A reference may rest on one other, as "the room that this shelf is in" does. An *atom* is a fact
with variables in place of objects. Atoms are the terms of a skill's rules.
"""

import itertools
import json
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from ...envs.simulators.experience import Experience, FeatureTask
from ...envs.simulators.objects import Fact, Scene
from ...envs.transitions import MalformedBlock
from ...store.arrays import Arrays

SAME = "="  # the predicate of two parameters that are one object
MOST_MATCHES = 3  # objects that a reference may stand for
MOST_REFERENCES = 48, 24  # that rest on no other; that rest on one
KEPT_ATOMS = 2**16  # for which what is worked out of them is remembered

Variable = int | str | tuple
Atom = tuple


def references(atom: Atom) -> list[tuple]:
    """The references among the variables of an atom, or of another reference."""
    return [x for x in atom[1:] if isinstance(x, tuple)]


def definition(reference: tuple) -> Atom:
    """The atom that is true if the reference stands for anything."""
    return tuple(reference if x is None else x for x in reference)


def defined_by(atom: Atom) -> tuple | None:
    """The reference whose definition this atom is, if any."""
    return next((x for x in references(atom) if definition(x) == atom), None)


def most_matches(variable: Variable) -> int:
    """If a variable stands for more objects than this, it says only that there are some."""
    return 1 if isinstance(variable, tuple) and references(variable) else MOST_MATCHES


def is_plain(atom: Atom, focus: Collection[Variable] = ()) -> bool:
    """Whether it is about parameters alone, or about those and the variables in `focus`."""
    return all(isinstance(x, int) or x in focus for x in atom[1:])


@lru_cache(KEPT_ATOMS)
def parameters_in(atom: Atom) -> frozenset[int]:
    """Those that an atom or a reference rests on."""
    own = frozenset(x for x in atom[1:] if isinstance(x, int))
    return own.union(*map(parameters_in, references(atom)))


def as_tuples(data: Any) -> Any:
    """Atoms from the nested lists that JSON makes of them."""
    return tuple(map(as_tuples, data)) if isinstance(data, list) else data


class Surroundings:
    """The facts of one state, indexed so that a call's variables are quick to resolve."""

    def __init__(self, facts: Mapping[Fact, int], of_type: Mapping[str, Sequence[str]]) -> None:
        self._facts, self._of_type = facts, of_type
        self._completing: dict[tuple, list[str]] = defaultdict(list)
        self._indexed: set[str] = set()

    def objects(self, variable: Variable, arguments: Sequence[str]) -> Sequence[str]:
        """Those that a variable stands for, in a call with these arguments."""
        if isinstance(variable, int):
            return (arguments[variable],)
        if isinstance(variable, str):
            return only if len(only := self._of_type.get(variable, ())) == 1 else ()
        parts = [(None,) if x is None else self.objects(x, arguments) for x in variable[1:]]
        if any(len(x) != 1 for x in parts):
            return ()
        if (predicate := variable[0]) not in self._indexed:
            self._indexed.add(predicate)
            for fact in (x for x in self._facts if x[0] == predicate):
                for place in range(1, len(fact)):
                    self._completing[(*fact[:place], None, *fact[place + 1 :])].append(fact[place])
        return self._completing.get((predicate, *(x[0] for x in parts)), ())

    def value(self, atom: Atom, arguments: Sequence[str]) -> int:
        """An atom's value. If a reference stands for several objects, it is the largest of
        theirs."""
        parts = [self.objects(x, arguments) for x in atom[1:]]
        if atom[0] == SAME:
            return int(parts[0] == parts[1])
        if any(len(x) > most_matches(y) for x, y in zip(parts, atom[1:], strict=True)):
            return int(bool(defined_by(atom)) and all(parts))
        return max(
            (self._facts.get((atom[0], *x), 0) for x in itertools.product(*parts)), default=0
        )


class LiftedTry(NamedTuple):
    """What a learner is told of a call, beside its row of `Experience`.

    Attributes:
        before: Each atom that was not 0, with its value.
        changes: For each fact that has changed, the atoms that it was an instance of, and its new
            value. There are several where two variables stood for one object.
        kinds: Each reference, with the type of what it stood for, and whether those were several.
        solved: Whether the try reached the episode's goal.
        line: The try as a line of a log, if the run writes one.
    """

    before: Sequence[tuple[Atom, int]]
    changes: Sequence[tuple[tuple[Atom, ...], int]]
    kinds: Sequence[tuple[tuple, str, bool]]
    solved: bool
    line: str = ""


def singles(scene: Scene, types: Iterable[str]) -> list[str]:
    """The types that have just one object, apart from these."""
    return sorted({x for x, objects in scene.of_type.items() if len(objects) == 1} - set(types))


def lift(before: Scene, after: Scene, arguments: Sequence[str], types: Iterable[str]) -> LiftedTry:
    """A try of a skill whose parameters have these types."""
    about = defaultdict[str, list[Fact]](list)
    for fact in before.facts:
        for name in set(fact[1:]) or ("",):
            about[name].append(fact)
    around, names = (
        Surroundings(before.facts, before.of_type),
        defaultdict[str, list[Variable]](list),
    )
    for variable in (*range(len(arguments)), *singles(before, types)):
        names[around.objects(variable, arguments)[0]].append(variable)
    found = {(x[0], None) for x in before.facts if len(x) == 2}
    defined: dict[tuple, Sequence[str]] = {}
    for most in MOST_REFERENCES:
        sure = {name: [x for x in own if _is_sure(x, defined)] for name, own in names.items()}
        found |= {x for name in sure for fact in about[name] for x in _references_in(fact, sure)}
        for reference in sorted(found - defined.keys(), key=_remoteness)[:most]:
            if objects := around.objects(reference, arguments):
                defined[reference] = objects
                for name in objects if len(objects) <= most_matches(reference) else ():
                    names[name].append(reference)
    near = dict.fromkeys(fact for name in ("", *names) for fact in about[name])
    values = {definition(x): around.value(definition(x), arguments) for x in defined}
    for fact in near:
        for atom in _atoms_of(fact, names):
            values[atom] = max(values.get(atom, 0), before.facts[fact])
    pairs = itertools.combinations(range(len(arguments)), 2)
    values |= {(SAME, x, y): 1 for x, y in pairs if arguments[x] == arguments[y]}
    changes = []
    for fact in sorted({fact for fact, _ in before.facts.items() ^ after.facts.items()}):
        atoms = list(_atoms_of(fact, names))
        sure = [x for x in atoms if all(_is_sure(y, defined) for y in x[1:])]
        changes.append((tuple(sure or atoms), after.facts.get(fact, 0)))
    kinds = [(x, before.objects[objects[0]][0], len(objects) > 1) for x, objects in defined.items()]
    return LiftedTry(list(values.items()), changes, kinds, after.is_solved)


def _is_sure(variable: Variable, defined: Mapping[tuple, Sequence[str]]) -> bool:
    """Whether it stands for just one object."""
    return not isinstance(variable, tuple) or len(defined[variable]) == 1


@lru_cache(KEPT_ATOMS)
def _remoteness(reference: tuple) -> tuple[bool, str]:
    """An order in which those come last that rest on no parameter and no single object."""
    inner = references(reference)
    return len(inner[0] if inner else reference) == 2, repr(reference)


def _references_in(fact: Fact, names: Mapping[str, Sequence[Variable]]) -> Iterator[tuple]:
    """Those to each of a fact's objects by way of the others. None leads back the way it came."""
    for place in range(1, len(fact)):
        parts = [(None,) if n == place else names.get(x, ()) for n, x in enumerate(fact[1:], 1)]
        for reference in ((fact[0], *x) for x in itertools.product(*parts)):
            inner = references(reference)
            if len(inner) <= 1 and not any(references(x) or x[0] == fact[0] for x in inner):
                yield reference


def _atoms_of(fact: Fact, names: Mapping[str, Sequence[Variable]]) -> Iterator[Atom]:
    """The atoms that a fact is an instance of. None has two references, unless one rests on the
    other."""
    for variables in itertools.product(*(names.get(x, ()) for x in fact[1:])):
        own = references(atom := (fact[0], *variables))
        if len(own) <= 1 or (len(own) == 2 and (own[0] in own[1] or own[1] in own[0])):
            yield atom


@lru_cache(KEPT_ATOMS)
def _text_of(atom: Atom) -> str:
    return json.dumps(atom, separators=(",", ":"))


@lru_cache(KEPT_ATOMS)
def _atom_of(text: str) -> Atom:
    return as_tuples(json.loads(text))


@dataclass(frozen=True)
class Calls:
    """A block of tries in a world of objects: their rows, and each one's `LiftedTry` as JSON."""

    tries: Experience
    lifted: np.ndarray

    @classmethod
    def of(cls, tries: Experience, lifted: Sequence[LiftedTry]) -> "Calls":
        brief = (({_text_of(y): n for y, n in x.before}, *x[1:]) for x in lifted)
        return cls(tries, np.array([json.dumps(x, separators=(",", ":")).encode() for x in brief]))

    @classmethod
    def checked(cls, arrays: Arrays, task: FeatureTask) -> "Calls":
        """Builds a block from arrays that came over the network, or says what is wrong."""
        columns = dict(arrays)
        lifted = columns.pop("lifted", np.zeros(0))
        tries = Experience.checked(columns, task)
        if lifted.dtype.kind != "S" or lifted.shape != (tries.size,):
            raise MalformedBlock("Malformed block: it does not describe each of its calls.")
        return cls(tries, lifted)

    def described(self) -> list[LiftedTry]:
        return [
            LiftedTry([(_atom_of(x), n) for x, n in before.items()], *as_tuples(rest))
            for before, *rest in map(json.loads, self.lifted.tolist())
        ]

    @property
    def size(self) -> int:
        return self.tries.size

    @property
    def steps(self) -> np.ndarray:
        return self.tries.steps

    def rows(self, index: slice | np.ndarray) -> "Calls":
        return Calls(self.tries.rows(index), self.lifted[index])

    def _asdict(self) -> Arrays:
        return self.tries._asdict() | {"lifted": self.lifted}
