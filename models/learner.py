"""The model of a simulator: rules for any state, counts for those that recur, and a plan by both."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from scipy.special import ndtri

from ..envs import UsageError
from ..envs.simulators.experience import Experience, FeatureTask
from ..store.arrays import Arrays, Stateful, unnest
from .affordances import Affords, Appraiser
from .counts.features import FeatureCounts, Outcomes
from .counts.filling import Table, filled_in
from .counts.own import OwnClassifier, OwnModel
from .counts.q_function import CountsPlan, CountsQFunction, Pairs, SetSurvey
from .exploration.experiments import experiments
from .exploration.table import onward_bonus
from .plan import Conduct, RulesPlan
from .planning.iteration import Plan
from .registry import RULES, VALUE_ITERATION
from .rules.history import Renaming, Sample, renamed_columns
from .rules.learner import GROWTH, RuleLearner
from .settings import Learning, Planning
from .totals import Evidence, Totals, first_tries, value_of_repeating
from .values.interface import ModelFree, ValueLearner, Values
from .values.planned import onward_values

ROUNDING = 1e-9  # of a value: a smaller advantage is none
FEW_POSSIBLE, FEW_VISITED = 5000, 64  # states, which are then always planned for in a table
MOST_IMAGINED = 200  # unvisited states in a table, where more than a few are possible
NEARLY_ALL = 0.9
PRUNED_WAY = 0.15  # what is left of an exploration bonus behind each pruned pair on the way to it
SURVEYED = 256  # states from which the size of the affordance set is estimated, if they are many


class Solution(NamedTuple):
    """A plan, and what the learner knows of how it came about.

    Attributes:
        plan: To act by. It is a `RulesPlan`, or in a world of objects an `ObjectsPlan`.
        set_size: The affordable pairs of the states that are known.
        costs: Of value iteration, summed over the plans that recovery took.
        table: What it was run on, if the states are few.
        usable: For the table's pairs, whether the plan may take each.
        values: Of the table's pairs.
    """

    plan: Any
    set_size: int
    costs: Plan
    table: Table | None = None
    usable: np.ndarray | None = None
    values: Values | None = None


class ModelLearner(Stateful):
    """The learner updates one, and the evaluator and `load_model` restore one to plan with it.

    Attributes:
        own_model: A user's, which takes the place of the counts' outcomes.
        own_classifier: A user's, which takes the place of the belief's chances.
        learns_options: Whether any option is learned, and so improves with its tries.
        practice: A discovered option's exploration bonus is halved by so many successes, or the
            easy ones would get nearly all the tries that they learn from. With 0 it never is.
    """

    STATE = ("rules", "counts", "values", "totals", "_successes", "_recovered")
    STATE += ("own_model", "own_classifier")

    own_model: OwnModel | None = None
    own_classifier: OwnClassifier | None = None
    learns_options, practice = False, 0.0

    def __init__(
        self,
        task: FeatureTask,
        rules: RuleLearner,
        values: ValueLearner,
        totals: Totals,
        learning: Learning,
        planning: Planning,
        exploration: float,
    ) -> None:
        self.task, self.rules, self.totals, self._value_learner = task, rules, totals, values
        self._learning, self._planning, self._exploration = learning, planning, exploration
        self.values = values if isinstance(values, ModelFree) else None  # those that are kept
        self.counts = FeatureCounts(task, learning.significance)
        self._successes = np.zeros(task.num_options)
        self._recovered = np.zeros(0, np.int64)  # the keys of pairs that the actors' plan took back

    # Learning

    def read(self, arrays: Arrays) -> Experience:
        """A block from arrays that came over the network. Raises `MalformedBlock`."""
        return Experience.checked(arrays, self.task)

    def surprise(
        self, plan: RulesPlan, batch: Experience, fixed: Affords | None
    ) -> dict[str, float]:
        """By column of the log, how well a plan has foreseen tries that it does not know of yet."""
        states, _ = plan.rulebook.states_of(batch)
        appraise = plan._replace(appetite=None).appraiser(len(self.task.sizes), fixed)
        keys = self.counts.states.find(states) * self.task.num_options + batch.option
        own = (
            plan.table.pairs.at(keys)
            if plan.table
            else Pairs.unplanned(keys, 0.0 * keys, 0.0 * keys)
        )
        affordable, chance = _appraised(appraise, states, batch.option, self.task, own[1:3])
        foreseen = np.where(batch.completed.any(axis=1), chance, 1 - chance)
        loss = {} if fixed else {"affordance_loss": -np.log(np.maximum(foreseen, 1e-3)).mean()}
        return loss | {"masked_share": 1 - (affordable | own.recovered).mean()}

    def update(self, batch: Experience, step: int) -> dict:
        """Takes in tries that were made at this step. Returns what a user's own parts report."""
        sample = Sample(batch, np.ones(batch.size), first_tries(batch), np.full(batch.size, step))
        self._count(sample)
        self.rules.add(sample)
        self.totals.add(batch)
        # The reward's option always completes its intent, also where it does nothing.
        usual = self.rules.rulebook.usual_reward * batch.duration
        did_something = (batch.features != batch.next_features).any(axis=1)
        did_something |= batch.reward > usual + 1e-5 * np.abs(usual)
        np.add.at(self._successes, batch.option, batch.completed.any(axis=1) & did_something)
        return {name: part.update(batch) for name, part in self._own_parts().items()}

    def fit(self, growth: float = GROWTH) -> None:
        """Brings the rules up to date, and counts anew if the state has got a further term."""
        if len(self.rules.fit(growth).terms) != self.counts.states.rows.shape[1]:
            self._count_anew()

    def forget(self, keep: np.ndarray) -> None:
        """Each option's tries so far are to count for `keep` [O] of what they did."""
        for part in filter(None, (self.counts, self.rules, self.values)):
            part.forget(keep)

    def take_over(self, old: "ModelLearner", renaming: Renaming) -> None:
        """Begins with the tries that were made under another version of the abstraction."""
        self.rules.add(sample := renaming.of_sample(old.rules.history.everything()))
        self._count(sample)
        self.totals.take_over(old.totals, renaming)
        self._successes = renamed_columns(old._successes, renaming.options)

    def inherit(self, arrays: Arrays) -> None:
        """Takes over what another run has learned, loosely, since the world may have changed."""
        self.rules.inherit(unnest("rules", arrays), self._learning.inherited_tries)
        self.counts.restore(unnest("counts", arrays))
        if np.any(self.counts.states.rows >= self.rules.rulebook.sizes):
            raise UsageError(
                "The other run has seen features that are outside this domain's sizes."
            )
        self.counts.loosen(self._learning.inherited_tries)
        for name, part in self._own_parts().items():
            part.restore(unnest(f"own_{name}", arrays))
        if self.values:
            self.values.restore(unnest("values", arrays))
            self.values.forget(np.zeros(self.task.num_options))

    def _count(self, sample: Sample) -> None:
        before, after = self.rules.rulebook.states_of(sample.rows)
        batch = sample.rows._replace(features=before, next_features=after)
        rows = self.counts.update(batch, sample.is_first, sample.weight)
        if self.values:
            self.values.update(rows.rows(~batch.cut))

    def _count_anew(self) -> None:
        task = replace(self.task, sizes=tuple(self.rules.rulebook.sizes))
        self.counts = FeatureCounts(task, self._learning.significance)
        self._recovered = self._recovered[:0]
        if self.values:
            self.values.clear()
        self._count(self.rules.history.everything())

    def _own_parts(self) -> dict[str, OwnModel | OwnClassifier]:
        parts = {"model": self.own_model, "classifier": self.own_classifier}
        return {name: part for name, part in parts.items() if part}

    # Planning

    def solve(self, fixed: Affords | None, exploring: bool = False) -> Solution:
        """Plans in a table where the states are few, and otherwise leaves it to search.

        Args:
            fixed: The affordance set, or None for the learned one.
            exploring: Whether the plan is for actors, who also need the way to what is untried.
        """
        book, budget = self.rules.rulebook, self._planning.search_budget * self._may_search
        conduct = Conduct.of(self._learning, self._exploration, budget)._replace(
            practises=self.learns_options
        )
        plan = RulesPlan(book, conduct)
        if exploring:
            plan = plan._replace(appetite=1 / (1 + self._successes / (self.practice or np.inf)))
        if not self._may_search or self._has_few_states():
            return self._solve_table(plan, fixed)
        seen = self.counts.states.rows
        some, none = seen[:: len(seen) // SURVEYED + 1], np.zeros((1, self.task.num_options))
        appraise = plan._replace(appetite=None).appraiser(len(self.task.sizes), fixed)
        size = round(appraise(some, none, none).affordable.sum(axis=1).mean() * len(seen))
        if plan.appetite is not None and not fixed:
            found = experiments(book, seen, np.random.default_rng(int(self.totals.steps.sum())))
            found = (x._replace(worth=x.worth * plan.appetite[x.option]) for x in found)
            plan = plan._replace(experiments=tuple(found))
        return Solution(plan, size, Plan(np.zeros(0), np.zeros(0, int), 0, True, 0))

    @property
    def plans_by_rules(self) -> bool:
        return self._learning.model == RULES and not self.values

    @property
    def _may_search(self) -> bool:
        """A user's own planner or classifier knows only tables."""
        is_ours = self._planning.planner == VALUE_ITERATION and not self.own_classifier
        return self.plans_by_rules and is_ours

    @property
    def _are_few_possible(self) -> bool:
        return math.prod(self.rules.rulebook.sizes) <= FEW_POSSIBLE

    def _has_few_states(self) -> bool:
        """Whether a table serves better than a search.

        It does where the states are few, where the tries nearly always arrive in a known one, and
        where they mostly do and the rules are not to be relied on.
        """
        book, visited = self.rules.rulebook, len(self.counts.states.rows)
        if visited <= FEW_VISITED or self._are_few_possible:
            return True
        tries, _, stays, *_ = self.counts.record.sums.T
        changes = max((self.totals.tries.sum() / tries.sum()), 1) * (tries - stays).sum()
        recurring = 1 - visited / max(changes, 1)
        by_option = np.bincount(self.counts.pairs[1], tries - stays, self.task.num_options)
        reliable = by_option @ [x.is_reliable for x in book.learned] / max(by_option.sum(), 1e-9)
        return bool(recurring >= NEARLY_ALL or (recurring >= 0.5 and reliable < NEARLY_ALL))

    def _table(self) -> Table:
        if self.own_model:
            return Table(self.counts, self.own_model.outcomes(self.counts))
        if self.plans_by_rules:
            return filled_in(
                self.counts,
                self.rules.rulebook,
                FEW_POSSIBLE if self._are_few_possible else MOST_IMAGINED,
            )
        return Table(self.counts, self.counts.outcomes())

    def _solve_table(self, plan: RulesPlan, fixed: Affords | None) -> Solution:
        counts, outcomes, is_open = table = self._table()
        tries, completions = counts.record.sums.T[:2].copy()
        pairs = Pairs.unplanned(counts.record.keys, tries, completions)
        unplanned = CountsPlan(counts.states.rows, pairs, 0.0)
        plan = plan._replace(table=unplanned, conduct=plan.conduct._replace(is_open=is_open))
        if self.own_classifier and not fixed:
            plan = plan._replace(chance=self.own_classifier.chances(unplanned.states).copy())
        appraise = plan.appraiser(len(self.task.sizes), fixed)
        survey = CountsQFunction(unplanned, self.task.num_options, appraise, counts.states).survey()
        usable, values = self._recover(table, survey.affordable, is_fixed=bool(fixed))
        state, best = counts.pairs[0], np.full(len(counts.states.rows), -np.inf)
        np.fmax.at(best, state[survey.affordable], values.q[survey.affordable])
        recovered = usable & ~survey.affordable & (values.q > best[state])
        pairs = pairs._replace(
            recovered=recovered,
            value=np.where(usable | (fixed is None), values.q, np.nan),
            patience=counts.patience(),
            stuck=self._stuck(counts, outcomes),
        )
        if plan.appetite is not None:
            self._recovered = np.intersect1d(pairs.key[recovered], self.counts.record.keys)
            if not self.values:  # only a model can tell the way to what is untried
                pairs = pairs._replace(onward=_onward(counts, outcomes, survey))
        plan = plan._replace(table=CountsPlan(unplanned.states, pairs, values.floor))
        size, usable = survey.set_size + int(recovered.sum()), survey.affordable | recovered
        if self.values and plan.appetite is not None:
            self.values.replay(counts, outcomes, usable)
        return Solution(plan, size, values.plan, table, usable, values)

    def _recover(
        self, table: Table, affordable: np.ndarray, is_fixed: bool
    ) -> tuple[np.ndarray, Values]:
        """Plans over the affordable pairs, and again for as long as pruned ones come back.

        Intents are never complete, so pruning by them alone can cost the optimum. By the policy
        improvement theorem it does not, as long as no pruned pair has an advantage.
        """
        (counts, outcomes, _), usable, iterations, backups = table, affordable, 0, 0
        if not is_fixed:
            usable = usable | np.isin(counts.record.keys, self._recovered)
        while True:
            values = self._value_learner.values(counts, outcomes, usable)
            iterations += values.plan.iterations
            backups += values.plan.backups
            if is_fixed or not self._learning.recovery or usable.all():
                break
            back = _paying(counts, outcomes, values, self._learning.recovery_margin) & ~usable
            if not back.any():
                break
            usable = usable | back
        costs = values.plan._replace(iterations=iterations, backups=backups)
        return usable, values._replace(plan=costs)

    def _stuck(self, counts: FeatureCounts, outcomes: Outcomes) -> np.ndarray:
        """By a pair's own tries that changed nothing, or else by its option's."""
        state, option = counts.pairs
        stays = outcomes.where((outcomes.final == state[outcomes.pair]) & ~outcomes.ended)
        sums = (stays.by_pair(x, len(state)) for x in (stays.discounted_reward, 1 - stays.discount))
        own = value_of_repeating(*sums, default=np.nan)
        return np.where(np.isnan(own), self.totals.stuck()[option], own)

    # Accounts of it

    def evidence(self, solution: Solution, fixed: Affords | None) -> Evidence:
        """What was really tried and how it went, for notes and reports."""
        counts, outcomes = self.counts, self.counts.outcomes()
        (state, option), features = counts.pairs, counts.states.rows[:, : len(self.task.sizes)]
        tries, completions, stays, first, first_stays = counts.record.sums.T
        pairs = {"features": features[state], "option": option, "count": tries}
        pairs |= {"completions": completions, "changed": tries - stays}
        pairs |= {"first": first, "first_changed": first - first_stays}
        if (
            (table := solution.table)
            and (values := solution.values)
            and solution.usable is not None
        ):
            own, margin = table.counts.record.keys.searchsorted(counts.record.keys), self._margin
            surely = _paying(table.counts, table.outcomes, values, margin)[own]
            pairs["affordable"] = solution.usable[own]
            pairs["advantage"] = np.where(surely, values.q[own] - values.plan.values[state], 0)
        else:
            appraise = solution.plan.appraiser(len(self.task.sizes), fixed)
            pairs["affordable"] = _appraised(
                appraise, counts.states.rows[state], option, self.task
            )[0]
            pairs["advantage"] = np.zeros(len(option))
        ends = {name: getattr(outcomes, name) for name in ("pair", "count", "duration", "reward")}
        ends["next_features"] = features[outcomes.final]
        return Evidence(pairs, ends, self.totals.save())

    @property
    def _margin(self) -> float:
        return -float(ndtri(self._learning.significance))


def _appraised(
    appraise: Appraiser,
    states: np.ndarray,
    option: np.ndarray,
    task: FeatureTask,
    record: Sequence[np.ndarray] | None = None,
) -> tuple[np.ndarray, np.ndarray]:
    """[N]: whether each of these pairs is affordable, and its chance of completing an intent.

    `record` has the pairs' own tries and completions, if they are counted.
    """
    affordable, chance = np.zeros(len(option), bool), np.zeros(len(option))
    for rows in np.array_split(np.arange(len(option)), len(option) // 1024 + 1):
        own = np.zeros((2, len(rows), task.num_options))
        cells = np.arange(len(rows)), option[rows]
        if record:
            own[(slice(None), *cells)] = [x[rows] for x in record]
        appraisal = appraise(states[rows], *own)
        affordable[rows], chance[rows] = appraisal.affordable[cells], appraisal.chance[cells]
    return affordable, chance


def _onward(counts: FeatureCounts, outcomes: Outcomes, survey: SetSurvey) -> np.ndarray:
    """What is untried may lie behind a pruned pair, but such a way counts for less."""
    state = counts.pairs[0]
    moves = outcomes.by_pair(outcomes.final != state[outcomes.pair], len(state)) > 0
    share = np.where(survey.affordable, 1, PRUNED_WAY)[outcomes.pair]
    ways = outcomes._replace(discount=outcomes.discount * share).where(moves[outcomes.pair])
    onward, (pairs, model) = np.zeros(len(state)), counts.model(ways)
    onward[pairs] = onward_bonus(model, survey.best_bonus)
    return onward


def _paying(counts: FeatureCounts, outcomes: Outcomes, values: Values, margin: float) -> np.ndarray:
    """[N]: the pairs whose advantage, the mean of r + γ^T V(s′) − V(s) over their tries, is above
    zero by `margin` standard errors."""
    here = values.plan.values[counts.pairs[0][outcomes.pair]]
    rest = onward_values(outcomes, values.plan.values) - here - ROUNDING * abs(here)
    reward = outcomes.discounted_reward
    figures = 1.0, reward + rest, outcomes.squared_reward + 2 * reward * rest + rest**2
    count, total, squares = (outcomes.by_pair(x, len(values.q)) for x in figures)
    return total > margin * np.sqrt(np.maximum(squares - total**2 / np.maximum(count, 1e-12), 0))
