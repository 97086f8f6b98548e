"""What the skills that have worked suggest about those that have not."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from .lifting import Atom, Variable, is_plain, parameters_in, references
from .schemas import Schema, is_positive

PLAIN_PRIOR = 0.35  # that a skill needs a given fact about its own arguments
SAME_SIGNATURE = 2.0  # times the prior's weight, for a skill with just the same parameters


def in_focus(schemas: Iterable[Schema]) -> tuple[Variable, ...]:
    """The variables that rest on no parameter, and whose facts some skill changes.

    They are such as the room that the agent is in. What one skill acts on without naming it, the
    others are as likely to need as a fact about their own arguments.
    """
    changed = (
        schema.atom(effect.term) or ()
        for schema in schemas
        for rule in schema.book.rules
        for effect in rule.outcomes[0].effects
    )
    variables = {x for atom in changed for x in atom[1:] if not parameters_in(("", x))}
    direct = (x for x in variables if isinstance(x, str) or not references(x))
    return tuple(sorted(direct, key=repr))


class Precedent(NamedTuple):
    """A skill that has worked, as seen from another with some of the same parameters.

    Attributes:
        weight: How alike their signatures are.
        shared: The parameters of the other that have the same name and type here.
        needs: The atoms over those that it may need, each with that chance.
    """

    weight: float
    shared: frozenset[int]
    needs: tuple[tuple[Atom, float], ...]


class Analogies(NamedTuple):
    """All that other skills suggest about one."""

    focus: tuple[Variable, ...] = ()
    precedents: tuple[Precedent, ...] = ()

    @classmethod
    def of(cls, skill: Schema, schemas: Sequence[Schema]) -> "Analogies":
        focus, own, found = in_focus(schemas), skill.parameters, []
        for other in (x for x in schemas if x.belief.successes):
            place = {n: own.index(x) for n, x in enumerate(other.parameters) if x in own}
            known: dict[Variable, Variable] = {**place, **{x: x for x in focus}}
            needs = tuple(
                ((atom[0], *map(known.get, atom[1:])), round(other.belief.need(x), 1))
                for x in other.belief.conditions
                if is_positive(x) and (atom := other.atom(x.term)) and is_plain(atom, focus)
                if known.keys() >= set(atom[1:])
            )
            if place:
                weight = SAME_SIGNATURE * len(place) / len({*own, *other.parameters})
                found.append(Precedent(weight, frozenset(place.values()), needs))
        return cls(focus, tuple(found))

    def priors(self, atoms: Sequence[Atom]) -> np.ndarray:
        """The chance that the skill needs each of these atoms.

        It seldom needs many of one predicate, and it tends to need what its precedents do.
        """
        alike = Counter(x[0] for x in atoms)
        total = np.array([PLAIN_PRIOR * np.sqrt(2 / alike[x[0]]) for x in atoms])
        weights = np.ones(len(atoms))
        for weight, shared, needs in self.precedents:
            need = dict(needs)
            total += weight * np.array([need.get(x, 0) for x in atoms])
            weights += weight * np.array([parameters_in(x) <= shared for x in atoms])
        return np.minimum(total / weights, 0.8)
