"""The stored model of a simulator."""

from collections import Counter
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from ...envs import Simulator, UsageError
from ...envs.simulators.experience import Features
from ...envs.simulators.simulator import PURSUIT
from ...store.arrays import Arrays
from ..affordances import PRIOR_TRIES, Affords
from ..counts.filling import Table
from ..counts.q_function import CountsPlan
from ..interface import Forecast
from ..learner import ModelLearner
from ..plan import Problems, RulesPlan
from ..planning.goals import conditions_for, toward
from ..planning.iteration import backup
from ..planning.search import Search
from ..rules.described import Rules, described
from ..rules.language import all_hold, applied, paid
from ..rules.rulebook import Rulebook
from .interface import LEAST_CHANCE, LearnedModel, no_way

STARTS = 64  # known states from which a way to a goal is looked for


class RulesModel(LearnedModel[Simulator]):
    """A simulator's rules and counts.

    Attributes:
        features: The names of the features, given or discovered.
        intents: The names of the intents.
        rules: What each option does where. It prints as text, and is a list of records.
    """

    def __init__(
        self, domain: Simulator, policy: Arrays, learner: ModelLearner, fixed: Affords | None
    ) -> None:
        super().__init__(domain)
        self._learner, self._solution, self._book = (
            learner,
            learner.solve(fixed),
            learner.rules.rulebook,
        )
        self._q_function = self._solution.plan.q_function(domain.task, fixed)
        self._policy = {x: array for x, array in policy.items() if x not in ("states", "chance")}
        self.features = list(domain.sizes)
        self.intents = [name for name in domain.intents if name != PURSUIT]
        self.rules: Rules = described(self._book, self.options)

    @property
    def rulebook(self) -> Rulebook:
        """The rules by the indices of their terms, as they are planned with."""
        return self._book

    def toward(self, goal: Callable[[Any], bool]) -> Arrays:
        """By all that the model knows, also of pairs that are pruned."""
        plan, seen = self._solution.plan, self._learner.counts.states.rows
        plan = plan._replace(goal=conditions_for(goal, self.domain, seen[:, : len(self.features)]))
        if not plan.goal:
            raise no_way(seen=False)
        has_way = False
        if plan.table and self._solution.solved:
            table, has_way = _table_toward(plan, plan.table, self._solution.solved.table)
            plan = plan._replace(table=table)
        if not (has_way or self._search_has_way(plan, seen)):
            raise no_way(seen=True)
        return self._policy | plan.arrays()

    def _search_has_way(self, plan: RulesPlan, seen: np.ndarray) -> bool:
        """Whether the rules may lead to the goal from some known state that does not meet it."""
        starts, problems = seen[~_meets(plan, seen)], Problems(plan, self.domain.discount, True)
        if not len(starts) or not plan.conduct.budget:
            return bool(len(seen)) and not len(starts)
        problem = problems.bold or problems.careful
        assert problem
        some, budget = starts[:: len(starts) // STARTS + 1], plan.conduct.budget
        # A search whose budget ran out has not shown that there is no way.
        return any((search := Search(problem, budget)).q(x) or search.ran_out for x in some)

    def _affordable(self, state: Any) -> np.ndarray:
        values = self._q_function.anew(np.random.default_rng(0)).at(self._state(state))
        return values.affordable & ((values.chance > 0) | (not self._book.is_cautious))

    def _predict(self, state: Any, option: int) -> Forecast | None:
        """By the pair's own tries, topped up by its rule if they are few."""
        counts, here = self._learner.counts, np.array([self._state(state)])
        solved = self._solution.solved
        outcomes = (
            solved.table.outcomes if solved and self._learner.own_model else counts.outcomes()
        )
        key = counts.states.find(here)[0] * len(self.options) + option
        own = outcomes.where(counts.record.keys[outcomes.pair] == key)
        tries = float(counts.record.sums[own.pair[0], 0]) if len(own.pair) else 0.0
        ways = list(
            zip(counts.states.rows[own.final], own.count, own.duration, own.reward, strict=True)
        )
        rule = self._book.estimate(here).rule[0, option]
        is_trusted = self._book.learned[option].is_reliable or not solved
        lent = min(self._book.tries[rule], PRIOR_TRIES) - tries
        if lent > 1e-6 and is_trusted and self._learner.plans_by_rules:
            for x in self._book.rules[rule].outcomes:
                after = applied(x.effects, here, self._book.sizes)
                reward = x.own_reward + paid(self._book.payments, here, after)[0]
                ways.append((after[0], lent * x.chance, x.duration, reward))
        if not ways:
            return None
        finals, count, duration, reward = map(np.array, zip(*ways, strict=True))
        share, chances = count / count.sum(), Counter[Features]()
        for final, chance in zip(finals[:, : len(self.features)].tolist(), share, strict=True):
            chances[tuple(final)] += chance
        likely = [
            (self.domain.named(x), min(float(p), 1.0))
            for x, p in chances.items()
            if p >= LEAST_CHANCE
        ]
        return Forecast(likely, float(share @ duration), float(share @ reward), tries)

    def _state(self, state: Any) -> Features:
        """As at the start of an episode, when no intent has been completed yet."""
        if not isinstance(state, Mapping) or state.keys() != self.domain.sizes.keys():
            raise UsageError(f"A state is a dictionary of: {', '.join(self.domain.sizes)}.")
        return (*self.domain.in_order(state), *[0] * len(self._book.remembered))


def _meets(plan: RulesPlan, states: np.ndarray) -> np.ndarray:
    """[N]: whether each state meets the plan's goal."""
    return np.any([all_hold(conditions, states) for conditions in plan.goal or ()], axis=0)


def _table_toward(plan: RulesPlan, values: CountsPlan, table: Table) -> tuple[CountsPlan, bool]:
    """The table's values for the plan's goal, and whether it knows any way there."""
    (counts, outcomes, _), count = table, len(values.pairs.key)
    reached, (known, model) = _meets(plan, values.states), counts.model(outcomes)
    arrival = outcomes.by_pair(outcomes.discount * reached[outcomes.final], count)[known]
    model, found = toward(model, reached, arrival / outcomes.by_pair(1.0, count)[known])
    value, chosen = np.full(count, np.nan), np.zeros(count, bool)
    value[known] = backup(model, found.values)
    chosen[known] = (found.policy[model.state] == model.option) & (value[known] > 0)
    pairs = values.pairs._replace(value=value, recovered=chosen, stuck=np.zeros(count))
    return values._replace(pairs=pairs, floor=0.0), bool(found.values[~reached].any())
