"""Rules as other tools want them: each with all its variables named, and its facts spelled out."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ...envs.simulators.objects import Fact
from ...models.objects.grounding import variants
from ...models.objects.lifting import Atom, Variable
from ...models.objects.schemas import Schema, is_positive
from ...models.rules.belief import Belief
from ...models.rules.described import is_worth_showing
from ...models.rules.language import COPY, Rule
from ...models.rules.rulebook import Rulebook

Subject = int | Fact
"""The index of a feature, or a fact with the names of variables in place of its objects."""


class Test(NamedTuple):
    """A condition, with the chance that the option `need`s it if the belief has one."""

    subject: Subject
    test: str
    value: int
    other: Subject | None  # what the subject is compared with, in place of the value
    need: float | None


class Change(NamedTuple):
    """An effect."""

    subject: Subject
    kind: str
    value: int
    other: Subject | None  # what is copied


class Way(NamedTuple):
    """An outcome."""

    chance: float
    changes: tuple[Change, ...]
    ends: bool
    duration: float
    reward: float


class Operator(NamedTuple):
    """One rule of an option.

    Attributes:
        option: Its name.
        parameters: The type of each of the option's own, by name.
        others: The further objects that the rule is about, each with its type if that is known.
        absent: Variables that stand for no object. A test of one holds for every object.
        tests: Its conditions.
        ways: Its outcomes, the likeliest first.
        tries: What it rests on.
    """

    option: str
    parameters: dict[str, str]
    others: dict[str, str | None]
    absent: tuple[str, ...]
    tests: tuple[Test, ...]
    ways: tuple[Way, ...]
    tries: float


def of_features(book: Rulebook, options: Sequence[str]) -> Iterator[Operator]:
    """The rules under which an option does anything."""
    for name, learned in zip(options, book.learned, strict=True):
        for rule in _shown(book, learned.rules):
            tests, ways = _restated(rule, learned.belief, range(len(book.terms)))
            yield Operator(name, {}, {}, (), tests, ways, rule.tries)


def of_objects(schemas: Sequence[Schema], skills: Sequence[str]) -> Iterator[Operator]:
    """The same for skills. A rule that leaves open whether some object exists becomes two."""
    for name, schema in zip(skills, schemas, strict=True):
        for rule in _shown(schema.book, schema.book.rules):
            for variant in variants(schema, schema.with_references(rule)):
                yield _lifted(name, schema, variant)


def _shown(book: Rulebook, rules: Sequence[Rule]) -> list[Rule]:
    return sorted((x for x in rules if is_worth_showing(x, book)), key=lambda x: -x.tries)


def _lifted(skill: str, schema: Schema, rule: Rule) -> Operator:
    effects = [x for outcome in rule.outcomes for x in outcome.effects]
    terms = [x.term for x in (*rule.conditions, *effects)]
    terms += [x.value for x in effects if x.kind == COPY]
    atoms = {term: atom for term in terms if (atom := schema.atom(term))}
    names: dict[Variable, str] = dict(enumerate(name for name, _ in schema.parameters))
    for variable in (x for atom in atoms.values() for x in atom[1:] if x not in names):
        stem = f"the-{variable}" if isinstance(variable, str) else "other"
        numbered = (f"{stem}{n if n > 1 else ''}" for n in range(1, len(names) + 2))
        names[variable] = next(x for x in numbered if x not in names.values())
    true: list[Atom] = [
        atoms[x.term] for x in rule.conditions if x.term in atoms and is_positive(x)
    ]
    found = {x for atom in true for x in atom[1:]}
    further = [x for x in names if not isinstance(x, int)]
    others = {
        names[x]: x if isinstance(x, str) else None
        for x in further
        if isinstance(x, str) or x in found
    }
    subjects: list[Subject] = list(range(len(schema.book.terms)))
    for term, atom in atoms.items():
        subjects[term] = (atom[0], *(names[x] for x in atom[1:]))
    absent = tuple(names[x] for x in further if names[x] not in others)
    tests, ways = _restated(rule, schema.belief, subjects)
    return Operator(skill, dict(schema.parameters), others, absent, tests, ways, rule.tries)


def _restated(
    rule: Rule, belief: Belief, subjects: Sequence[Subject]
) -> tuple[tuple[Test, ...], tuple[Way, ...]]:
    needs = {x: round(belief.need(x), 3) for x in belief.conditions}
    tests = (
        Test(subjects[x.term], x.test, x.value, subjects[x.value] if x.of_term else None, need)
        for x, need in ((x, needs.get(x)) for x in dict.fromkeys(rule.conditions))
    )
    ways = []
    for outcome in rule.outcomes:
        changes = tuple(
            Change(subjects[term], kind, value, subjects[value] if kind == COPY else None)
            for term, kind, value in outcome.effects
        )
        ways.append(Way(outcome.chance, changes, outcome.ends, outcome.duration, outcome.reward))
    return tuple(tests), tuple(ways)
