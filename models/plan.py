"""The plan on a simulator, as actors and stored policies get it: the rules, and perhaps a table.

Where states are few, the learner has solved a table of them by value iteration. Where they are not,
and in any state that the table lacks, whoever acts searches by the rules.
"""

import json
import time
from collections.abc import Sequence
from copy import copy
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np

from ..envs.simulators.experience import Features, FeatureTask
from ..store.arrays import Arrays, flatten
from .affordances import Affords, Appraisal, Appraiser, FixedSet, LearnedSet
from .counts.own import SeenChances
from .counts.q_function import CountsPlan, CountsQFunction
from .exploration.experiments import Experiment
from .exploration.recent import RecentTries
from .planning.iteration import below_one
from .planning.problem import NO_OPTION, Problem
from .planning.q_function import ActionValues, Curiosity, Effort, QFunction, patience_for
from .planning.search import Search
from .rules.language import AT_LEAST, IS, Condition, Outcome, Rule, all_hold, conditions_of
from .rules.rulebook import Rulebook
from .settings import Learning

SURE = 0.95  # a condition that is needed with less than this chance is dropped if there is no way
EXPERIMENT_SHARE = 8  # the budget of a search is this many times that for an experiment
SEEN_ENOUGH = 3  # times
KEPT_STATES = 4096  # whose appraisals are remembered


class Conduct(NamedTuple):
    """The settings by which a plan is followed, and what the learner has decided for it.

    Attributes:
        threshold: A pair is affordable above this chance of completing an intent.
        exploration: The bonus of an untried pair of which the belief is sure.
        recovery: Whether a search may use rules that are not affordable.
        significance: The accepted chance of giving up an option that has only had bad luck.
        budget: The most states that a search expands for one decision. With 0 there is no search.
        is_open: Whether the rules lead beyond the table.
        practises: Whether options are learned, so that they need tries whatever the belief says.
    """

    threshold: float
    exploration: float
    recovery: bool
    significance: float
    budget: int
    is_open: bool = False
    practises: bool = False

    @classmethod
    def of(cls, learning: Learning, exploration: float, budget: int) -> "Conduct":
        return cls(
            learning.threshold, exploration, learning.recovery, learning.significance, budget
        )


class RulesPlan(NamedTuple):
    """All that it takes to act.

    Attributes:
        rulebook: The rules and beliefs.
        conduct: How they are used.
        table: The values of its pairs, or None if the states are too many.
        chance: [S, O] for the table's states, by a user's own classifier, if there is one.
        appetite: [O]: a factor on each option's exploration bonus, in a plan for actors.
        experiments: What actors are to search their way to.
        goal: Sets of conditions, of which one is to be met; or None if the plan is for the reward.
    """

    rulebook: Rulebook
    conduct: Conduct
    table: CountsPlan | None = None
    chance: np.ndarray | None = None
    appetite: np.ndarray | None = None
    experiments: tuple[Experiment, ...] = ()
    goal: tuple[tuple[Condition, ...], ...] | None = None

    def appraiser(self, features: int, fixed: Affords | None) -> Appraiser:
        """A `fixed` set is about the domain's own features, which are the first of the terms."""
        if fixed:
            return FixedSet(lambda states: fixed(states[:, :features]))
        conduct, table = self.conduct, self.table
        own = SeenChances(table.states, self.chance) if table and self.chance is not None else None
        exploring = conduct.exploration, self.appetite
        return LearnedSet(self.rulebook, conduct.threshold, *exploring, own, by_option=not table)

    def q_function(self, task: FeatureTask, fixed: Affords | None) -> "RulesQFunction":
        return RulesQFunction(self, task, fixed)

    def arrays(self) -> Arrays:
        planning = json.dumps([self.conduct, self.experiments, self.goal]).encode()
        own = {"kind": "rules", "rulebook": self.rulebook.text, "planning": planning}
        table = self.table.arrays() if self.table else {}
        return table | flatten(own | {"chance": self.chance, "appetite": self.appetite})

    @classmethod
    def of(cls, arrays: Arrays) -> "RulesPlan":
        conduct, experiments, goal = json.loads(arrays["planning"].item())
        return cls(
            rulebook=Rulebook.of(arrays["rulebook"].item()),
            conduct=Conduct(*conduct),
            table=CountsPlan.of(arrays) if "states" in arrays else None,
            chance=arrays.get("chance"),
            appetite=arrays.get("appetite"),
            experiments=tuple(Experiment(x, conditions_of(y), z) for x, y, z in experiments),
            goal=None if goal is None else tuple(map(conditions_of, goal)),
        )


def emboldened(book: Rulebook, rules: Sequence[Rule], sure: float = SURE) -> list[Rule]:
    """The rules, without the conditions that are needed with a chance below `sure`.

    A cautious rulebook does not let go of what an option has always had, only of upper bounds and
    of what was absent.
    """
    firm, beliefs = (AT_LEAST, IS) * book.is_cautious, [x.belief for x in book.learned]
    doubtful = [
        {x for x in each.conditions if each.need(x) < sure and x.test not in firm}
        for each in beliefs
    ]
    return [
        rule._replace(
            conditions=tuple(x for x in rule.conditions if x not in doubtful[rule.option])
        )
        for rule in rules
    ]


def _partial(rule: Rule, book: Rulebook) -> Rule:
    """The rule without the luck of tries that completed no intent.

    Among many options, a search would find one that once had a handy side effect, and keep to it.
    So such an outcome counts only once it has been seen a few times, or is what mostly happens.
    """

    def trusted(outcome: Outcome) -> Outcome:
        if outcome.completes:
            return outcome
        if outcome.chance * rule.tries < SEEN_ENOUGH and (outcome.chance < 0.5 or book.drifting):
            return outcome._replace(effects=(), own_value=min(outcome.own_value, 0))
        return outcome._replace(
            effects=tuple(x for x in outcome.effects if not book.drifts[x.term])
        )

    return rule._replace(outcomes=tuple(map(trusted, rule.outcomes)))


class Problems:
    """What a plan's searches are about. Each is built when it is first needed, and then kept."""

    def __init__(self, plan: RulesPlan, discount: float, keeps_all: bool) -> None:
        """With `keeps_all` no rule is left out, since a fixed set says what is affordable."""
        self._plan, self._book, self._discount = plan, plan.rulebook, below_one(discount)
        self._keeps_all = keeps_all

    @cached_property
    def careful(self) -> Problem | None:
        """That of the plan's reward or goal, by rules that keep to each likely condition."""
        return self._aiming(self._rules)

    @cached_property
    def bold(self) -> Problem | None:
        """The same without the conditions that are still in doubt, if any are."""
        bolder = emboldened(self._book, self._rules)
        return self._aiming(bolder) if bolder != self._rules else None

    @cached_property
    def curious(self) -> Problem:
        """That of getting to the plan's experiments, whose prizes are in their order."""
        over = Condition(len(self._book.terms), "≤", 0)
        goals = [((*x.conditions, over), x.worth) for x in self._plan.experiments]
        return Problem.toward(goals, self._rules, self._book.sizes, self._discount)

    @cached_property
    def _rules(self) -> list[Rule]:
        """Beside a table, only reliable ones. Of those, only what is affordable or seen to pay."""
        plan, book = self._plan, self._book
        rules = [
            x for each in book.learned if each.is_reliable or not plan.table for x in each.rules
        ]
        if self._keeps_all:
            return rules
        recovery, k = plan.conduct.recovery or plan.goal is not None, plan.conduct.threshold
        return [_partial(x, book) for x in rules if recovery or x.completes > k]

    def _aiming(self, rules: Sequence[Rule]) -> Problem | None:
        book = self._book
        if self._plan.goal is not None:
            goals = [(x, 1.0) for x in self._plan.goal]
            return Problem.toward(goals, rules, book.sizes, self._discount)
        outcomes = [x for rule in rules for x in rule.outcomes]
        if not any(x.reward > 0 or (x.ends and book.usual_reward < 0) for x in outcomes):
            return None
        return Problem(rules, book.sizes, self._discount, book.payments, min(book.usual_reward, 0))


class RulesQFunction(QFunction):
    """Looks a state up in the plan's table, and searches where that has nothing to say."""

    def __init__(self, plan: RulesPlan, task: FeatureTask, fixed: Affords | None) -> None:
        self._plan, self._book, self._options = plan, plan.rulebook, task.num_options
        appraise, none = plan.appraiser(len(task.sizes), fixed), np.zeros((1, task.num_options))
        self._table = plan.table and CountsQFunction(plan.table, task.num_options, appraise)
        self._appraised = lru_cache(KEPT_STATES)(
            lambda state: Appraisal(*(x[0] for x in appraise(np.array([state]), none, none)))
        )
        self._is_fixed, self._problems = bool(fixed), Problems(plan, task.discount, bool(fixed))
        self.explores_all = bool(plan.table or fixed or plan.conduct.practises)
        self._begin()

    def anew(self, rng: np.random.Generator) -> "RulesQFunction":
        fresh = copy(self)
        fresh._begin()
        return fresh

    def _begin(self) -> None:
        self._searches: dict[Problem, Search] = {}
        self._barred: set[int] = set()
        self._done = np.zeros(len(self._plan.experiments), bool)
        self._seconds = 0.0
        self._patience: np.ndarray | None = None  # of the last look-up, if a search made it

    def state(self, features: Features, achieved: Sequence[bool]) -> Features:
        return (*features, *(int(achieved[intent]) for intent in self._book.remembered))

    def at(self, state: Features) -> ActionValues:
        if self._table:
            values, conduct = self._table.at(state), self._plan.conduct
            self._patience = None
            if values.informed or not conduct.budget:
                return values
            if (self._table.knows(state) and not conduct.is_open) or not (way := self._way(state))[
                0
            ]:
                return values
            return self._searched(values.affordable, values.chance, *way)
        affordable, chance, _ = self._appraised(state)
        return self._searched(affordable, chance, *self._way(state))

    def curiosity(self, state: Features, recent: RecentTries, least: float) -> Curiosity:
        if self._table:
            return self._table.curiosity(state, recent, least)
        (affordable, chance, bonus), here = self._appraised(state), np.array([state])
        self._patience = self._patience_at(chance)
        option, where = recent.tests(len(state))
        # A test is not worth repeating in a state that has no more of anything.
        covers = (where >= here)[:, ~self._book.drifts].all(axis=1)
        bonus = bonus / (1 + np.bincount(option[covers], minlength=self._options)) ** 2
        worth, onward = np.array([x.worth for x in self._plan.experiments]), np.zeros(self._options)
        for index in np.flatnonzero(~self._done & (worth > max(least, bonus.max()))):
            tested, conditions, _ = self._plan.experiments[index]
            self._done[index] = all_hold(
                conditions, np.vstack([here, where[option == tested]])
            ).any()
        if np.any(worth[~self._done] > max(least, bonus.max())):
            search = self._search(self._problems.curious, is_aim=False)
            search.want(worth * ~self._done)
            for first, value in self._q(search, state).items():
                onward[first] = value
        return Curiosity(affordable, bonus, onward)

    def note_failure(self, state: Features, option: int, times: float) -> None:
        if self._patience is not None and times >= self._patience[option]:
            self._barred.add(option)

    @property
    def effort(self) -> Effort:
        searches = self._searches.values()
        return Effort(
            sum(x.expansions for x in searches), self._seconds, sum(x.ran_out for x in searches)
        )

    def _way(self, state: Features) -> tuple[dict[int, float], float]:
        """The values of the options that begin a way to the reward or the goal, and the best one's
        share of the largest prize. With no way, it drops the doubtful conditions, and failing that
        gives barred options another chance."""
        for name in ("careful", "bold"):
            problem = getattr(self._problems, name)
            if problem and (q := self._q(self._search(problem), state)):
                return q, (max(q.values()) - problem.offset) / problem.worth.max()
        self._barred.clear()
        return {}, 0.0

    def _search(self, problem: Problem, is_aim: bool = True) -> Search:
        """A way to an experiment gets a small budget, and is of no use unless it arrives."""
        if problem not in self._searches:

            def allowed(values: np.ndarray) -> np.ndarray:
                return self._appraised(tuple(values[: len(self._book.terms)].tolist())).affordable

            budget = self._plan.conduct.budget
            limits = (budget, True) if is_aim else (max(budget // EXPERIMENT_SHARE, 1), False)
            self._searches[problem] = Search(problem, *limits, allowed if self._is_fixed else None)
        return self._searches[problem]

    def _q(self, search: Search, state: Features) -> dict[int, float]:
        start = time.perf_counter()
        search.bar(self._barred)
        q = search.q(np.array(state))
        self._seconds += time.perf_counter() - start
        return {option: value for option, value in q.items() if option != NO_OPTION}

    def _patience_at(self, chance: np.ndarray) -> np.ndarray:
        """An option that seems hopeless is not worth a long run of tries either."""
        return patience_for(1 - chance.clip(0.3, 0.9), self._plan.conduct.significance)

    def _searched(
        self, affordable: np.ndarray, chance: np.ndarray, q: dict[int, float], promise: float
    ) -> ActionValues:
        """An affordable option that begins no way gets a value below all that do."""
        least = min(q.values(), default=0.0)
        affordable, value = affordable.copy(), np.where(affordable, least - abs(least) / 2, -np.inf)
        affordable[list(q)], value[list(q)] = True, list(q.values())
        self._patience = patience = self._patience_at(chance)
        return ActionValues(
            affordable, value, chance, patience, np.full(len(value), -np.inf), min(promise, 1)
        )
