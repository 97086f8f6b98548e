"""Rules as a planning domain in PDDL or PPDDL, and episodes' starts as its problems."""

import itertools
import json
import math
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from ...envs.inputs import listing
from ...envs.simulators.objects import Fact, Scene
from ...models.objects.lifting import SAME
from ...models.rules.language import ADD, AT_LEAST, AT_MOST, IS, IS_NOT, Condition, Term
from .names import Names, form
from .operators import Change, Operator, Way
from .values import Binding, Values

LEAST_CHANCE = 0.1  # of an outcome that PDDL states as if it were certain
ROOT = "object"  # the type of everything
_SIGNS = {IS: "=", IS_NOT: "=", AT_LEAST: ">=", AT_MOST: "<="}
_REQUIREMENTS = {  # by what shows in an action that it is needed
    "(forall ": ":universal-preconditions",
    "(= ?": ":equality",
    "(probabilistic": ":probabilistic-effects",
    "(reward)": ":rewards",
}


class PlanningFiles:
    """Writes a domain, and problems that go with it.

    Attributes:
        actions: For each action, its `option`, and how many of its first parameters are that
            option's `arguments`.
        notes: What the form cannot hold.
    """

    def __init__(
        self,
        name: str,
        operators: Sequence[Operator],
        features: Sequence[Term],
        predicates: Mapping[tuple[str, int], bool],
        scenes: Sequence[Scene],
        with_chances: bool,
    ) -> None:
        """
        Args:
            name: The domain's.
            operators: Its rules.
            features: Its features.
            predicates: By name and number of objects, whether each is a number.
            scenes: Some of its states, which show its types. They include those of the problems.
            with_chances: Whether to write PPDDL.
        """
        self._name, self._is_number = Names([name])[name], predicates
        kinds = {x for scene in scenes for x in scene.objects.values()}
        wanted = {x for y in operators for x in (y.parameters | y.others).values() if x}
        self._kinds = sorted(wanted.union(*kinds) - {ROOT})
        self._chains = _narrowest_first(kinds)
        self._parents = _hierarchy(self._chains.values())
        self._types, self._predicates = Names(self._kinds), Names(x for x, _ in predicates)
        self._objects = Names(x for scene in scenes for x in scene.objects)
        self._values = Values(features, self._predicates, self._types, self._objects)
        self._actions, self._with_chances = Names(x.option for x in operators), with_chances
        self._running = ""  # the fact that the episode goes on, if any action can end it
        if any(way.ends for x in operators for way in x.ways):
            self._running = form(self._predicates.word(None, "running"))
        self._requirements = {":strips", ":typing"}
        self.actions: dict[str, dict[str, Any]] = {}
        self._rules_of = Counter[str]()
        stated = [(x, self._ways(x)) for x in operators]
        self._texts = [self._action(x, ways) for x, ways in stated if ways]
        self.notes = list(self._notes(stated))

    @property
    def names(self) -> dict[str, Any]:
        """What the words of the files stand for, where they are not the user's own."""
        parts = {"predicates": self._predicates, "types": self._types, "objects": self._objects}
        return {"actions": self.actions} | {kind: x.changed for kind, x in parts.items()}

    def domain(self, notes: Sequence[str]) -> str:
        """The text of the domain's file, which begins with `notes` and with the changed names."""
        values, actions = self._values, "\n".join(self._texts)
        needs = self._requirements | {y for x, y in _REQUIREMENTS.items() if x in actions}
        types = [f"{x} - {ROOT}" for x in values.types]
        predicates = [*values.predicates.values(), *filter(None, [self._running])]
        if self._parents is None:
            predicates += [self._is_a(x, "?x") for x in self._kinds]
        else:
            parents = (self._type(self._parents.get(x)) for x in self._kinds)
            types += [f"{self._types[x]} - {y}" for x, y in zip(self._kinds, parents, strict=True)]
        functions = []
        for (name, count), is_number in self._is_number.items():
            declared = form(self._predicate(name, count), *(f"?x{n + 1}" for n in range(count)))
            (functions if is_number else predicates).append(declared)
        needs |= {":fluents"} if functions else set()
        pairs = zip(values.constants, values.types, strict=True)
        changed = self.names | {"actions": self._actions.changed}
        renamed = [f"{x} stands for {y!r}." for part in changed.values() for x, y in part.items()]
        lines = [
            *map(_comment, [*notes, *renamed]),
            f"(define (domain {self._name})",
            f"  {form(':requirements', *sorted(needs))}",
            *_section(":types", types),
            *_section(":constants", [f"{' '.join(x)} - {kind}" for x, kind in pairs]),
            *_section(":predicates", predicates),
            *_section(":functions", functions),
            f"{actions})",
        ]
        return "\n".join(lines) + "\n"

    def problem(self, name: str, start: Scene, goals: Sequence[Sequence[Condition]]) -> str:
        """The text of a problem's file. Its goal is the scene's, or else any one of `goals`."""
        values, objects = self._values, self._objects
        words = [
            f"{objects[x]} - {self._type(self._chains[y][0])}" for x, y in start.objects.items()
        ]
        facts = [values.has(n, x[y]) for n, (x, y) in enumerate(zip(values.constants, start))]  # noqa: B905
        if self._parents is None:
            pairs = ((x, kind) for x, kinds in start.objects.items() for kind in kinds)
            facts += [self._is_a(kind, objects[x]) for x, kind in pairs if kind != ROOT]
        facts += [self._fact(x, objects) for x in sorted(start.facts) if not self._counts(x)]
        for predicate, count in (x for x, is_number in self._is_number.items() if is_number):
            for fact in ((predicate, *x) for x in itertools.product(start.objects, repeat=count)):
                facts.append(form("=", self._fact(fact, objects), str(start.facts.get(fact, 0))))
        wanted = [
            self._test(x, *((AT_LEAST, 1) if value is True else (IS, value)), objects)
            for x, value in sorted((start.goal or {}).items())
        ]
        wanted += [_any([form("and", *self._meets(x)) for x in goals])] if goals else []
        goal = form("and", *wanted) if start.goal else wanted[0]
        needs = [":disjunctive-preconditions"] * ("(or " in goal)
        needs += [":negative-preconditions"] * ("(not " in goal)
        lines = [
            f"(define (problem {name})",
            f"  (:domain {self._name})",
            *_section(":requirements", needs),
            *_section(":objects", words),
            *(_section(":init", [*facts, self._running, *values.lasting]) or ["  (:init)"]),
            f"  (:goal {goal}))",
        ]
        return "\n".join(lines) + "\n"

    def _meets(self, conditions: Sequence[Condition]) -> Iterator[str]:
        values = self._values
        for term in dict.fromkeys(x.term for x in conditions):
            possible = values.meeting(term, [x for x in conditions if x.term == term])
            yield _any([values.has(term, values.constants[term][x]) for x in possible])

    # Actions

    def _ways(self, operator: Operator) -> list[Way]:
        """The outcomes to state: without chances, the likeliest in which anything happens."""
        if self._with_chances:
            return [x for x in operator.ways if x.changes or x.ends or x.reward]
        return [x for x in _eventful(operator)[:1] if x.chance >= LEAST_CHANCE]

    def _action(self, operator: Operator, ways: Sequence[Way]) -> str:
        option, own = operator.option, operator.parameters | operator.others
        self._rules_of[option] += 1
        word = self._actions[option]
        if (number := self._rules_of[option]) > 1:
            word = self._actions.word((option, number), f"{word}-{number}")
        self.actions[word] = {"option": option, "arguments": len(operator.parameters)}
        names = Names([*own, *operator.absent])
        variables = {x: f"?{names[x]}" for x in (*own, *operator.absent)}
        binding = Binding(self._values, names, operator.tests)
        effects = [self._effect(x, variables, binding) for x in ways]
        needs = [self._running, *self._conditions(operator, variables), *binding.preconditions]
        if any("(not " in x for x in needs):
            self._requirements.add(":negative-preconditions")
        parameters = {variables[x]: self._type(kind) for x, kind in own.items()}
        parameters |= binding.parameters
        effect = effects[0]
        if self._with_chances and ways[0].chance < 1:
            chances = (_number(math.floor(x.chance * 1e6) / 1e6) for x in ways)  # never over 1
            cases = (f"\n      {x} {y}" for x, y in zip(chances, effects, strict=True))
            effect = f"(probabilistic{''.join(cases)})"
        chance = "" if self._with_chances else f", of which {ways[0].chance:.0%} went this way"
        lines = [
            "  " + _comment(f"From {operator.tries:,.0f} tries{chance}."),
            f"  (:action {word}",
            f"    :parameters {form(*(f'{x} - {kind}' for x, kind in parameters.items()))}",
            f"    :precondition {form('and', *filter(None, needs))}",
            f"    :effect {effect})",
        ]
        return "\n".join(lines)

    def _conditions(self, operator: Operator, variables: Mapping[str, str]) -> Iterator[str]:
        """Those on objects."""
        if self._parents is None:
            typed = (operator.parameters | operator.others).items()
            yield from (
                self._is_a(kind, variables[x]) for x, kind in typed if kind and kind != ROOT
            )
        for subject, test, value, *_ in operator.tests:
            if not isinstance(subject, int):
                text = self._test(subject, test, value, variables)
                absent = [variables[x] for x in operator.absent if x in subject[1:]]
                yield form("forall", form(*absent), text) if absent else text

    def _test(self, fact: Fact, test: str, value: int, words: Mapping[str, str] | Names) -> str:
        text = self._fact(fact, words)
        if self._counts(fact):
            text, is_true = form(_SIGNS[test], text, str(value)), test != IS_NOT
        else:
            is_true = (test, value) in ((AT_LEAST, 1), (IS, 1), (IS_NOT, 0))
        return text if is_true else form("not", text)

    def _effect(self, way: Way, variables: Mapping[str, str], binding: Binding) -> str:
        parts = []
        for change in way.changes:
            is_feature = isinstance(change.subject, int)
            parts += binding.effects(change) if is_feature else [self._change(change, variables)]
        if way.ends:
            parts.append(form("not", self._running))
        if self._with_chances and way.reward:
            verb = "increase" if way.reward > 0 else "decrease"
            parts.append(form(verb, "(reward)", _number(abs(way.reward))))
        return form("and", *parts)

    def _change(self, change: Change, variables: Mapping[str, str]) -> str:
        fact, kind, value, other = change
        assert not isinstance(fact, int)
        text = self._fact(fact, variables)
        if not self._counts(fact):
            return text if value > 0 else form("not", text)
        if kind == ADD:
            return form("increase" if value > 0 else "decrease", text, str(abs(value)))
        new = self._fact(other, variables) if isinstance(other, tuple) else str(value)
        return form("assign", text, new)

    # Words

    def _fact(self, fact: Fact, words: Mapping[str, str] | Names) -> str:
        return form(self._predicate(fact[0], len(fact) - 1), *(words[x] for x in fact[1:]))

    def _counts(self, fact: Fact) -> bool:
        return self._is_number.get((fact[0], len(fact) - 1), False)

    def _predicate(self, name: str, count: int) -> str:
        """PDDL needs another word for each number of objects that a name is used with."""
        if name == SAME:
            return SAME
        if count == min(y for x, y in self._is_number if x == name):
            return self._predicates[name]
        word = self._predicates.word((name, count), name)
        self._predicates.originals[word] = name
        return word

    def _type(self, kind: str | None) -> str:
        return ROOT if self._parents is None or kind in (None, ROOT) else self._types[kind]

    def _is_a(self, kind: str, word: str) -> str:
        return form(self._predicates.word((ROOT, kind), f"is-{kind}"), word)

    def _notes(self, stated: Sequence[tuple[Operator, Sequence[Way]]]) -> Iterator[str]:
        def options(operators: Iterable[Operator]) -> str:
            return listing(list(dict.fromkeys(x.option for x in operators)))

        if self._with_chances:
            yield "PPDDL holds no durations, and each outcome's reward is its mean."
        else:
            yield (
                "PDDL holds no chances, durations or rewards. Each action has its rule's likeliest "
                "outcome in which anything happens, so repeat a call that changes nothing."
            )
            if which := options(x for x, ways in stated if ways and len(_eventful(x)) > 1):
                yield f"Other outcomes of {which} are left out. --format ppddl has them."
            if which := options(x for x, ways in stated if not ways):
                yield f"Rules of {which} are left out, since they seldom or never change anything."
        if any(x.others or self._values.features for x, _ in stated):
            yield "An action's first parameters are its option's. The rest are no part of the call."
        if self._values.features:
            yield "Each value of a feature is an object. Problems list their order and their sums."
        if any(self._is_number.values()):
            yield "Facts that are numbers are functions, which do not stop at 0 as the rules do."
        if self._parents is None:
            yield "The objects' types form no tree, so each type is a predicate."


def _eventful(operator: Operator) -> list[Way]:
    """The outcomes in which anything happens, the likeliest first. Those that differ only in their
    duration or reward are one."""
    merged: dict[tuple, Way] = {}
    for way in (x for x in operator.ways if x.changes or x.ends):
        so_far = merged.get(key := (way.changes, way.ends))
        merged[key] = way._replace(chance=way.chance + (so_far.chance if so_far else 0))
    return sorted(merged.values(), key=lambda x: -x.chance)


def _narrowest_first(kinds: set[tuple[str, ...]]) -> dict[tuple[str, ...], list[str]]:
    """Each object's types, ordered by how many sorts of object have them, and ending in `ROOT`."""
    sorts = Counter(x for own in kinds for x in own)
    return {
        own: [*sorted((x for x in own if x != ROOT), key=sorts.__getitem__), ROOT] for own in kinds
    }


def _hierarchy(chains: Iterable[Sequence[str]]) -> dict[str, str] | None:
    """Each type's parent, from the types of some objects; or None if a type has several."""
    parents: dict[str, str] = {}
    for chain in chains:
        for kind, parent in itertools.pairwise(chain):
            if parents.setdefault(kind, parent) != parent:
                return None
    return parents


def _section(keyword: str, items: Sequence[str]) -> list[str]:
    items = [x for x in items if x]
    return ["\n    ".join([f"  ({keyword}", *items]) + ")"] if items else []


def _any(forms: Sequence[str]) -> str:
    return forms[0] if len(forms) == 1 else form("or", *forms)


def _number(value: float) -> str:
    """PDDL has no exponents."""
    return np.format_float_positional(value, 6, fractional=False, trim="0")


def _comment(text: str) -> str:
    """In ASCII and on one line, whatever names it quotes."""
    return "; " + json.dumps(text)[1:-1]
