"""Finding the call of a skill that would teach the most, among millions that are never listed.

A beam search binds one parameter after another, and keeps the bindings under which the most telling
facts are true. It looks at many states at once, so it can also say where to go for a try.
"""

import itertools
import zlib
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ...envs.simulators.objects import Fact, Scene
from ..exploration.experiments import GIVING_UP, NEW
from ..rules.belief import unrefuted
from ..rules.language import AT_LEAST, AT_MOST
from .grounding import Grounding
from .lifting import SAME, Atom, Surroundings, is_plain
from .schemas import Schema, is_positive

PLAIN_PRIOR = 0.35  # that a skill needs a given fact about its own arguments
BEAM, JUDGED = 300, 32  # bindings that are kept; those whose whole situation is worked out
TWICE = 1.0  # nats against a call for each object that it names a second time
LOOSE = 1.0  # and for each argument of which no true fact says anything
JOINED = 20.0  # nats for parting two arguments that have always been one object
SETTLED = 20.0  # successes that halve the interest in a skill's remaining doubts


class Trial(NamedTuple):
    """A call that is worth trying in one of some states.

    Attributes:
        worth: From 0 to 1.
        state: The index of that state.
        arguments: The call's.
        matters: The facts that make it worth so much, each with its test.
        mark: Bits that stand for the facts that are true of its arguments.
    """

    worth: float
    state: int
    arguments: tuple[str, ...]
    matters: list[tuple[Fact, str, int]]
    mark: int


class Judged(NamedTuple):
    """N calls of a skill, each in some state.

    Attributes:
        atoms: The L atoms by which they were judged.
        state: [N]
        bindings: [N, K]: the arguments.
        worth: [N]: of trying each.
        suspect: [N, L]: the atoms whose being false is a part of that worth.
    """

    atoms: list[Atom]
    state: np.ndarray
    bindings: np.ndarray
    worth: np.ndarray
    suspect: np.ndarray


def most_worth(schema: Schema) -> float:
    """No try of the skill is worth more than this."""
    belief = schema.belief
    if belief.successes:
        return NEW / (1 + belief.successes / SETTLED)
    return 1 / (1 + belief.failures / GIVING_UP)


class States:
    """Some states of one grounding, in which facts are looked up for many bindings at once."""

    def __init__(self, scene: Scene, grounding: Grounding, values: np.ndarray) -> None:
        """`values` [S, T] are those of the grounding's terms."""
        self.scene, self.grounding, self.values = scene, grounding, values
        self.names = sorted(scene.objects)
        self.ids = {name: n for n, name in enumerate(self.names)}
        columns = grounding.facts | dict.fromkeys(grounding.fixed, -1)
        is_ever_true = np.append(values.any(axis=0), True)
        self._is_true = np.hstack([values > 0, np.ones((len(values), 1), bool)])
        by_predicate = defaultdict[tuple[str, int], list](list)
        for fact, column in columns.items():
            if is_ever_true[column]:
                by_predicate[fact[0], len(fact) - 1].append([*map(self.ids.get, fact[1:]), column])
        self._tables = {}
        for predicate, rows in sorted(by_predicate.items()):
            rows = np.array(rows)
            order = (keys := self._keys(rows[:, :-1])).argsort()
            self._tables[predicate] = keys[order], rows[order, -1], rows[:, :-1]

    def plain_atoms(self, types: Sequence[str]) -> list[Atom]:
        """All atoms over parameters of these types that may be true in one of the states."""
        own, atoms = [[self.ids[x] for x in self.scene.of_type[kind]] for kind in types], []
        for (name, _), (_, _, objects) in self._tables.items():
            fit = [[n for n, x in enumerate(own) if np.isin(x, place).any()] for place in objects.T]
            atoms += [(name, *x) for x in itertools.product(*fit) if len(set(x)) == len(x)]
        return atoms

    def holds(self, atom: Atom, state: np.ndarray, bindings: np.ndarray) -> np.ndarray:
        """[N]: whether an atom is true in each of some states, under a binding [N, K] for each."""
        if atom[0] == SAME:
            return bindings[:, atom[1]] == bindings[:, atom[2]]
        if (table := self._tables.get((atom[0], len(atom) - 1))) is None:
            return np.zeros(len(state), bool)
        keys, columns, _ = table
        wanted = self._keys(bindings[:, list(atom[1:])])
        place = keys.searchsorted(wanted).clip(max=len(keys) - 1)
        return (keys[place] == wanted) & self._is_true[state, columns[place]]

    def beam(
        self, types: Sequence[str], weights: dict[Atom, float], rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        """States [N] and bindings [N, K] under which atoms of much weight are true.

        Of bindings that make just the same atoms true only a few are kept, so that all kinds are
        met.
        """
        state, bindings = np.arange(len(self.values)), np.zeros((len(self.values), 0), int)
        score = np.zeros(len(state))
        for count in range(len(types) + 1):
            if count:
                objects = np.array([self.ids[x] for x in self.scene.of_type[types[count - 1]]], int)
                rows = np.arange(len(state)).repeat(len(objects))
                new = np.tile(objects, len(state))[:, None]
                state, score = (
                    state[rows],
                    score[rows] - TWICE * (bindings[rows] == new).any(axis=1),
                )
                bindings = np.hstack([bindings[rows], new])
            for atom, weight in weights.items():
                if max(atom[1:], default=-1) == count - 1:
                    score += weight * self.holds(atom, state, bindings)
            order = np.lexsort((state * rng.random(len(state)) + rng.random(len(state)), score))
            rank = np.arange(len(order)) - score[order].searchsorted(score[order])
            kept = order[np.argsort(np.log1p(rank) * 0.6 - score[order], kind="stable")[:BEAM]]
            state, bindings, score = state[kept], bindings[kept], score[kept]
        return state, bindings

    def _keys(self, objects: np.ndarray) -> np.ndarray:
        return objects.astype(np.int64) @ len(self.names) ** np.arange(objects.shape[1])


def best_trials(
    schema: Schema,
    states: States,
    nearness: np.ndarray,
    recent: np.ndarray,
    rng: np.random.Generator,
) -> Trial | None:
    """The best try of a skill, or None if it has no call.

    Args:
        schema: What is believed of the skill.
        states: Where it might be tried.
        nearness: [S]: what is left of a try's worth after the way to each state.
        recent: The marks of its tries that the belief may not know of yet.
        rng: Varies the search.
    """
    if not states.scene.calls(schema.types):
        return None
    judge = _doubted if schema.belief.successes else _untried
    atoms, state, bindings, worth, suspect = judge(schema, states, rng)
    holds = _table(states, atoms, state, bindings)
    marks = np.bitwise_or.reduce(holds * np.array([_bit(x) for x in atoms], np.int64), axis=1)
    repeats = (marks[:, None] & ~recent == 0).sum(axis=1)
    worth = worth / (1 + repeats) ** 2
    best = int((worth * nearness[state]).argmax())
    arguments = tuple(states.names[x] for x in bindings[best])
    matters = [
        (
            (atom[0], *(arguments[x] for x in atom[1:])),
            AT_LEAST if is_true else AT_MOST,
            int(is_true),
        )
        for atom, is_true, matters in zip(atoms, holds[best], suspect[best], strict=True)
        if is_true or matters
    ]
    return Trial(float(worth[best]), int(state[best]), arguments, matters, int(marks[best]))


def _untried(schema: Schema, states: States, rng: np.random.Generator) -> Judged:
    """For a skill that has never worked: calls with many true facts, which no failure has
    covered."""
    atoms, belief = states.plain_atoms(schema.types), schema.belief
    place = {atom: term for term, atom in enumerate(schema.atoms, schema.features)}
    failed = np.zeros((len(belief.failed_in), len(atoms)), np.float32)
    for row, (values, _) in enumerate(belief.failed_in):
        failed[row] = [
            place.get(x, len(values)) < len(values) and values[place[x]] > 0 for x in atoms
        ]
    weights = 1 - failed.sum(axis=0) / (len(failed) + 1) / 2 + rng.random(len(atoms)) / 4
    state, bindings = states.beam(schema.types, dict(zip(atoms, weights, strict=True)), rng)
    holds, times = (
        _table(states, atoms, state, bindings),
        np.array([x for _, x in belief.failed_in]),
    )
    luck = schema.book.bad_luck / 4  # one failure is to weigh much, as most calls are hopeless
    prior = np.repeat([PLAIN_PRIOR, PLAIN_PRIOR / 12], len(atoms))  # of being needed true, or false
    both = np.hstack([holds, ~holds]), np.hstack([failed, 1 - failed])[None], times[None]
    chance = unrefuted(*both, prior, luck, depth=6)[0] if atoms else luck / (luck + times.sum())
    mentions = np.array([[x in atom[1:] for x in range(len(schema.types))] for atom in atoms], bool)
    is_loose = holds @ mentions.reshape(len(atoms), len(schema.types)) == 0
    repeated = (np.diff(np.sort(bindings, axis=1), axis=1) == 0).sum(axis=1)
    riches = (
        -np.log1p(-PLAIN_PRIOR) * holds.sum(axis=1)
        - TWICE * repeated
        - LOOSE * is_loose.sum(axis=1)
    )
    promise = np.sqrt(chance * np.exp(riches - riches.max()))
    covers = holds @ (1 - failed.T) == 0
    return Judged(atoms, state, bindings, most_worth(schema) * promise, covers @ failed > 0)


def _doubted(schema: Schema, states: States, rng: np.random.Generator) -> Judged:
    """For a skill that has worked: calls that miss only what it may not need after all.

    If two of its arguments have always been one object, each fact about that object stands for
    several atoms. A call that parts them must miss many of those, and they are no separate risks.
    """
    belief, weights = schema.belief, defaultdict[Atom, float](float)
    for condition in belief.conditions:
        if (atom := schema.atom(condition.term)) and is_plain(atom):
            weight = -np.log1p(-min(belief.need(condition), 0.99)) * (1 + rng.random() / 4)
            weights[atom] += weight if is_positive(condition) else -weight
    joined = [atom for atom, weight in weights.items() if atom[0] == SAME and weight > 0]
    weights |= {atom: -JOINED for atom in joined if rng.random() < 0.5}
    state, bindings = (x[:: len(x) // BEAM + 1] for x in states.beam(schema.types, weights, rng))
    kinds = np.unique(_table(states, list(weights), state, bindings), axis=0, return_index=True)[1]
    some = np.union1d(np.sort(kinds)[: JUDGED // 2], rng.integers(len(state), size=JUDGED // 2))
    state, bindings = state[some], bindings[some]
    estimate = schema.book.estimate(_situations(schema, states, state, bindings))
    new_rule = 1 / (1 + schema.book.tries[estimate.rule])
    parts = ~_table(states, joined, state, bindings).all(axis=1, keepdims=True)
    has_all = estimate.has_all ** np.where(parts, 1 / 3, 1)
    worth = np.where(estimate.is_inside, new_rule / 2, has_all)[:, 0]
    suspect = np.ones((len(state), len(weights)), bool)
    return Judged(list(weights), state, bindings, most_worth(schema) * worth, suspect)


def _situations(
    schema: Schema, states: States, state: np.ndarray, bindings: np.ndarray
) -> np.ndarray:
    """[N, T]: the values of the skill's terms, of which only those that matter are worked out."""
    book, grounding, first = schema.book, states.grounding, schema.features
    terms = {x.term for doubt in schema.belief.doubts for x, _ in doubt}
    terms.update(x.term for rule in book.rules for x in rule.conditions)
    values = np.zeros((len(state), len(book.terms)), np.int32)
    values[:, :first] = states.values[state, :first]
    for index in np.unique(state):
        around = Surroundings(grounding.facts_of(states.values[index]), states.scene.of_type)
        for row in np.flatnonzero(state == index):
            arguments = [states.names[x] for x in bindings[row]]
            for term in terms:
                if atom := schema.atom(term):
                    values[row, term] = around.value(atom, arguments)
    return values


def _table(
    states: States, atoms: Sequence[Atom], state: np.ndarray, bindings: np.ndarray
) -> np.ndarray:
    """[N, atoms]: which are true."""
    columns = [states.holds(atom, state, bindings) for atom in atoms]
    return np.array(columns, bool).reshape(len(atoms), len(state)).T


def _bit(atom: Atom) -> int:
    return 1 << zlib.crc32(repr(atom).encode()) % 62
