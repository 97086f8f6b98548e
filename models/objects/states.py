"""Looking up atoms for many calls in many states at once, and searching among those calls."""

import itertools
import zlib
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from ...envs.simulators.objects import MOST_ARGUMENTS, Fact, Scene
from .lifting import MOST_MATCHES, SAME, Atom, Variable, definition, most_matches, parameters_in

BEAM = 300  # bindings that a search keeps
CROWDING, LAST_CROWDING = 0.6, 3.0  # nats against a binding, times the log of those like it
TWICE = 2.0  # nats against a call for each object that it names a second time


class Bindings(NamedTuple):
    """N calls of a skill: the state [N] in which each is made, and its arguments [N, K] as ids."""

    state: np.ndarray
    arguments: np.ndarray

    def rows(self, index: Any) -> "Bindings":
        return Bindings(self.state[index], self.arguments[index])


class States:
    """Some states with the same objects. An object's id is its place in `names`, and 0 is none.

    Attributes:
        features: [S, F]: each state's.
        seed: A number that depends only on the states.
    """

    def __init__(
        self, scene: Scene, changing: Sequence[Fact], values: np.ndarray, fixed: Mapping[Fact, int]
    ) -> None:
        """
        Args:
            scene: Has the objects.
            changing: The facts in which the states may differ.
            values: [S, T]: each state's features, and then its values of those facts.
            fixed: The other facts that are not 0.
        """
        self.scene, self.names = scene, ["", *sorted(scene.objects)]
        self.features, own = np.hsplit(values, [len(scene)])
        self._ids = {name: n for n, name in enumerate(self.names)}
        (ever,) = own.any(axis=0).nonzero()
        fixed = {**fixed, **{(SAME, x, x): 1 for x in scene.objects}}
        facts = [*(changing[x] for x in ever), *fixed]
        predicates = sorted({(x[0], len(x) - 1) for x in facts})
        self._predicates = {x: n for n, x in enumerate(predicates, 1)}
        # A fact is a row of its predicate and its objects, and its key is that row as one number.
        self._radix = len(self.names) ** np.arange(MOST_ARGUMENTS, -1, -1)
        rows = np.array([self._row(x, self._ids) for x in facts], np.int64)
        order = (keys := rows.reshape(-1, len(self._radix)) @ self._radix).argsort()
        self._rows, self._keys = rows[order], keys[order]
        self._changing = np.pad(own[:, ever], [(0, 0), (0, 1)])
        self._column = np.minimum(order, len(ever))
        self._fixed = np.array([0] * len(ever) + list(fixed.values()), np.int32)[order]
        self._indexes: dict[tuple, tuple[np.ndarray, np.ndarray]] = {}
        self._of_states: dict[Variable, tuple[np.ndarray, np.ndarray]] = {}
        self.seed = zlib.crc32(self._keys.tobytes())

    @classmethod
    def of(cls, scene: Scene) -> "States":
        """Just this state."""
        return cls(scene, [], np.array([scene[:]], np.int32), scene.facts)

    def values(self, atoms: Sequence[Atom], calls: Bindings) -> np.ndarray:
        """[N, atoms]: as `lift` would give them."""
        found = self._resolved(atoms, calls)
        slots = MOST_MATCHES if any((count > 1).any() for _, count in found.values()) else 1
        nothing = np.zeros((len(calls.state), slots), np.int64)
        ids = np.stack([nothing, *(x[:, :slots] for x, _ in found.values())], axis=1)
        place = {variable: n for n, variable in enumerate(found, 1)}
        rows = np.array([self._row(x, place) for x in atoms], np.int64).reshape(
            -1, len(self._radix)
        )
        keys = rows[:, :1] * self._radix[0] + np.zeros_like(nothing)[:, None]
        for column in np.flatnonzero(rows[:, 1:].any(axis=0)) + 1:
            keys += ids[:, rows[:, column]] * self._radix[column]
        fact = self._keys.searchsorted(keys).clip(max=len(self._keys) - 1)
        values = ((self._keys[fact] == keys) * self._value(calls.state[:, None, None], fact)).max(2)
        for variable, (_, count) in found.items():
            if isinstance(variable, tuple) and (is_many := count > most_matches(variable)).any():
                own = [n for n, x in enumerate(atoms) if variable in x[1:]]
                values[np.flatnonzero(is_many)[:, None], own] = [
                    atoms[x] == definition(variable) for x in own
                ]
        return values

    def facts(self, atoms: Sequence[Atom], call: Bindings) -> list[Fact | None]:
        """What each atom says of one call, or None if it does not name one fact."""
        found = self._resolved(atoms, call).items()
        names = {x: self.names[ids[0, 0]] for x, (ids, count) in found if count[0] == 1}
        return [
            (x[0], *map(names.__getitem__, x[1:])) if names.keys() >= set(x[1:]) else None
            for x in atoms
        ]

    def plain_atoms(self, types: Sequence[str], focus: Collection[Variable]) -> list[Atom]:
        """The atoms that may be true in one of the states, over parameters of these types and the
        variables in `focus`. They leave out those that are about the focus alone."""
        stands_for = {n: set(self._of_type(kind).tolist()) for n, kind in enumerate(types)}
        choices: dict[Variable, set[int]] = {
            **stands_for,
            **{x: set(self._of_state(x)[0][:, 0].tolist()) for x in focus},
        }
        atoms = []
        for (name, _), places in self._met_at.items():
            fit = [[x for x, ids in choices.items() if not ids.isdisjoint(y)] for y in places]
            atoms += [(name, *x) for x in itertools.product(*fit) if len(set(x)) == len(x)]
        return [x for x in atoms if len(x) == 1 or parameters_in(x)]

    def beam(
        self, types: Sequence[str], weights: Mapping[Atom, float], rng: np.random.Generator
    ) -> Bindings:
        """Calls under which atoms of much weight are true.

        It binds one parameter after another, those with few choices first. Of bindings that make
        just the same atoms true only a few are kept, so that all kinds are met.
        """
        order = sorted(range(len(types)), key=lambda x: len(self.scene.of_type[types[x]]))
        count, due = len(self.features), defaultdict[int, list[Atom]](list)
        calls = Bindings(np.arange(count), np.zeros((count, len(types)), int))
        score = np.zeros(count)
        for atom in weights:
            due[max(map(order.index, parameters_in(atom)), default=-1)].append(atom)
        for last in range(-1, len(types)):
            if last >= 0:
                objects = self._of_type(types[order[last]])
                rows = np.arange(len(score)).repeat(len(objects))
                new, calls = np.tile(objects, len(score)), calls.rows(rows)
                score = score[rows] - TWICE * (calls.arguments == new[:, None]).any(axis=1)
                calls.arguments[:, order[last]] = new
            if atoms := due[last]:
                score += np.log2(1 + self.values(atoms, calls)) @ [weights[x] for x in atoms]
            if len(score) > BEAM:
                lots = calls.state * rng.random(len(score)) + rng.random(len(score))
                ranked = np.lexsort((lots, score))
                alike = np.arange(len(ranked)) - score[ranked].searchsorted(score[ranked])
                crowding = np.log1p(alike) * (CROWDING if last < len(types) - 1 else LAST_CROWDING)
                kept = ranked[np.argsort(crowding - score[ranked], kind="stable")[:BEAM]]
                calls, score = calls.rows(kept), score[kept]
        return calls

    def _row(self, atom: Sequence, ids: Mapping) -> list[int]:
        row = [self._predicates.get((atom[0], len(atom) - 1), 0), *map(ids.__getitem__, atom[1:])]
        return row + [0] * (len(self._radix) - len(row))

    def _value(self, state: np.ndarray, fact: np.ndarray) -> np.ndarray:
        return self._changing[state, self._column[fact]] + self._fixed[fact]

    def _of_type(self, kind: str) -> np.ndarray:
        return np.array([self._ids[x] for x in self.scene.of_type[kind]], int)

    @cached_property
    def _met_at(self) -> dict[tuple[str, int], list[set[int]]]:
        """For each predicate, the objects that its facts have at each place."""
        return {
            (name, arity): [*map(set, self._rows[self._rows[:, 0] == n, 1 : arity + 1].T.tolist())]
            for (name, arity), n in self._predicates.items()
            if name != SAME
        }

    def _resolved(
        self, atoms: Sequence[Atom], calls: Bindings
    ) -> dict[Variable, tuple[np.ndarray, np.ndarray]]:
        variables = dict.fromkeys(x for atom in atoms for x in atom[1:])
        return {x: self._objects(x, calls) for x in variables}

    def _objects(self, variable: Variable, calls: Bindings) -> tuple[np.ndarray, np.ndarray]:
        """What a variable stands for in each call: the first few objects [N, MOST_MATCHES], with
        the last of them repeated, and how many [N] there are."""
        if isinstance(variable, int):
            return calls.arguments[:, [variable] * MOST_MATCHES], np.ones(len(calls.state), int)
        if isinstance(variable, tuple) and parameters_in(variable):
            return self._completing(variable, calls)
        ids, count = self._of_state(variable)
        return ids[calls.state], count[calls.state]

    def _of_state(self, variable: Variable) -> tuple[np.ndarray, np.ndarray]:
        """As `_objects`, but in each state, for a variable that rests on no parameter."""
        if variable not in self._of_states:
            every = np.arange(len(self.features))
            if isinstance(variable, tuple):
                found = self._completing(variable, Bindings(every, every[:, None][:, :0]))
            else:
                only = ids[0] if len(ids := self._of_type(str(variable))) == 1 else 0
                found = (
                    np.full((len(every), MOST_MATCHES), only),
                    np.full(len(every), int(only > 0)),
                )
            self._of_states[variable] = found
        return self._of_states[variable]

    def _completing(self, reference: tuple, calls: Bindings) -> tuple[np.ndarray, np.ndarray]:
        """As `_objects`, for a reference."""
        predicate = self._predicates.get((reference[0], len(reference) - 1), 0)
        wanted, gap = np.full(len(calls.state), predicate * self._radix[0]), reference.index(None)
        for place, part in enumerate(reference[1:], 1):
            if part is not None:
                ids, count = self._objects(part, calls)
                wanted += ids[:, 0] * (count == 1) * self._radix[place]
        if (predicate, gap) not in self._indexes:
            (facts,) = (self._rows[:, 0] == predicate).nonzero()
            keys = self._keys[facts] - self._rows[facts, gap] * self._radix[gap]
            order = keys.argsort(kind="stable")
            self._indexes[predicate, gap] = keys[order], np.append(facts[order], 0)
        keys, facts = self._indexes[predicate, gap]
        low, high = keys.searchsorted(wanted), keys.searchsorted(wanted, "right")
        spans = low[:, None] + np.arange((high - low).max(initial=1))
        fact = facts[spans.clip(max=len(keys))]
        fits = (spans < high[:, None]) & (self._value(calls.state[:, None], fact) > 0)
        count, rows = fits.sum(axis=1), np.arange(len(low))[:, None]
        slots = np.minimum(np.arange(MOST_MATCHES), count[:, None] - 1)
        first = fact[rows, (~fits).argsort(axis=1, kind="stable")[rows, slots]]
        return self._rows[first, gap] * (count[:, None] > 0), count
