"""From PDDL files to a domain and its problems, with every name in them checked."""

import re
from collections.abc import Iterable, Mapping, Sequence
from fractions import Fraction
from pathlib import Path
from typing import Any, NamedTuple

from plado import pddl

from ...inputs import UsageError, listing, unknown
from ...simulators.objects import MOST_ARGUMENTS, MOST_FACTS, MOST_OBJECTS, MOST_PARAMETERS
from .actions import (
    EQUALS,
    Action,
    Atom,
    ByChance,
    Condition,
    Effect,
    ForEach,
    Junction,
    Literal,
    PlanningDomain,
    Problem,
    Quantified,
    Together,
    Variables,
    When,
    literals,
)
from .syntax import DOMAIN, EITHER, PROBLEM, Word, defines, parse

ROOT = "object"  # the type that every object has
SUFFIXES = ".pddl", ".ppddl"  # of the files that are read in a folder
ROUNDING = 1e-3  # by which probabilities, such as three of 0.3334, may sum to over 1

Kinds = dict[str, tuple[str, ...]]


def read_domain(path: Path) -> PlanningDomain:
    tree = parse(path, DOMAIN)[0]
    arities = {EQUALS: 2}
    for predicate in tree.predicates:
        if (count := len(predicate.parameters)) > MOST_ARGUMENTS:
            raise predicate.name.error(
                f"{predicate.name} has {count} arguments, and the limit is {MOST_ARGUMENTS}."
            )
        arities[str(predicate.name)] = count
    unions: set[str] = set()
    kinds = _kinds(tree.types)
    scope = _Scope(kinds, arities, dict.fromkeys(x.name for x in tree.constants), unions)
    actions: dict[str, Action] = {}
    for action in tree.actions:
        if action.name in actions:
            raise action.name.error(f"the action {action.name!r} is defined twice.")
        actions[action.name] = scope.action(action)
    for name, own in kinds.items():
        kinds[name] += tuple(x for x in sorted(unions) if set(x.split(EITHER)) & set(own))
    constants = {
        name: (*own, f"the {name}" if name in kinds else name)
        for name, own in _objects(tree.constants, kinds).items()
    }
    return PlanningDomain(str(tree.name), kinds, constants, arities, tuple(actions.values()))


def read_problems(domain: PlanningDomain, places: Sequence[Path]) -> list[Problem]:
    """The problems in these files and folders, in the natural order of the files' names."""
    files = sorted({file for place in places for file in _files(place)}, key=_natural)
    return [_problem(domain, tree, file) for file in files for tree in parse(file, PROBLEM)]


def _files(place: Path) -> list[Path]:
    """A file itself, or the PDDL files of a folder but for those that hold only a domain."""
    if not place.is_dir():
        return [place]
    files = [x for x in place.glob("[!.]*") if x.suffix.lower() in SUFFIXES]
    if not (files := [x for x in files if defines(x, PROBLEM) or not defines(x, DOMAIN)]):
        raise UsageError(f"{place} holds no problem in a file that ends in .pddl or .ppddl.")
    return files


def _natural(path: Path) -> tuple[list[Any], Path]:
    parts = re.split(r"(\d+)", str(path.with_suffix("")).lower())
    return [int(part) if n % 2 else part for n, part in enumerate(parts)], path


def _kinds(declared: Iterable[Any]) -> Kinds:
    """For each type, itself and then all that it is a kind of, the nearest first."""
    parents: dict[str, list[str]] = {ROOT: []}
    for kind in declared:
        if EITHER in kind.parent_type_name:
            raise kind.name.unsupported("types that are a kind of (either …)")
        parents.setdefault(str(kind.parent_type_name), [])
        parents.setdefault(str(kind.name), []).append(str(kind.parent_type_name))
    kinds = {}
    for name in parents:
        found = [name]
        for kind in found:  # it grows on the way
            found += [x for x in dict.fromkeys(parents[kind]) if x not in found and x != ROOT]
        kinds[name] = tuple(dict.fromkeys([*found, ROOT]))
    return kinds


def _objects(declared: Iterable[Any], kinds: Kinds) -> Kinds:
    """Each object's types. One that is declared twice has those of both."""
    objects: Kinds = {}
    for entry in declared:
        if EITHER in entry.type_name:
            raise entry.name.unsupported("objects whose type is (either …)")
        _check("type", entry.type_name, kinds)
        name = str(entry.name)
        objects[name] = tuple(dict.fromkeys(objects.get(name, ()) + kinds[entry.type_name]))
    return objects


def _problem(domain: PlanningDomain, tree: Any, file: Path) -> Problem:
    objects = _objects(tree.objects, domain.kinds) | domain.constants
    scope = _Scope(domain.kinds, domain.arities, objects, set())
    start = {scope.atom(x): True for x in tree.initial if isinstance(x, pddl.Atom)}
    for what, count, most in ("objects", objects, MOST_OBJECTS), ("facts", start, MOST_FACTS):
        if len(count) > most:
            raise UsageError(f"{file} has {len(count):,} {what}, and the limit is {most:,}.")
    wanted = literals(scope.condition(tree.goal, tree.name))
    if wanted is None or any(x.atom[0] == EQUALS for x in wanted):
        raise UsageError(
            f"{file}: goals with or, imply, exists, forall or = are not supported. A goal must be "
            "a conjunction of facts, each of which may be negated."
        )
    of_type: dict[str, list[str]] = {}
    for name, kinds in objects.items():
        for kind in kinds:
            of_type.setdefault(kind, []).append(name)
    goal = {x.atom: True if x.is_true else 0 for x in wanted}
    return Problem(file.stem, objects, of_type, start, goal)


def _check(what: str, name: Any, known: Mapping[str, Any], word: Any = None) -> None:
    """Refuses a name that is not known, at its own place or that of the `word` which holds it."""
    if name not in known:
        refusal = unknown(what, name, list(known)[:200] or ["(none is declared)"])
        raise (word or name).error(refusal)


class _Scope(NamedTuple):
    """The names that a formula may use. Its methods check plado's trees, and translate them.

    Attributes:
        terms: Its keys are the objects and the variables.
        unions: Collects each type of a variable that is written `(either …)`.
    """

    kinds: Kinds
    arities: dict[str, int]
    terms: Mapping[str, Any]
    unions: set[str]

    def action(self, tree: Any) -> Action:
        name = tree.name
        if (count := len(tree.parameters)) > MOST_PARAMETERS:
            raise name.error(f"{name} has {count} parameters, and the limit is {MOST_PARAMETERS}.")
        parameters, inner = self.within(tree.parameters)
        precondition = inner.condition(tree.precondition, name)
        return Action(str(name), parameters, precondition, inner.effect(tree.effect, name))

    def within(self, declared: Iterable[Any]) -> tuple[Variables, "_Scope"]:
        """Some new variables, and the scope in which they are known."""
        variables = {}
        for entry in declared:
            if entry.name in variables:
                raise entry.name.error(f"the variable {entry.name} is declared twice.")
            for kind in entry.type_name.split(EITHER):
                _check("type", kind, self.kinds, entry.name)
            variables[str(entry.name)] = kind = str(entry.type_name)
            self.unions.update([kind] * (EITHER in kind))
        return variables, self._replace(terms={**self.terms, **variables})

    def atom(self, tree: Any) -> Atom:
        name, terms = tree.name, [x.name for x in tree.arguments]
        _check("predicate", name, self.arities)
        if len(terms) != (count := self.arities[name]):
            raise name.error(
                f"{name} takes {count} argument{'s' * (count != 1)}, not {len(terms)}."
            )
        for term in terms:
            _check("variable" if term.startswith("?") else "object", term, self.terms)
        return tuple(map(str, (name, *terms)))

    def condition(self, tree: Any, owner: Word, is_true: bool = True) -> Condition:
        """A condition, or its negation. `owner` names the action or problem that has it."""
        if tree is None or isinstance(tree, pddl.Truth):
            return Junction((), is_true)
        if isinstance(tree, pddl.Atom):
            return Literal(self.atom(tree), is_true)
        if isinstance(tree, pddl.Negation):
            return self.condition(tree.sub_formula, owner, not is_true)
        if isinstance(tree, pddl.Conjunction | pddl.Disjunction):
            parts = tuple(self.condition(x, owner, is_true) for x in tree.sub_formulas)
            return Junction(parts, isinstance(tree, pddl.Conjunction) == is_true or len(parts) == 1)
        if isinstance(tree, pddl.Forall | pddl.Exists):
            variables, inner = self.within(tree.parameters)
            part = inner.condition(tree.sub_formula, owner, is_true)
            return Quantified(variables, part, isinstance(tree, pddl.Forall) == is_true)
        raise _numeric(owner, tree)

    def effect(self, tree: Any, owner: Word) -> Effect:
        if isinstance(tree, pddl.AtomEffect):
            return Literal(self.atom(tree))
        if isinstance(tree, pddl.NegativeEffect):
            return Literal(self.atom(tree.atom), False)
        if isinstance(tree, pddl.ConjunctiveEffect):
            return Together(tuple(self.effect(x, owner) for x in tree.effects))
        if isinstance(tree, pddl.ConditionalEffect):
            return When(self.condition(tree.condition, owner), self.effect(tree.effect, owner))
        if isinstance(tree, pddl.UniversalEffect):
            variables, inner = self.within(tree.parameters)
            return ForEach(variables, inner.effect(tree.effect, owner))
        if isinstance(tree, pddl.ProbabilisticEffect):
            return self._by_chance(tree.outcomes, owner)
        if _is_cost(tree):
            return Together(())
        raise _numeric(owner, tree)

    def _by_chance(self, outcomes: Sequence[Any], owner: Word) -> ByChance:
        words = [x.probability.value_str for x in outcomes]
        chances = list(map(_probability, words))
        if sum(chances) > 1 + ROUNDING:
            raise words[0].error(f"the probabilities sum to {sum(chances):g}, which is over 1.")
        effects = (self.effect(x.effect, owner) for x in outcomes)
        return ByChance(tuple(zip(chances, effects, strict=True)))


def _probability(word: Word) -> float:
    try:
        if 0 <= (value := Fraction(word)) <= 1:
            return float(value)
    except (ValueError, ZeroDivisionError):
        pass
    raise word.error(f"{word} is no probability. Write one as 0.25 or 1/4.")


def _is_cost(effect: Any) -> bool:
    """Whether an effect only keeps a score. No condition can read one, so it changes no plan."""
    is_score = effect.variable.name == "reward" or "cost" in effect.variable.name
    return is_score and isinstance(effect, pddl.IncreaseEffect | pddl.DecreaseEffect)


def _numeric(owner: Word, tree: Any) -> UsageError:
    """The refusal of a comparison of numbers, or of an effect on one."""
    names = re.findall(r"(?<!^)\(([a-z][\w-]*)", tree.dump(0).strip())
    return owner.error(
        f"numeric fluents other than costs are not supported, and {owner} uses "
        f"{listing(list(dict.fromkeys(names))) or 'numbers'}."
    )
