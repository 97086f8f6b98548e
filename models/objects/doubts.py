"""Finding the call of a skill that would teach the most, among millions that are never listed.

A beam search keeps the calls under which the most telling facts are true, and the belief then judges
those. It looks at many states at once, so it can also say where to go for a try.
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
JOINED = 20.0  # nats for parting two arguments that have always been one object
SETTLED = 20.0  # successes that halve the interest in a skill's remaining doubts


class Judged(NamedTuple):
    """N calls of a skill, each in one of some states.

    Attributes:
        atoms: The L atoms by which they were judged.
        calls: Their states and arguments.
        holds: [N, L]: the atoms that are true.
        suspect: [N, L]: those whose being false is a part of the worth.
        worth: [N]: of trying each.
    """

    atoms: list[Atom]
    calls: Bindings
    holds: np.ndarray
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
        atoms, call, (holds,), (suspect,), _ = self.judged
        return [
            (fact, AT_LEAST if is_true else AT_MOST, int(is_true))
            for fact, is_true, is_suspect in zip(
                self.states.facts(atoms, call), holds, suspect, strict=True
            )
            if fact and (is_true or is_suspect)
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
    (atoms, calls, holds, suspect, worth), marks = _judged(_Question(schema), analogies, states)
    repeats = (marks[:, None] & ~recent == 0).sum(axis=1)
    worth = worth / (1 + repeats) ** 2
    best = [(worth * nearness[calls.state] * rng.uniform(0.99, 1, len(worth))).argmax()]
    alone = Judged(atoms, calls.rows(best), holds[best], suspect[best], worth[best])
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
def _judged(
    question: _Question, analogies: Analogies, states: States
) -> tuple[Judged, np.ndarray]:
    """A skill's most telling calls, and their marks. They are kept, since a call that fails leaves
    the state, and what is believed of all other skills, as they were."""
    schema = question.schema
    rng = np.random.default_rng([states.seed, zlib.crc32(schema.book.text)])
    if schema.belief.successes:
        judged = _doubted(schema, states, rng)
    else:
        judged = _untried(schema, analogies, states, rng)
    bits = np.array([1 << zlib.crc32(repr(x).encode()) % 62 for x in judged.atoms], np.int64)
    return judged, np.bitwise_or.reduce(judged.holds * bits, axis=1)


def _untried(
    schema: Schema, analogies: Analogies, states: States, rng: np.random.Generator
) -> Judged:
    """For a skill that has never worked: calls with many true facts, which no failure has
    covered."""
    others = dict.fromkeys([*analogies.focus, *singles(states.scene, schema.types)])
    facts, belief = states.plain_atoms(schema.types, others), schema.belief
    parameters = range(len(schema.types))
    atoms = [*facts, *((SAME, *x) for x in itertools.combinations(parameters, 2))]
    is_fact = np.arange(len(atoms)) < len(facts)
    place = {atom: term for term, atom in enumerate(schema.atoms, schema.features)}
    failed = np.zeros((len(belief.failed_in), len(schema.book.terms) + 1), np.float32)
    for row, (values, _) in enumerate(belief.failed_in):
        failed[row, : len(values)] = values
    failed = failed[:, [place.get(x, -1) for x in atoms]].clip(max=1)
    luck = schema.book.bad_luck / 4  # one failure is to weigh much, as most calls are hopeless
    needs_true = np.pad(analogies.priors(facts), (0, len(atoms) - len(facts)))
    needs_false = np.where(is_fact, PLAIN_PRIOR / 12, APART)
    gain = -np.log1p(-needs_true)
    weights = 1 - failed.sum(axis=0) / (len(failed) + 1) / 2 + rng.random(len(atoms)) / 4
    calls = states.beam(schema.types, dict(zip(facts, 2 * gain * weights, strict=False)), rng)
    holds, times = states.values(atoms, calls) > 0, np.array([x for _, x in belief.failed_in])
    both = np.hstack([holds, ~holds]), np.hstack([failed, 1 - failed])[None], times[None]
    prior = np.concatenate([needs_true, needs_false])
    chance = unrefuted(*both, prior, luck, depth=6)[0] if atoms else luck / (luck + times.sum())
    mentions = np.array([[x in atom[1:] for x in parameters] for atom in facts], bool)
    met = np.vstack([holds, failed])
    is_loose = met[:, is_fact] @ mentions.reshape(len(facts), len(parameters)) == 0
    riches = met @ np.where(is_fact, gain, -TWICE) - LOOSE * is_loose.sum(1)
    # A first success teaches so much that even a small chance of it is worth a try.
    promise = np.cbrt(chance * np.exp(riches - riches.max())[: len(holds)])
    covers = (holds & is_fact) @ (1 - failed.T) == 0
    return Judged(atoms, calls, holds, covers @ failed > 0, most_worth(schema) * promise)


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
    calls = states.beam(schema.types, weights | {x: -JOINED for x in joined}, rng)
    if joined:
        together = states.beam(schema.types, weights | {x: JOINED for x in joined}, rng)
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
    holds = values[:, [x.term for x in needs]] > 0
    return Judged([*needs.values()], calls, holds, np.ones_like(holds), most_worth(schema) * worth)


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
