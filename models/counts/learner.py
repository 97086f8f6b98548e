"""Counts, their affordances and their values together: what is learned, and the plan from it."""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from ...envs import UsageError
from ...envs.simulators.experience import Experience, FeatureTask
from ...store.arrays import Arrays, Stateful, unnest
from ..affordances.interface import AffordanceModel, Affords, FixedSet
from ..affordances.recovery import pays
from ..affordances.regression import Regression
from ..discovery.rewards import gains
from ..exploration.contexts import ContextBonus
from ..exploration.routes import onward_bonus
from ..planning.iteration import Plan
from ..settings import Counting, Learning
from ..totals import Evidence, Totals, first_tries, value_of_repeating
from ..values.interface import ModelFree, ValueLearner, Values
from ..values.planned import onward_values
from .features import FeatureCounts, Outcomes
from .own import OwnClassifier, OwnModel
from .q_function import CountsPlan, CountsQFunction, Pairs, SetSurvey
from .sharing import shared

ROUNDING = 1e-9  # of a value: a smaller advantage is none


class Solution(NamedTuple):
    plan: CountsPlan
    survey: SetSurvey
    outcomes: Outcomes
    values: Values
    costs: Plan  # summed over the plans that recovery took

    @property
    def usable(self) -> np.ndarray:
        return self.survey.affordable | self.plan.pairs.recovered

    @property
    def set_size(self) -> int:
        return self.survey.set_size + int(self.plan.pairs.recovered.sum())


class CountsLearner(Stateful):
    """The learner updates one, and the evaluator and `load_model` restore one to plan with it."""

    STATE = ("counts", "classifier", "contexts", "values", "totals", "_recovered")
    STATE += ("own_model", "own_classifier")

    own_model: OwnModel | None = None
    own_classifier: OwnClassifier | None = None
    usual_reward = 0.0  # what a step brings anyway, where discovery has found that out

    def __init__(
        self,
        task: FeatureTask,
        learning: Learning,
        counting: Counting,
        values: ValueLearner,
        totals: Totals,
        exploration: float,
    ) -> None:
        self.task, self._learning, self.totals = task, learning, totals
        self._value_learner = values
        self.values = values if isinstance(values, ModelFree) else None  # those that are kept
        self.counts = FeatureCounts(task, learning.significance)
        self.classifier = Regression(task, learning.threshold, counting.prior_tries)
        self.contexts = ContextBonus(
            task, counting.paired_features, counting.pruned_bonus, exploration, learning.threshold
        )
        self._counting = counting
        self._recovered = np.zeros(0, np.int64)  # the keys of pairs that the actors' plan took back

    def update(self, batch: Experience, with_contexts: bool = True) -> tuple[np.ndarray, dict]:
        """Returns the ids of the rows' states, and what a user's model and classifier report."""
        rows = self.counts.update(batch, first_tries(batch))
        self.totals.add(batch)
        if with_contexts:
            completed = batch.completed.any(axis=1)
            self.contexts.add(batch.features, batch.option, np.ones(batch.size), completed)
            # The reward's option always completes its intent, also where it does nothing.
            did_something = (batch.features != batch.next_features).any(axis=1)
            did_something |= gains(batch, self.usual_reward) > 0
            self.contexts.add_successes(batch.option[completed & did_something])
        if self.values:
            self.values.update(rows.rows(~batch.cut))
        return rows.state, {name: part.update(batch) for name, part in self._own_parts().items()}

    def were_affordable(
        self, batch: Experience, ids: np.ndarray, planned: Pairs, fixed: Affords | None
    ) -> np.ndarray:
        """[N]: whether each row's pair is in the set of a plan. `ids` are as `update` gave them."""
        own = planned.at(ids.astype(np.int64) * self.task.num_options + batch.option)
        record = own.tries[:, None], own.completions[:, None]
        affordable, _ = self._affordances(fixed).estimate(batch.features, *record)
        return affordable[np.arange(batch.size), batch.option] | own.recovered

    def forget(self, keep: np.ndarray) -> None:
        """Each option's tries so far are to count for `keep` [O] of what they did."""
        for part in filter(None, (self.counts, self.contexts, self.values)):
            part.forget(keep)

    def inherit(self, arrays: Arrays) -> None:
        """Takes over another run's counts, loosely, since the world may have changed."""
        self.counts.restore(unnest("counts", arrays))
        if np.any(self.counts.states.rows >= self.task.sizes):
            raise UsageError(
                "The other run has seen features that are outside this domain's sizes."
            )
        self.counts.loosen(self._learning.inherited_tries)
        for name, part in self._own_parts().items():
            part.restore(unnest(f"own_{name}", arrays))
        if self.values:
            self.values.restore(unnest("values", arrays))
            self.values.forget(np.zeros(self.task.num_options))
        (state, option), record = self.counts.pairs, self.counts.record.sums
        self.contexts.add(self.counts.states.rows[state], option, *record.T[:2])
        for _ in range(self._counting.first_fits):
            self.fit()

    def fit(self) -> float:
        """Brings the classifier up to date, and returns its loss."""
        (state, option), record = self.counts.pairs, self.counts.record.sums
        states, (tries, completions) = self.counts.states.rows[state], record.T[:2]
        return self.classifier.fit(states, option, tries, completions, self._counting)

    def q_function(
        self, plan: CountsPlan, fixed: Affords | None, exploring: bool
    ) -> CountsQFunction:
        contexts = self.contexts if exploring and not fixed else None
        options, ids = self.task.num_options, self.counts.states
        return CountsQFunction(plan, options, self._affordances(fixed), contexts, ids)

    def generalised(self) -> FeatureCounts:
        """The counts to plan with. Only our own model can share tries among states."""
        if self.values or self.own_model:
            return self.counts
        return shared(self.counts, self._counting.shared_tries, self._learning.significance)

    def solve(
        self, fixed: Affords | None, exploring: bool = False, counts: FeatureCounts | None = None
    ) -> Solution:
        """Plans over the affordable pairs, and again for as long as pruned ones come back.

        Args:
            fixed: The affordance set, or None for the learned one.
            exploring: Whether the plan is for actors, who also need the way to what is untried.
            counts: The `generalised` ones, in place of its own.
        """
        counts = counts or self.counts
        outcomes = self.own_model.outcomes(counts) if self.own_model else counts.outcomes()
        tries, completions = counts.record.sums.T[:2].copy()
        pairs = Pairs.unplanned(counts.record.keys, tries, completions)
        unplanned = CountsPlan(counts.states.rows, pairs, 0.0)
        survey = self.q_function(unplanned, fixed, exploring).survey()
        usable, iterations, backups = survey.affordable, 0, 0
        if not fixed:
            usable = usable | np.isin(pairs.key, self._recovered)
        while True:
            values = self._value_learner.values(counts, outcomes, usable)
            iterations += values.plan.iterations
            backups += values.plan.backups
            if fixed or not self._learning.recovery or usable.all():
                break
            back = _paying(counts, outcomes, values, self._learning.recovery_margin) & ~usable
            if not back.any():
                break
            usable = usable | back
        state, best = counts.pairs[0], np.full(len(counts.states.rows), -np.inf)
        np.fmax.at(best, state[survey.affordable], values.q[survey.affordable])
        recovered = usable & ~survey.affordable & (values.q > best[state])
        if exploring:
            self._recovered = pairs.key[recovered]
        pairs = pairs._replace(
            recovered=recovered,
            value=np.where(usable | (fixed is None), values.q, np.nan),
            patience=counts.patience(),
            stuck=self._stuck(counts, outcomes),
        )
        if exploring and not self.values:  # only a model can tell the way to what is untried
            pairs = pairs._replace(onward=self._onward(counts, outcomes, survey))
        costs = values.plan._replace(iterations=iterations, backups=backups)
        plan = unplanned._replace(pairs=pairs, floor=values.floor)
        return Solution(plan, survey, outcomes, values, costs)

    def standalone_plan(
        self, solution: Solution, fixed: Affords | None, exploring: bool
    ) -> CountsPlan:
        """A solution's plan, with copies of all else that is needed to act by it."""
        if fixed:
            return solution.plan
        contexts = self.contexts.save() if exploring else None
        plan = solution.plan._replace(classifier=self.classifier.save(), contexts=contexts)
        if own := self.own_classifier:
            return plan._replace(chance=own.chances(plan.states).copy(), threshold=own.k)
        return plan

    def evidence(self, solution: Solution) -> Evidence:
        """What was tried and how it went, for notes and reports."""
        (state, option), states = self.counts.pairs, self.counts.states.rows
        outcomes, values = solution.outcomes, solution.values
        tries, completions, stays, first, first_stays = self.counts.record.sums.T
        surely = _paying(self.counts, outcomes, values, -float(ndtri(self._learning.significance)))
        pairs = {"features": states[state], "option": option, "count": tries}
        pairs |= {"completions": completions, "changed": tries - stays}
        pairs |= {"first": first, "first_changed": first - first_stays}
        pairs["affordable"] = solution.usable
        pairs["advantage"] = np.where(surely, values.q - values.plan.values[state], 0)
        ends = {name: getattr(outcomes, name) for name in ("pair", "count", "duration", "reward")}
        ends["next_features"] = states[outcomes.final]
        return Evidence(pairs, ends, self.totals.save())

    def _affordances(self, fixed: Affords | None) -> AffordanceModel:
        return FixedSet(fixed) if fixed else self.own_classifier or self.classifier

    def _own_parts(self) -> dict[str, OwnModel | OwnClassifier]:
        parts = {"model": self.own_model, "classifier": self.own_classifier}
        return {name: part for name, part in parts.items() if part}

    def _stuck(self, counts: FeatureCounts, outcomes: Outcomes) -> np.ndarray:
        """By a pair's own tries that changed nothing, or else by its option's."""
        state, option = counts.pairs
        stays = outcomes.where((outcomes.final == state[outcomes.pair]) & ~outcomes.ended)
        sums = (stays.by_pair(x, len(state)) for x in (stays.discounted_reward, 1 - stays.discount))
        own = value_of_repeating(*sums, default=np.nan)
        return np.where(np.isnan(own), self.totals.stuck()[option], own)

    def _onward(self, counts: FeatureCounts, outcomes: Outcomes, survey: SetSurvey) -> np.ndarray:
        """What is untried may lie behind a pruned pair, but such a way counts for less."""
        state = counts.pairs[0]
        moves = outcomes.by_pair(outcomes.final != state[outcomes.pair], len(state)) > 0
        share = np.where(survey.affordable, 1, self._counting.pruned_bonus)[outcomes.pair]
        ways = outcomes._replace(discount=outcomes.discount * share).where(moves[outcomes.pair])
        onward, (pairs, model) = np.zeros(len(state)), counts.model(ways)
        onward[pairs] = onward_bonus(model, survey.best_bonus, self._counting.bonus_sweeps)
        return onward


def _paying(counts: FeatureCounts, outcomes: Outcomes, values: Values, margin: float) -> np.ndarray:
    """[N]: the tried pairs whose advantage is above zero by `margin` standard errors."""
    here = values.plan.values[counts.pairs[0][outcomes.pair]]
    rest = onward_values(outcomes, values.plan.values) - here - ROUNDING * abs(here)
    reward = outcomes.discounted_reward
    figures = 1.0, reward + rest, outcomes.squared_reward + 2 * reward * rest + rest**2
    return pays(*(outcomes.by_pair(x, len(values.q)) for x in figures), margin=margin)
