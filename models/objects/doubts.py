"""Finding the call of a skill that would teach the most, among millions that are never listed.

A beam search keeps the calls under which the most telling facts are true, and the belief then
judges those. It looks at many states at once, so it can also say where to go for a try.
"""

import itertools
import zlib
from collections import defaultdict
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from ...envs.simulators.objects import Fact
from ..exploration.experiments import GIVING_UP, NEW
from ..rules.belief import unrefuted
from ..rules.language import AT_LEAST, AT_MOST, Checks, Condition
from .analogy import PLAIN_PRIOR, Analogies
from .lifting import SAME, Atom, singles
from .schemas import Schema, is_positive
from .states import TWICE, Bindings, States

APART = 0.5  # the chance that a skill needs two arguments to be different objects
LOOSE = 1.0  # nats against a call for each argument of which no true fact says anything
MOST_BOUNDS = 6  # on a fact that is a number, which an untried skill might need
JOINED = 20.0  # nats for parting two arguments that have always been one object
SETTLED = 20.0  # successes that halve the interest in a skill's remaining doubts


class Judged(NamedTuple):
    """N calls of a skill, each in one of some states.

    Attributes:
        atoms: The L atoms by which they were judged.
        calls: Their states and arguments.
        values: [N, L]: the atoms'.
        suspect: [N, L]: the atoms whose being false is a part of the worth.
        worth: [N]: of trying each.
    """

    atoms: list[Atom]
    calls: Bindings
    values: np.ndarray
    suspect: np.ndarray
    worth: np.ndarray


class Trial(NamedTuple):
    """A call that is worth trying.

    Attributes:
        worth: From 0 to 1.
        mark: Bits that stand for the facts that are true of its arguments.
        states: Those that it was found among.
        judged: This call alone.
    """

    worth: float
    mark: int
    states: States
    judged: Judged

    @property
    def state(self) -> int:
        return int(self.judged.calls.state[0])

    @property
    def arguments(self) -> tuple[str, ...]:
        return tuple(self.states.names[x] for x in self.judged.calls.arguments[0])

    @property
    def matters(self) -> list[tuple[Fact, str, int]]:
        """The facts that make it worth so much, each with its test."""
        atoms, call, (values,), (suspect,), _ = self.judged
        facts = self.states.facts(atoms, call)
        return [
            (fact, AT_LEAST if value else AT_MOST, int(value))
            for fact, value, is_suspect in zip(facts, values, suspect, strict=True)
            if fact and (value or is_suspect)
        ]


def most_worth(schema: Schema) -> float:
    """No try of the skill is worth more than this."""
    belief = schema.belief
    if belief.successes:
        return NEW**0.5 / (1 + belief.successes / SETTLED)
    return 1 / (1 + belief.failures / GIVING_UP)


def best_trial(
    schema: Schema,
    analogies: Analogies,
    states: States,
    nearness: np.ndarray,
    recent: np.ndarray,
    rng: np.random.Generator,
) -> Trial:
    """The best try of a skill, which must have a call.

    Args:
        schema: What is believed of the skill.
        analogies: What others suggest about it, if it has never worked.
        states: Where it might be tried.
        nearness: [S]: what is left of a try's worth after the way to each state.
        recent: The marks of its tries that the belief may not know of yet.
        rng: Breaks ties.
    """
    (atoms, calls, values, suspect, worth), marks = _judged(_Question(schema), analogies, states)
    repeats = (marks[:, None] & ~recent == 0).sum(axis=1)
    worth = worth / (1 + repeats) ** 2
    best = [(worth * nearness[calls.state] * rng.uniform(0.99, 1, len(worth))).argmax()]
    alone = Judged(atoms, calls.rows(best), values[best], suspect[best], worth[best])
    return Trial(worth[best].item(), marks[best].item(), states, alone)


class _Question:
    """A schema that equals another if their rules and beliefs do."""

    def __init__(self, schema: Schema) -> None:
        self.schema, self._key = schema, (schema.parameters, schema.book.text)

    def __hash__(self) -> int:
        return hash(self._key)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Question) and self._key == other._key


@lru_cache(maxsize=128)
def _judged(question: _Question, analogies: Analogies, states: States) -> tuple[Judged, np.ndarray]:
    """A skill's most telling calls, and their marks. They are kept, since a call that fails leaves
    the state, and what is believed of all other skills, as they were."""
    schema = question.schema
    rng = np.random.default_rng([states.seed, zlib.crc32(schema.book.text)])
    if schema.belief.successes:
        judged = _doubted(schema, states, rng)
    else:
        judged = _untried(schema, analogies, states, rng)
    bits = np.array([1 << zlib.crc32(repr(x).encode()) % 62 for x in judged.atoms], np.int64)
    return judged, np.bitwise_or.reduce((judged.values > 0) * bits, axis=1)


def _untried(
    schema: Schema, analogies: Analogies, states: States, rng: np.random.Generator
) -> Judged:
    """For a skill that has never worked: calls with many true facts, which no failure has
    covered."""
    others = dict.fromkeys([*analogies.focus, *singles(states.scene, schema.types)])
    facts, parameters = states.plain_atoms(schema.types, others), range(len(schema.types))
    atoms = [*facts, *((SAME, *x) for x in itertools.combinations(parameters, 2))]
    prior, (failed, times) = analogies.priors(facts), _failures(schema, atoms)
    novelty = 2 - (failed[:, : len(facts)] > 0).sum(axis=0) / (len(failed) + 1)
    weights = -np.log1p(-prior) * (novelty + rng.random(len(facts)) / 2)
    calls = states.beam(schema.types, dict(zip(facts, weights, strict=True)), rng)
    met = np.vstack([values := states.values(atoms, calls), failed])
    # A condition is that an atom has at least some value, or that it is 0.
    bounds = [(n, x) for n in range(len(facts)) for x in _some_values(met[:, n])]
    atom, least = np.array(bounds, int).reshape(-1, 2).T
    holds = np.hstack([met[:, atom] >= least, met == 0])
    needs_true, is_fact = prior[atom] / np.sqrt(least), np.arange(len(atoms)) < len(facts)
    needs = np.concatenate([needs_true, np.where(is_fact, PLAIN_PRIOR / 12, APART)])
    here, there = np.vsplit(holds, [len(values)])
    luck = schema.book.bad_luck / 4  # one failure is to weigh much, as most calls are hopeless
    chance = luck / (luck + times.sum())
    if atoms:
        chance = unrefuted(here, there[None].astype(np.float32), times[None], needs, luck, 6)[0]
    mentions = np.array([[x in fact[1:] for x in parameters] for fact in facts], bool)
    is_loose = (met[:, is_fact] > 0) @ mentions.reshape(len(facts), len(parameters)) == 0
    riches = holds[:, : len(atom)] @ -np.log1p(-needs_true)
    riches -= TWICE * met[:, ~is_fact].sum(axis=1) + LOOSE * is_loose.sum(axis=1)
    chance = chance * np.exp(riches - riches.max())[: len(values)]
    covers = here[:, : len(atom)].astype(np.float32) @ ~there[:, : len(atom)].T == 0
    covers &= (values[:, None, ~is_fact] >= failed[:, ~is_fact]).all(axis=2)
    # A first success teaches so much that even a small chance of it is worth a try. Where a failure
    # has had the same facts, the cause may lie in some that are not judged here: lots are drawn.
    by_lot = np.sqrt(chance) * rng.random(len(values))
    promise = np.where(covers.any(axis=1), by_lot, np.cbrt(chance))
    return Judged(atoms, calls, values, covers @ failed > 0, most_worth(schema) * promise)


def _failures(schema: Schema, atoms: list[Atom]) -> tuple[np.ndarray, np.ndarray]:
    """The atoms' values [F, atoms] in the failures that the belief has kept, and how often [F]."""
    place = {atom: term for term, atom in enumerate(schema.atoms, schema.features)}
    kept = schema.belief.failed_in
    failed = np.zeros((len(kept), len(schema.book.terms) + 1), np.int32)
    for row, (values, _) in enumerate(kept):
        failed[row, : len(values)] = values
    return failed[:, [place.get(x, -1) for x in atoms]], np.array([x for _, x in kept])


def _some_values(values: np.ndarray) -> list[int]:
    """1, and the largest few of those that are above it."""
    return [1, *np.unique(values[values > 1])[-MOST_BOUNDS:]] if values.max() > 1 else [1]


def _doubted(schema: Schema, states: States, rng: np.random.Generator) -> Judged:
    """For a skill that has worked: calls that miss only what it may not need after all.

    If two of its arguments have always been one object, several atoms have always been one fact.
    Where the skill needs that fact, a call that parts the arguments needs just one of those atoms,
    and each is as likely to be that one.
    """
    belief, book = schema.belief, schema.book
    needs = {x: atom for x in belief.conditions if (atom := schema.atom(x.term))}
    joined = [atom for x, atom in needs.items() if atom[0] == SAME and is_positive(x)]
    readings = defaultdict[Atom, list[Condition]](list)
    for condition, atom in needs.items():
        if atom not in joined:
            readings[_merged(atom, joined)].append(condition)
    share = {x: min(max(map(belief.need, y)), 0.99) / len(y) for y in readings.values() for x in y}
    weights = {needs[x]: np.log1p(-y) * (-1 if is_positive(x) else 1) for x, y in share.items()}
    weights = {atom: x * (1 + rng.random() / 4) for atom, x in weights.items()}
    calls = states.beam(schema.types, weights | dict.fromkeys(joined, -JOINED), rng)
    if joined:
        together = states.beam(schema.types, weights | dict.fromkeys(joined, JOINED), rng)
        calls = Bindings(*map(np.concatenate, zip(calls, together, strict=True)))
    values = _situations(schema, states, calls)
    estimate, misses = book.estimate(values), ~Checks(belief.conditions)(values)
    missed = dict(zip(belief.conditions, misses.T, strict=True))
    parts = np.any([missed[x] for x, atom in needs.items() if atom in joined], axis=0)
    if_parted = np.prod([1 - sum(share[x] * missed[x] for x in y) for y in readings.values()], 0)
    chance = np.where(parts, if_parted, estimate.has_all[:, 0])
    in_vain = sum(times * misses[:, list(x)].all(axis=1) for x, times in belief.near_misses)
    chance = np.minimum(chance, book.bad_luck / (book.bad_luck + in_vain))
    new_rule = 1 / (1 + book.tries[estimate.rule[:, 0]])
    worth = np.where(estimate.is_inside[:, 0], new_rule / 3, np.sqrt(chance))
    own = values[:, [x.term for x in needs]]
    return Judged(
        [*needs.values()], calls, own, np.ones(own.shape, bool), most_worth(schema) * worth
    )


def _merged(atom: Atom, joined: list[Atom]) -> Atom:
    """The atom with each parameter replaced by the first of those that it is joined to."""
    firsts = (min((x for _, x, y in joined if y == z), default=z) for z in atom[1:])
    return atom[0], *firsts


def _situations(schema: Schema, states: States, calls: Bindings) -> np.ndarray:
    """[N, T]: the values of the skill's terms, of which only those that matter are worked out."""
    book, belief, first = schema.book, schema.belief, schema.features
    named = {x.term for doubt in belief.doubts for x, _ in doubt}
    named.update(x.term for x in belief.conditions)
    for rule in book.rules:
        named.update(x.term for x in (*rule.conditions, *rule.outcomes[0].effects))
    terms = sorted(x for x in named if x >= first)
    values = np.zeros((len(calls.state), len(book.terms)), np.int32)
    values[:, :first] = states.features[calls.state]
    values[:, terms] = states.values([schema.atoms[x - first] for x in terms], calls)
    return values
