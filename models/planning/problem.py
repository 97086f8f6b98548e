"""Rules in the form in which a search uses them: operators over just the terms that matter."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ...envs.compiling import import_compiled
from ..rules.language import (
    ADD,
    AT_MOST,
    COPY,
    SET,
    Condition,
    Effect,
    Outcome,
    Payment,
    Rule,
)

NO_OPTION = -1  # of the operator that stands for having reached a goal
CAUTION = 0.5  # failures that a rule is assumed to have had beside its tries

State = bytes
Goal = tuple[tuple[Condition, ...], float]
"""Conditions to meet, and what that is worth."""


class Move(NamedTuple):
    """An outcome of an operator. Its `weight` is its chance times its discount."""

    chance: float
    weight: float
    reward: float  # its own, discounted
    effects: tuple[Effect, ...]
    ends: bool
    is_prize: bool


class Operator(NamedTuple):
    option: int
    conditions: tuple[Condition, ...]
    moves: tuple[Move, ...]


class Problem:
    """What to maximise, the operators, and their relaxation.

    Values are measured from that of paying the cost of a usual step for ever. So with such a cost,
    ending the episode is a prize like any other, and a state from which no prize can be reached is
    worth 0.

    Attributes:
        operators: Those that can earn a prize, or change a term on which one depends.
        worth: The reward of each prize. The first are the payments, and the rest operators' own.
        offset: The true value of a state that is worth 0 here.
    """

    def __init__(
        self,
        rules: Sequence[Rule],
        sizes: Sequence[int],
        discount: float,
        payments: Sequence[Payment] = (),
        step_reward: float = 0.0,
    ) -> None:
        """`discount` must be below 1, and `step_reward` no more than 0."""
        self._sizes, self._discount, self.offset = sizes, discount, step_reward / (1 - discount)
        self._type = np.min_scalar_type(max(sizes) - 1)
        self._payments = [x for x in payments if x.amount]
        wanted = [x for x in payments if x.amount > 0]
        self._relaxation = import_compiled(f"{__package__}.relaxation")
        # Beside payments, a small reward of a rule's own is the luck of its side effects.
        noise = self._relaxation.WORTHWHILE * max((x.amount for x in wanted), default=0)
        operators = [self._operator(rule, noise) for rule in rules]
        self._is_relevant = _relevant_terms(operators, self._payments, len(sizes))
        self.operators = [x for x in map(self._projected, operators) if _is_of_use(x)]
        self._paying = [n for n, x in enumerate(self.operators) if any(m.is_prize for m in x.moves)]
        self._wanted = [x.condition for x in wanted]
        own = (_mean_prize(self.operators[x]) for x in self._paying)
        self.worth = np.array([*(x.amount for x in wanted), *own], float)
        self._arrays = _Relaxer(self, sizes, self._wanted, self._paying).arrays()

    @cached_property
    def moves(self) -> tuple[np.ndarray, list[Move], np.ndarray]:
        """All moves that do anything: each one's operator, the move itself, and its weight."""
        every = ((n, x) for n, operator in enumerate(self.operators) for x in operator.moves)
        pairs = [(operator, x) for operator, x in every if x.effects or x.is_prize]
        moves = [x for _, x in pairs]
        return np.array([n for n, _ in pairs], int), moves, np.array([x.weight for x in moves])

    @classmethod
    def toward(
        cls, goals: Sequence[Goal], rules: Sequence[Rule], sizes: Sequence[int], discount: float
    ) -> "Problem":
        """That of reaching one of the goals soon, whatever the rewards.

        An episode's last state may be a goal too. So ending becomes an effect on one more term,
        which every option needs to be 0.
        """
        over = len(sizes)

        def unpaid(x: Outcome) -> Outcome:
            effects = (*x.effects, *[Effect(over, SET, 1)] * x.ends)
            return x._replace(effects=effects, ends=False, own_value=0.0)

        going_on = Condition(over, AT_MOST, 0)
        rules = [
            Rule(x.option, (*x.conditions, going_on), tuple(map(unpaid, x.outcomes)), x.tries)
            for x in rules
        ]
        for conditions, worth in goals:
            arrival = Outcome(1.0, ends=True, own_value=worth)
            rules.append(Rule(NO_OPTION, conditions, (arrival,), np.inf))
        return cls(rules, [*sizes, 2], discount)

    def state(self, values: Sequence[int] | np.ndarray, whole: bool = False) -> State:
        """Unless it is to stay `whole`, terms that do not matter are 0, so that states recur."""
        padded = np.zeros(len(self._sizes), self._type)
        padded[: len(values)] = values
        return (padded if whole else padded * self._is_relevant).tobytes()

    def values(self, state: State) -> np.ndarray:
        return np.frombuffer(state, self._type)

    def after(self, state: State, move: Move) -> State:
        before = self.values(state)
        after = before.copy()
        for term, kind, value in move.effects:
            new = (
                value
                if kind == SET
                else int(before[value])
                if kind == COPY
                else int(before[term]) + value
            )
            after[term] = min(max(new, 0), self._sizes[term] - 1)
        return after.tobytes()

    def payment(self, state: State, after: State) -> float:
        """What is paid for going from one state to the other, on the last step of an option."""
        turned = (x.amount for x in self._payments if self._turns_true(x.condition, state, after))
        return sum(turned) / self._discount if state != after else 0.0

    def earns(self, prize: int, state: State, operator: int, move: Move, after: State) -> bool:
        """Whether this transition collects the prize."""
        if prize < len(self._wanted):
            return self._turns_true(self._wanted[prize], state, after)
        return move.is_prize and operator == self._paying[prize - len(self._wanted)]

    def relax(
        self, state: State, worth: np.ndarray, surcharge: np.ndarray, target: int = -1
    ) -> tuple[float, int, np.ndarray]:
        """As `relaxed_plan`."""
        values = self.values(state).astype(np.int32)
        return self._relaxation.relaxed_plan(values, *self._arrays, worth, surcharge, target)

    def _turns_true(self, condition: Condition, state: State, after: State) -> bool:
        term, other, low, high, negated = condition.as_range()

        def holds(values: np.ndarray) -> bool:
            value = int(values[term]) - (int(values[other]) if other >= 0 else 0)
            return (low <= value <= high) != negated

        return holds(self.values(after)) and not holds(self.values(state))

    def _operator(self, rule: Rule, noise: float) -> Operator:
        """A try that gives no action is taken to cost a step, as repeating it is of no use."""
        share, moves = 1 - CAUTION / (rule.tries + CAUTION), []
        for x in rule.outcomes:
            discount = x.discount if x.duration or x.ends else self._discount
            usual = self.offset * (1 - x.discount * (not x.ends))
            reward, chance = x.own_value - usual, share * x.chance
            is_prize = reward > max(noise, 1e-5 * abs(usual))
            moves.append(Move(chance, chance * discount, reward, x.effects, x.ends, is_prize))
        in_vain = sum(x.weight for x in moves) * (1 - share) / share
        moves.append(Move(1 - share, in_vain, 0.0, (), False, False))
        return Operator(rule.option, rule.conditions, tuple(moves))

    def _projected(self, operator: Operator) -> Operator:
        """Without its effects on terms that do not matter. Moves that are then alike become one."""
        alike = defaultdict[tuple, list[Move]](list)
        for move in (x for x in operator.moves if x.chance):
            effects = tuple(x for x in move.effects if self._is_relevant[x.term])
            alike[effects, move.ends, move.is_prize].append(move)
        moves = []
        for key, same in alike.items():
            chance, weight = sum(x.chance for x in same), sum(x.weight for x in same)
            moves.append(
                Move(chance, weight, sum(x.chance * x.reward for x in same) / chance, *key)
            )
        return operator._replace(moves=tuple(moves))


def _is_of_use(operator: Operator) -> bool:
    return any(move.effects or move.is_prize for move in operator.moves)


def _mean_prize(operator: Operator) -> float:
    prizes = [x for x in operator.moves if x.is_prize]
    return sum(x.chance * x.reward for x in prizes) / sum(x.weight for x in prizes)


def _relevant_terms(
    operators: Sequence[Operator], payments: Sequence[Payment], count: int
) -> np.ndarray:
    """[T]: those of the payments and of the operators with a prize, and in turn those of every
    operator that changes one of them."""
    changers = defaultdict[int, set[int]](set)
    for index, operator in enumerate(operators):
        for effect in (x for move in operator.moves for x in move.effects):
            changers[effect.term].add(index)
    terms = {term for x in payments for term in x.condition.terms}
    open_ = {n for n, x in enumerate(operators) if any(move.is_prize for move in x.moves)}
    open_ = open_.union(*(changers.pop(term, ()) for term in terms))
    while open_:
        operator = operators[open_.pop()]
        needed = [term for x in operator.conditions for term in x.terms]
        needed += [x.value for move in operator.moves for x in move.effects if x.kind == COPY]
        terms.update(needed)
        open_.update(*(changers.pop(term, ()) for term in needed))
    return np.isin(np.arange(count), list(terms))


class _Relaxer:
    """Works out which effect can make which condition true, as `relaxation` lays that out."""

    def __init__(
        self, problem: Problem, sizes: Sequence[int], wanted: list[Condition], paying: list[int]
    ) -> None:
        self._operators, self._sizes, self._paying = problem.operators, sizes, paying
        self._largest, self._wanted = problem.worth.max(initial=0), wanted
        effects = {x for op in self._operators for move in op.moves for x in move.effects}
        self._changing = {x.term for x in effects}
        self._jumping = {x.term for x in effects if x.kind != ADD}
        self._nodes: dict[Condition, int] = {}
        self._about = defaultdict[int, list[Condition]](list)
        self._copies = sorted(x for x in effects if x.kind == COPY)
        self._prices: dict[int, float] = {}
        self._prices = self._unit_prices()
        for condition in (*wanted, *(x for op in self._operators for x in op.conditions)):
            self._add(condition)

    def arrays(self) -> tuple[np.ndarray, ...]:
        """The arguments of `relaxed_plan` from `literals` to `prizes`."""
        literals = len(self._nodes)
        prize_of = {operator: literals + n for n, operator in enumerate(self._paying)}
        # For each operator and further condition, if any, the edges of that unit.
        made: dict[tuple, list] = {(n, None): [] for n in range(len(self._operators))}
        for index, operator in enumerate(self._operators):
            for effect in dict.fromkeys(x for move in operator.moves for x in move.effects):
                cost, ends = self._cost(
                    operator, [effect in x.effects for x in operator.moves], effect
                )
                for condition in self._about[effect.term]:
                    for further, *how, repeats in self._ways(effect, condition):
                        edge = self._nodes[condition], *how, ends, cost, repeats
                        made.setdefault((index, further), []).append(edge)
            if index in prize_of:
                cost, ends = self._cost(operator, [x.is_prize for x in operator.moves])
                made[index, None].append((prize_of[index], 0, 0, 0, ends, cost, 1))
        units, needs, edges = [], [], []
        for (index, further), own in made.items():
            conditions = {*self._operators[index].conditions, further} - {None}
            first_need, first_edge = len(needs), len(edges)
            needs += sorted(self._nodes[x] for x in conditions)
            edges += [(node, len(units), *rest) for node, *rest in own]
            units.append((index, first_need, len(needs), first_edge, len(edges)))
        units, needs = np.array(units, np.int32).reshape(-1, 5), np.array(needs, np.int32)
        owner = np.arange(len(units), dtype=np.int32).repeat(units[:, 2] - units[:, 1])
        order, edges = needs.argsort(kind="stable"), np.array(edges, float).reshape(-1, 8)
        prizes = [
            *((self._nodes[x], 0) for x in self._wanted),
            *((x, 1) for x in prize_of.values()),
        ]
        return (
            np.array([x.as_range() for x in self._nodes], np.int32).reshape(-1, 5),
            units,
            needs,
            needs[order].searchsorted(np.arange(literals + len(prize_of) + 1)),
            owner[order],
            edges[:, :6].astype(np.int32),
            edges[:, 6:].copy(),
            np.array(prizes, np.int32).reshape(-1, 2),
        )

    def _add(self, condition: Condition) -> None:
        """Makes it a node, and so too what it needs of a term that is copied into its own."""
        if condition not in self._nodes:
            self._nodes[condition] = len(self._nodes)
            for term in condition.terms:
                self._about[term].append(condition)
            for copy in (x for x in self._copies if x.term in condition.terms):
                self._add(_before_copy(condition, copy))

    def _ways(self, effect: Effect, condition: Condition) -> Iterator[tuple]:
        """If the effect can make the condition true: a further condition that this takes or None,
        and the edge's `how`, value, term and repeats."""
        term, other, low, high, negated = condition.as_range()
        size = self._sizes[effect.term]
        if effect.kind == COPY:
            yield _before_copy(condition, effect), 0, 0, 0, 1
        elif effect.kind == SET and other < 0:
            if (low <= effect.value <= high) != negated:
                yield None, 0, 0, 0, 1
        elif negated:
            yield None, 0, 0, 0, 1
        elif effect.kind == SET:
            partner = other if effect.term == term else term
            yield None, 2, effect.value, partner, size if partner in self._changing else np.inf
        else:
            step = effect.value if effect.term == term else -effect.value
            may_turn = other < 0 and term in self._jumping and low == high
            yield None, 1, step, 0, size if may_turn else np.inf

    def _unit_prices(self) -> dict[int, float]:
        """For each amount that can be raised, the least cost of one more."""
        prices = dict[int, float]()
        for operator in self._operators:
            for made in {
                x for move in operator.moves for x in move.effects if x.kind == ADD and x.value > 0
            }:
                cost, _ = self._cost(operator, [made in x.effects for x in operator.moves])
                prices[made.term] = min(prices.get(made.term, np.inf), cost / made.value)
        return prices

    def _cost(
        self, operator: Operator, succeeds: Sequence[bool], effect: Effect | None = None
    ) -> tuple[float, bool]:
        """That of retrying until one of these moves comes, and whether that ends the episode.

        A penalty counts as the share of the largest prize that it takes. What is used up counts as
        what it takes to make that again, which the relaxation would otherwise overlook.
        """
        wanted = [x for x, good in zip(operator.moves, succeeds, strict=True) if good]
        going_on = [x for x in wanted if not x.ends]
        again = sum(
            x.weight
            for x, good in zip(operator.moves, succeeds, strict=True)
            if not (good or x.ends)
        )
        weight = sum(x.weight for x in going_on or wanted)
        penalty = -sum(x.chance * x.reward for x in operator.moves if not x.is_prize)
        cost = np.log((1 - again) / weight) + max(penalty, 0) / weight / (self._largest or 1)
        used = (x for x in wanted[0].effects if x.kind == ADD and x.value < 0 and x != effect)
        cost -= sum(x.value * self._prices.get(x.term, 0) for x in used)
        return max(float(cost), 1e-300), not going_on


def _before_copy(condition: Condition, copy: Effect) -> Condition:
    """What must hold before a copy, so that the condition holds after it."""
    if condition.term == copy.term:
        return condition._replace(term=copy.value)
    return condition._replace(value=copy.value)
