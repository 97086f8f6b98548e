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
from ..rules.language import AT_LEAST, AT_MOST
from .lifting import SAME, Atom, Variable
from .schemas import Schema, is_positive
from .states import TWICE, Bindings, States

PLAIN_PRIOR = 0.35  # that a skill needs a given fact about its own arguments
APART = 0.5  # and that it needs two of them to be different objects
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
    focus: tuple[Variable, ...],
    states: States,
    nearness: np.ndarray,
    recent: np.ndarray,
    rng: np.random.Generator,
) -> Trial:
    """The best try of a skill, which must have a call.

    Args:
        schema: What is believed of the skill.
        focus: As `in_focus` gives it.
        states: Where it might be tried.
        nearness: [S]: what is left of a try's worth after the way to each state.
        recent: The marks of its tries that the belief may not know of yet.
        rng: Breaks ties.
    """
    (atoms, calls, holds, suspect, worth), marks = _judged(_Question(schema), focus, states)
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
    question: _Question, focus: tuple[Variable, ...], states: States
) -> tuple[Judged, np.ndarray]:
    """A skill's most telling calls, and their marks. They are kept, since a call that fails leaves
    the state, and what is believed of all other skills, as they were."""
    schema = question.schema
    rng = np.random.default_rng([states.seed, zlib.crc32(schema.book.text)])
    if schema.belief.successes:
        judged = _doubted(schema, states, rng)
    else:
        judged = _untried(schema, focus, states, rng)
    bits = np.array([1 << zlib.crc32(repr(x).encode()) % 62 for x in judged.atoms], np.int64)
    return judged, np.bitwise_or.reduce(judged.holds * bits, axis=1)


def _untried(
    schema: Schema, focus: tuple[Variable, ...], states: States, rng: np.random.Generator
) -> Judged:
    """For a skill that has never worked: calls with many true facts, which no failure has
    covered."""
    facts, belief = states.plain_atoms(schema.types, focus), schema.belief
    parameters = range(len(schema.types))
    atoms = [*facts, *((SAME, *x) for x in itertools.combinations(parameters, 2))]
    is_fact = np.arange(len(atoms)) < len(facts)
    place = {atom: term for term, atom in enumerate(schema.atoms, schema.features)}
    failed = np.zeros((len(belief.failed_in), len(schema.book.terms) + 1), np.float32)
    for row, (values, _) in enumerate(belief.failed_in):
        failed[row, : len(values)] = values
    failed = failed[:, [place.get(x, -1) for x in atoms]].clip(max=1)
    weights = 1 - failed.sum(axis=0) / (len(failed) + 1) / 2 + rng.random(len(atoms)) / 4
    calls = states.beam(schema.types, dict(zip(facts, weights, strict=False)), rng)
    holds, times = states.values(atoms, calls) > 0, np.array([x for _, x in belief.failed_in])
    luck = schema.book.bad_luck / 4  # one failure is to weigh much, as most calls are hopeless
    needs_true, needs_false = is_fact * PLAIN_PRIOR, np.where(is_fact, PLAIN_PRIOR / 12, APART)
    both = np.hstack([holds, ~holds]), np.hstack([failed, 1 - failed])[None], times[None]
    prior = np.concatenate([needs_true, needs_false])
    chance = unrefuted(*both, prior, luck, depth=6)[0] if atoms else luck / (luck + times.sum())
    mentions = np.array([[x in atom[1:] for x in parameters] for atom in facts], bool)
    met = np.vstack([holds, failed])
    is_loose = met[:, is_fact] @ mentions.reshape(len(facts), len(parameters)) == 0
    riches = met @ np.where(is_fact, -np.log1p(-PLAIN_PRIOR), -TWICE) - LOOSE * is_loose.sum(1)
    promise = np.sqrt(chance * np.exp(riches - riches.max())[: len(holds)])
    covers = (holds & is_fact) @ (1 - failed.T) == 0
    return Judged(atoms, calls, holds, covers @ failed > 0, most_worth(schema) * promise)


def _doubted(schema: Schema, states: States, rng: np.random.Generator) -> Judged:
    """For a skill that has worked: calls that miss only what it may not need after all.

    If two of its arguments have always been one object, each fact about that object stands for
    several atoms. A call that parts them must miss many of those, and they are no separate risks.
    """
    belief, book, weights = schema.belief, schema.book, defaultdict[Atom, float](float)
    for condition in belief.conditions:
        if atom := schema.atom(condition.term):
            weight = -np.log1p(-min(belief.need(condition), 0.99)) * (1 + rng.random() / 4)
            weights[atom] += weight if is_positive(condition) else -weight
    joined = [atom for atom, weight in weights.items() if atom[0] == SAME and weight > 0]
    weights |= {atom: -JOINED for atom in joined if rng.random() < 0.5}
    calls = states.beam(schema.types, weights, rng)
    named = {x.term for doubt in belief.doubts for x, _ in doubt}
    named.update(x.term for rule in book.rules for x in (*rule.conditions, *rule.outcomes[0].effects))
    terms = sorted(x for x in {*named, *(x.term for x in belief.conditions)} if schema.atom(x))
    atoms = [schema.atoms[x - schema.features] for x in terms]
    values = np.zeros((len(calls.state), len(book.terms)), np.int32)
    values[:, : schema.features] = states.features[calls.state]
    values[:, terms] = states.values(atoms, calls)
    estimate, is_true = book.estimate(values), values[:, terms] > 0
    new_rule = 1 / (1 + book.tries[estimate.rule])
    parts = ~is_true[:, [atoms.index(x) for x in joined]].all(axis=1, keepdims=True)
    has_all = estimate.has_all ** np.where(parts, 1 / 6, 1 / 2)
    worth = np.where(estimate.is_inside, new_rule / 3, has_all)[:, 0]
    holds = is_true[:, [atoms.index(x) for x in weights]]
    return Judged(list(weights), calls, holds, np.ones_like(holds), most_worth(schema) * worth)
