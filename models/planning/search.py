"""Planning by heuristic search, where the states are too many to list.

The search keeps an envelope of states, as LAO* does. It grows the envelope by a whole way to a
prize at a time, which greedy best-first search finds by the relaxed plan. Value iteration then
backs the envelope up with every outcome of every option on those ways, and values the states beyond
it by their relaxed plans. If an outcome proves to be a dead end, the option that risks it gets
dearer, and another way is looked for. So a long safe way wins over a short one that mostly fails.
"""

import heapq
import itertools
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from .iteration import PartialModel, Plan, backup, value_iteration
from .problem import NO_OPTION, Move, Problem, State

MOST_WAYS = 12  # that are compared at one decision
SETBACK = 0.5  # an outcome that keeps less than this share of the value is a risk to be avoided
NOTABLE_RISK = 0.03
STREAK = 50  # expansions that keep to the relaxed plan's options, after each sign of progress
HELPS = 2  # as in `relaxation`, which is imported only when it is needed


class Step(NamedTuple):
    """One transition of a way."""

    state: State
    operator: int
    move: Move
    after: State


class Pair(NamedTuple):
    """A state and an operator of the envelope: its reward, and the weight of each next state."""

    reward: float
    onward: dict[State, float]


class Search:
    """Plans for one episode, and keeps what it has found for the decisions that follow.

    Attributes:
        expansions: The states that it has expanded so far.
        backups: The Q-values that it has computed.
        ran_out: How often a decision's budget has ended before a prize was found.
    """

    def __init__(
        self,
        problem: Problem,
        budget: int,
        may_stop_short: bool = True,
        allowed: Callable[[np.ndarray], np.ndarray] | None = None,
    ) -> None:
        """
        Args:
            problem: The operators and the prizes.
            budget: The most states that it may expand for one decision.
            may_stop_short: Whether a way may end at the most promising state, if the budget ends.
            allowed: From the terms' values to a mask of the options, if it must keep to a set.
        """
        self._problem, self._budget, self._allowed = problem, budget, allowed
        self._may_stop_short = may_stop_short
        self._options = np.array([x.option for x in problem.operators], int)
        self._barred, self._worth = np.zeros(len(self._options)), problem.worth.copy()
        self._resting: dict[int, int] = {}  # prizes that were given up, and until which decision
        self.expansions = self.backups = self.ran_out = self._decisions = 0
        self._forget()

    def bar(self, options: set[int]) -> None:
        """From now on it plans without these options, and with all others."""
        barred = np.where(np.isin(self._options, list(options)), np.inf, 0)
        if not np.array_equal(barred, self._barred):
            self._barred = barred
            self._forget()

    def want(self, worth: np.ndarray) -> None:
        """From now on each prize is worth this much."""
        if not np.array_equal(worth, self._worth):
            self._worth = worth
            self._forget()

    def q(self, values: np.ndarray) -> dict[int, float]:
        """The value of each option that begins a way to a prize, in the state with these values.

        It is empty if the rules know no such way. If the budget runs out, the way leads to the most
        promising state that was found.
        """
        root = self._problem.state(values, whole=self._allowed is not None)
        self._decisions += 1
        if root not in self._pairs:
            if (
                any(until <= self._decisions for until in self._resting.values())
                or self._is_partial
            ):
                self._resting = {x: n for x, n in self._resting.items() if n > self._decisions}
                self._forget()
            self._plan_from(root)
        result: dict[int, float] = {}
        for operator, value in self._q.get(root, {}).items():
            option = int(self._options[operator])
            result[option] = max(result.get(option, -np.inf), value + self._problem.offset)
        return result

    def _forget(self) -> None:
        self._pairs: dict[State, dict[int, Pair]] = {}
        self._q: dict[State, dict[int, float]] = {}
        self._estimates: dict[State, float] = {}
        self._surcharge, self._is_partial = self._barred.copy(), False
        self._wanted = self._worth.copy()
        self._wanted[list(self._resting)] = 0

    def _plan_from(self, root: State) -> None:
        limit, ways = self.expansions + self._budget, 0
        while ways < MOST_WAYS and self.expansions < limit:
            _, prize, _ = self._problem.relax(root, self._wanted, self._surcharge)
            if prize < 0:
                break
            way, arrives = self._way(root, prize, limit, may_join=not ways)
            if ways and not arrives:
                break
            self.ran_out += not arrives and self.expansions >= limit
            if not way:  # it is out of reach, or too far to tell; each time it rests for longer
                self._resting[prize] = 2 * self._decisions + 2
                self._forget()
                continue
            ways, self._is_partial = ways + 1, not arrives
            new_risks = [self._add(step) for step in way]
            if not any(new_risks):
                break
        self._solve()

    def _way(self, root: State, prize: int, limit: int, may_join: bool) -> tuple[list[Step], bool]:
        """Lazy greedy best-first search over all outcomes, which prefers the relaxed plan's
        options.

        Returns:
            The steps, and whether they arrive at the prize or join the envelope. If not, they lead
            to the state that seemed nearest, or are none if there is no way at all.
        """
        problem, order = self._problem, itertools.count()
        operators, moves, weights = problem.moves
        by_price = np.argsort(self._surcharge[operators] - weights, kind="stable")
        came_by: dict[State, Step | None] = {root: None}
        # Each entry of a queue has a state, and the moves from it that are still to be followed.
        every, helpful, streak = [], [], 0
        state, nearest, least = root, root, np.inf
        while True:
            cost, _, status = problem.relax(state, self._wanted, self._surcharge, prize)
            self.expansions += 1
            if cost < least:
                nearest, least, streak = state, cost, streak + STREAK
            if cost < np.inf:
                status = self._within_set(state, status)[operators[by_price]]
                for queue, mask in ((every, status > 0), (helpful, status == HELPS)):
                    heapq.heappush(queue, (cost, next(order), state, iter(by_price[mask].tolist())))
            while True:
                if not every:
                    return [], False
                queue = helpful if helpful and (streak > 0 or self.expansions % 2) else every
                *_, before, untried = queue[0]
                if (index := next(untried, None)) is None:
                    heapq.heappop(queue)
                    continue
                state = problem.after(before, move := moves[index])
                step = Step(before, int(operators[index]), move, state)
                joins = may_join and not move.ends and state in self._pairs
                if joins or problem.earns(prize, *step):
                    return [*_steps_to(before, came_by), step], True
                if not move.ends and state not in came_by:
                    came_by[state], streak = step, max(streak - 1, 0)
                    break
            if self.expansions >= limit:
                return _steps_to(nearest if self._may_stop_short else root, came_by), False

    def _within_set(self, state: State, status: np.ndarray) -> np.ndarray:
        """The operators' status, which becomes 0 where a given set leaves their option out."""
        if not self._allowed:
            return status
        mask = self._allowed(self._problem.values(state))
        return status * (mask[self._options] | (self._options == NO_OPTION))

    def _add(self, step: Step) -> bool:
        """Puts a step's pair into the envelope, and says whether it has shown a new risk."""
        problem, (state, operator, *_) = self._problem, step
        if operator in (pairs := self._pairs.setdefault(state, {})):
            return False
        reward, onward, penalty = 0.0, dict[State, float](), 0.0
        for move in problem.operators[operator].moves:
            payment = move.weight * problem.payment(state, after := problem.after(state, move))
            reward, penalty = (
                reward + move.chance * move.reward + payment,
                penalty - min(payment, 0),
            )
            if not move.ends:
                onward[after] = onward.get(after, 0.0) + move.weight
        pairs[operator] = Pair(reward, onward)
        if step.move.ends or not (hoped := self._estimate(step.after)):
            return False
        shares = ((weight, self._estimate(x) / hoped) for x, weight in onward.items())
        risk = sum(weight * (1 - x) for weight, x in shares if x < SETBACK) + penalty / hoped
        if risk < NOTABLE_RISK or self._surcharge[operator]:
            return False
        self._surcharge[operator] = -np.log(max(1 - risk, 1e-3))
        return True

    def _estimate(self, state: State) -> float:
        """The value of a state by its relaxed plan."""
        if (value := self._estimates.get(state)) is None:
            value = self._estimates[state] = self._problem.relax(state, self._wanted, self._barred)[
                0
            ]
        return value

    def _solve(self) -> None:
        """Value iteration over the envelope. A pair's retries are summed in closed form."""
        ids = {state: index for index, state in enumerate(self._pairs)}
        rows, edges = [], []
        for state, pairs in self._pairs.items():
            for operator, (reward, onward) in pairs.items():
                tries = 1 / (1 - onward.get(state, 0.0))
                for after, weight in onward.items():
                    if after not in ids:
                        reward += weight * self._estimate(after)
                    elif after != state:
                        edges.append((len(rows), ids[after], weight * tries))
                rows.append((ids[state], operator, reward * tries))
        if not rows:
            return
        state, operator, reward = map(np.array, zip(*rows, strict=True))
        pair, final, weight = np.reshape(edges, (-1, 3)).T
        pair, final = pair.astype(int), final.astype(int)

        def future(values: np.ndarray) -> np.ndarray:
            return np.bincount(pair, weight * values[final], len(rows))

        model = PartialModel(len(ids), state, operator, reward, future)
        plan: Plan = value_iteration(model, 1e-12 * self._wanted.max(), 2 * len(ids) + 20)
        self.backups += plan.backups
        q: Iterator[float] = iter(backup(model, plan.values).tolist())
        self._q = {x: {op: next(q) for op in pairs} for x, pairs in self._pairs.items()}


def _steps_to(state: State, came_by: dict[State, Step | None]) -> list[Step]:
    steps = []
    while step := came_by[state]:
        steps.append(step)
        state = step.state
    return steps[::-1]
