"""A skill's rules, together with the atoms that their terms stand for."""

import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from ...envs.simulators.objects import in_words
from ..rules.belief import Belief
from ..rules.described import Rules, described
from ..rules.induction import Learned
from ..rules.language import AT_LEAST, AT_MOST, IS, SET, Condition, Effect, Outcome, Rule, Term
from ..rules.rulebook import Rulebook
from .lifting import Atom, as_tuples, definition, references


class Schema(NamedTuple):
    """What is known of a skill, for any objects.

    Attributes:
        parameters: Each one's name and type.
        atoms: The last of the rulebook's terms. Those before them are the domain's features.
        book: Its rules and its belief, as those of a rulebook with one option.
    """

    parameters: tuple[tuple[str, str], ...]
    atoms: tuple[Atom, ...]
    book: Rulebook

    @property
    def types(self) -> list[str]:
        return [kind for _, kind in self.parameters]

    @property
    def belief(self) -> Belief:
        return self.book.learned[0].belief

    @property
    def features(self) -> int:
        return len(self.book.terms) - len(self.atoms)

    def atom(self, term: int) -> Atom | None:
        """The atom that a term is, or None if it is a feature."""
        return self.atoms[term - self.features] if term >= self.features else None

    def with_references(self, rule: Rule) -> Rule:
        """The rule with a condition that each reference exists which it needs or changes."""
        terms = [x.term for x in rule.conditions if is_positive(x)]
        terms += [x.term for outcome in rule.outcomes for x in outcome.effects]
        needed = dict.fromkeys(x for term in terms for x in all_references(self.atom(term) or ()))
        stated = {x.term for x in rule.conditions if is_positive(x)}
        places = (self.features + self.atoms.index(definition(x)) for x in needed)
        more = [Condition(x, AT_LEAST, 1) for x in places if x not in stated]
        return rule._replace(conditions=(*rule.conditions, *more))


def is_positive(condition: Condition) -> bool:
    """Whether it can hold only if its term is not 0."""
    return condition.test in (AT_LEAST, IS) and condition.value > 0 and not condition.of_term


def all_references(atom: Atom) -> Iterator[tuple]:
    """Those of an atom, each after the one that it rests on."""
    for reference in references(atom):
        yield from all_references(reference)
        yield reference


def as_text(schemas: Sequence[Schema]) -> bytes:
    return json.dumps([(x.parameters, x.atoms, x.book.text.decode()) for x in schemas]).encode()


def schemas_of(text: bytes) -> tuple[Schema, ...]:
    """The inverse of `as_text`."""
    parts = json.loads(text)
    return tuple(Schema(as_tuples(x), as_tuples(y), Rulebook.of(book)) for x, y, book in parts)


def signatures(schemas: Sequence[Schema], names: Sequence[str]) -> list[str]:
    """Such as "put(x, on)", for skills with these names."""
    pairs = zip(names, schemas, strict=True)
    return [in_words((name, *(x for x, _ in schema.parameters))) for name, schema in pairs]


def for_reading(schema: Schema) -> Rulebook:
    """Its rulebook, with each reference introduced by the fact that defines it."""
    learned = schema.book.learned[0]
    rules = tuple(map(schema.with_references, learned.rules))
    return replace(schema.book, learned=(learned._replace(rules=rules),))


def described_skills(schemas: Sequence[Schema], names: Sequence[str]) -> Rules:
    """The rules of all skills, by their names."""
    rules = Rules()
    for schema, name in zip(schemas, signatures(schemas, names), strict=True):
        terms = {x.name: n for n, x in enumerate(schema.book.terms)}
        for rule in described(for_reading(schema), [name]):
            defining = defining_facts(schema, [terms[x.feature] for x in rule.conditions])
            stated = {x.feature for x in rule.conditions if x.value}
            rules.append(replace(rule, variables=tuple(x for x in defining if x not in stated)))
    rules.payments = []
    return rules


def defining_facts(schema: Schema, terms: Iterable[int]) -> list[str]:
    """The facts that say which objects are meant by the variables of these terms."""
    used = dict.fromkeys(x for term in terms for x in all_references(schema.atom(term) or ()))
    places = (schema.features + schema.atoms.index(definition(x)) for x in used)
    return [schema.book.terms[x].name for x in places]


def stated(
    parameters: Sequence[tuple[str, str]],
    needs: Iterable[tuple[Atom, bool]],
    makes: Iterable[tuple[Atom, bool]],
    features: Sequence[Term],
    discount: float,
) -> Schema:
    """The schema of a one-step skill that is known, for comparing a planner with others.

    Args:
        parameters: Each one's name and type.
        needs: The atoms that must be true, or false.
        makes: Those that it makes so.
        features: The domain's.
        discount: γ.
    """
    needs, makes = list(needs), list(makes)
    atoms = tuple(dict.fromkeys(atom for atom, _ in (*needs, *makes)))
    place = {atom: index for index, atom in enumerate(atoms, len(features))}
    conditions = tuple(Condition(place[x], AT_LEAST if y else AT_MOST, int(y)) for x, y in needs)
    effects = tuple(Effect(place[x], SET, int(y)) for x, y in makes)
    rule = Rule(0, conditions, (Outcome(1.0, effects, True, False, 1.0, discount),), 1e9)
    belief = Belief(1e9, 0.0, 1.0, conditions, tuple(((x, 1.0),) for x in conditions))
    terms = *features, *(Term(str(x), 2, prior=1e-3) for x in atoms)
    return Schema(tuple(parameters), atoms, Rulebook(terms, (Learned(belief, (rule,)),)))
