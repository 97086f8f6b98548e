"""All options' rules and beliefs as one record, and what they say of any state."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_matrix

from ...envs.simulators.experience import EARLIER, FIRST, Experience
from ..counts.sparse import chunks
from .belief import Candidates
from .change import Change
from .induction import Learned
from .language import (
    AT_LEAST,
    AT_MOST,
    COPY,
    IS,
    SET,
    Checks,
    Condition,
    Effect,
    Payment,
    Rule,
    Term,
)


class Estimate(NamedTuple):
    """What is believed of O options in N states. Each array is [N, O]."""

    rule: np.ndarray  # the index of the rule that holds, or −1
    chance: np.ndarray  # of completing an intent
    is_inside: np.ndarray  # whether the conditions that the rules keep to all hold
    has_all: np.ndarray  # the chance that it has all it needs, and something left to change


@dataclass(frozen=True, eq=False)
class Rulebook:
    """What the learner publishes. It is small, and actors and stored policies plan with it.

    Attributes:
        terms: The features, and after them a bit for each remembered intent.
        learned: For each option, its belief and its rules.
        payments: The rewards that any option gets for making a condition true.
        remembered: The intents that pay otherwise the first time in an episode. The state has a
            bit for each, which says that it has been completed.
        drifting: The terms that change whatever is done, each with how far in a usual step. Rules
            leave that out.
        usual_reward: What most steps bring.
        bad_luck: The failures for each success, of options that have all that they need.
        is_cautious: Whether an option is taken to work only where a rule has seen it work.
        changes: Each time that an option was found to do something else than it had.
    """

    terms: tuple[Term, ...]
    learned: tuple[Learned, ...]
    payments: tuple[Payment, ...] = ()
    remembered: tuple[int, ...] = ()
    drifting: tuple[tuple[int, float], ...] = ()
    usual_reward: float = 0.0
    bad_luck: float = 0.5
    is_cautious: bool = False
    changes: tuple[Change, ...] = ()

    @cached_property
    def rules(self) -> list[Rule]:
        return [rule for option in self.learned for rule in option.rules]

    @cached_property
    def tries(self) -> np.ndarray:
        """Each rule's, and last a 0, which the index −1 of no rule finds."""
        return np.array([*(rule.tries for rule in self.rules), 0])

    @cached_property
    def option_tries(self) -> np.ndarray:
        """[O]: the tries that each option's rules rest on."""
        return np.array([sum(rule.tries for rule in x.rules) for x in self.learned], float)

    @cached_property
    def sizes(self) -> list[int]:
        return [term.size for term in self.terms]

    @cached_property
    def drift(self) -> np.ndarray:
        """[T]: `drifting` for all terms."""
        rates = dict(self.drifting)
        return np.array([rates.get(term, 0.0) for term in range(len(self.terms))])

    @cached_property
    def drifts(self) -> np.ndarray:
        """[T]: whether each term drifts."""
        return self.drift > 0

    @cached_property
    def candidates(self) -> Candidates:
        return Candidates.over(self.terms)

    def has_effects(self, option: int) -> bool:
        """Whether the option has been seen to change any term."""
        return any(x.effects for rule in self.learned[option].rules for x in rule.outcomes)

    def states_of(self, rows: Experience) -> tuple[np.ndarray, np.ndarray]:
        """The states [N, T] before these tries, and after them."""
        recall = rows.recall[:, list(self.remembered)]
        before = np.hstack([rows.features, recall == EARLIER])
        return before, np.hstack([rows.next_features, recall >= FIRST])

    def estimate(self, states: np.ndarray) -> Estimate:
        return self._estimator(states)

    def estimate_tries(self, states: np.ndarray, option: np.ndarray) -> Estimate:
        """Of each state's own `option`, as arrays [N]. It goes in parts, to save memory."""
        parts = [[x[:, 0] for x in self.estimate(states[:0])]]
        for rows in chunks(len(option), self._estimator.size):
            own = np.arange(len(rows)), option[rows]
            parts.append([x[own] for x in self.estimate(states[rows])])
        return Estimate(*map(np.concatenate, zip(*parts, strict=True)))

    @cached_property
    def _estimator(self) -> "_Estimator":
        return _Estimator(self)

    @cached_property
    def text(self) -> bytes:
        """As JSON, in which each record is a list of its fields."""
        return json.dumps({x.name: getattr(self, x.name) for x in fields(self)}).encode()

    @classmethod
    def of(cls, text: bytes) -> "Rulebook":
        """The inverse of `text`."""
        data = json.loads(text)
        return cls(
            terms=tuple(Term(x, size, tuple(y), *z) for x, size, y, *z in data["terms"]),
            learned=tuple(map(Learned.of, data["learned"])),
            payments=tuple(Payment(Condition(*x), amount) for x, amount in data["payments"]),
            remembered=tuple(data["remembered"]),
            drifting=tuple(map(tuple, data["drifting"])),
            usual_reward=data["usual_reward"],
            bad_luck=data["bad_luck"],
            is_cautious=data["is_cautious"],
            changes=tuple(Change(*x) for x in data["changes"]),
        )


class _Estimator:
    """Judges all options at once. Each conjunction and each doubt is a row of one sparse matrix,
    whose product with the conditions that a state misses says how much of it is missed."""

    def __init__(self, book: Rulebook) -> None:
        beliefs, rules = [x.belief for x in book.learned], book.rules
        doubts = [(option, x) for option, belief in enumerate(beliefs) for x in belief.doubts]
        idle = [_idle_where(rule, book.sizes) for rule in rules]
        conjunctions = [*(x.conditions for x in (*rules, *beliefs)), *(x or () for x in idle)]
        rows = [*(dict.fromkeys(x, 1.0) for x in conjunctions), *(dict(x) for _, x in doubts)]
        conditions = list(dict.fromkeys(x for row in rows for x in row))
        self._checks, self._weights = Checks(conditions), _matrix(rows, conditions)
        self.size = len(rows) + 4 * len(beliefs)  # about the numbers that one state takes
        self._parts = np.cumsum([len(rules), len(beliefs), len(rules)])
        self._doubts_of = _owners([option for option, _ in doubts], len(beliefs))
        self._rules_of = _owners([rule.option for rule in rules], len(beliefs))
        self._can_idle = np.array([x is not None for x in idle], bool)[:, None]
        main = {max(x.rules, key=lambda y: y.tries * y.completes) for x in book.learned if x.rules}
        self._is_main = np.array([x in main for x in rules], bool)[:, None]
        self._numbers = np.arange(1.0, len(rules) + 1)[:, None]
        self._tries = book.tries
        self._completions = np.array([*(rule.tries * rule.completes for rule in rules), 0])
        self._is_trusted = (self._completions > 0) | (not book.is_cautious)
        self._chance = np.array(
            [x.chance if x.successes else 1 / (2 + x.failures) for x in beliefs]
        )

    def __call__(self, states: np.ndarray) -> Estimate:
        missed = self._weights @ (~self._checks(states)).T.astype(np.float32)
        of_rules, of_beliefs, of_idling, of_doubts = np.split(missed, self._parts)
        holds = of_rules == 0
        rule = (self._rules_of @ (holds * self._numbers)).T.astype(int) - 1
        idles = self._can_idle & (of_idling == 0)
        is_idle = (self._rules_of @ (holds & idles)).T > 0
        has_all = np.exp(self._doubts_of @ np.log(np.maximum(1 - of_doubts, 1e-4))).T
        has_all *= (self._rules_of @ (self._is_main & idles)).T == 0  # or no try could show it
        chance = (self._completions[rule] + has_all * self._chance) / (self._tries[rule] + 1)
        return Estimate(
            rule, chance * (self._is_trusted[rule] & ~is_idle), of_beliefs.T == 0, has_all
        )


def _idle_where(rule: Rule, sizes: Sequence[int]) -> list[Condition] | None:
    """The conditions under which a rule's effects have nothing left to change, if those effects
    are all that it does."""

    def without_effect(effect: Effect) -> Condition:
        if effect.kind in (SET, COPY):
            return Condition(effect.term, IS, effect.value, effect.kind == COPY)
        if effect.value > 0:
            return Condition(effect.term, AT_LEAST, sizes[effect.term] - 1)
        return Condition(effect.term, AT_MOST, 0)

    ways = [x for x in rule.outcomes if x.completes]
    if not ways or all(x.ends for x in ways) or not all(x.effects for x in ways[:1]):
        return None
    return [without_effect(effect) for effect in ways[0].effects]


def _matrix(rows: Sequence[dict[Condition, float]], columns: Iterable[Condition]) -> csr_matrix:
    place = {condition: index for index, condition in enumerate(columns)}
    indices = np.array([place[x] for row in rows for x in row], np.int32)
    data = np.array([x for row in rows for x in row.values()], np.float32)
    return csr_matrix((data, indices, np.cumsum([0, *map(len, rows)])), (len(rows), len(place)))


def _owners(options: Sequence[int], count: int) -> csr_matrix:
    """[O, K]: which option each of K things belongs to."""
    places = np.array(options, int), np.arange(len(options))
    return csr_matrix((np.ones(len(options)), places), (count, len(options)))
