"""The model of a simulator: rules for any state, counts for those that recur, and their plan."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from scipy.special import ndtri

from ..envs import UsageError
from ..envs.simulators.experience import Experience, FeatureTask
from ..store.arrays import Arrays, Stateful, unnest
from .affordances import Affords, of_pairs
from .counts.features import FeatureCounts
from .counts.filling import Table, filled_in
from .counts.own import OwnClassifier, OwnModel
from .counts.q_function import CountsPlan, Pairs
from .counts.solving import Recovery, SolvedTable
from .exploration.experiments import experiments
from .plan import Conduct, RulesPlan
from .planning.iteration import Plan
from .registry import RULES, VALUE_ITERATION
from .rules.change import Change
from .rules.history import Renaming, Sample, renamed_columns
from .rules.learner import GROWTH, RuleLearner
from .settings import Learning, Planning
from .totals import Evidence, Totals, first_tries
from .values.interface import ModelFree, ValueLearner

FEW_POSSIBLE, FEW_VISITED = 5000, 64  # states, which are then always planned for in a table
MOST_IMAGINED = 200  # unvisited states in a table, where more than a few are possible
NEARLY_ALL = 0.9
NOTHING = 1e-9  # what tries count for once the world has changed
SURVEYED = 256  # states from which the size of the affordance set is estimated, if they are many


class Solution(NamedTuple):
    """A plan, and what the learner knows of how it came about.

    Attributes:
        plan: To act by. It is a `RulesPlan`, or in a world of objects an `ObjectsPlan`.
        set_size: The affordable pairs of the states that are known.
        solved: The table behind the plan, if the states are few.
    """

    plan: Any
    set_size: int
    solved: SolvedTable | None = None

    @property
    def costs(self) -> Plan:
        """Of value iteration. A search is paid for by whoever acts."""
        return (
            self.solved.values.plan if self.solved else Plan(np.zeros(0), np.zeros(0), 0, True, 0)
        )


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
        affordable, chance = of_pairs(
            appraise, states, batch.option, self.task.num_options, own[1:3]
        )
        foreseen = np.where(batch.completed.any(axis=1), chance, 1 - chance)
        loss = {} if fixed else {"affordance_loss": -np.log(np.maximum(foreseen, 1e-3)).mean()}
        return loss | {"masked_share": 1 - (affordable | own.recovered).mean()}

    def update(self, batch: Experience, step: int) -> dict:
        """Takes in tries that were made at this step. Returns what a user's own parts report."""
        sample = Sample(batch, np.ones(batch.size), first_tries(batch), np.full(batch.size, step))
        self._count(sample)
        for change in self.rules.add(sample):
            self._adapt_to(change)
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

    def begin_with(self, sample: Sample) -> None:
        """Takes in tries that were made elsewhere, and have been put into this domain's terms."""
        self.rules.add(sample)
        self._count(sample)

    def take_over(self, old: "ModelLearner", renaming: Renaming) -> None:
        """Begins with the tries that were made under another version of the abstraction."""
        self.begin_with(renaming.of_sample(old.rules.history.everything()))
        self.totals.take_over(old.totals, renaming)
        self._successes = renamed_columns(old._successes, renaming.options)

    def inherit(self, arrays: Arrays) -> None:
        """Takes over what another run has learned, loosely, since the world may have changed."""
        self.rules.inherit(unnest("rules", arrays))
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

    def _adapt_to(self, change: Change) -> None:
        """The option's counts begin again. So do those of the options that have never worked, as
        the change may have opened another way."""
        book, keep = self.rules.rulebook, np.ones(self.task.num_options)
        unknown = [x for x in self.rules.watched if not book.learned[x].belief.successes]
        for option in (x for x in unknown if x != change.option and not book.has_effects(x)):
            self.rules.start_anew(option)
            keep[option] = NOTHING
        keep[change.option] = NOTHING
        for part in filter(None, (self.counts, self.values)):
            part.forget(keep)
        self._count(self.rules.history.of(change.option))

    @property
    def changes(self) -> Sequence[Change]:
        return self.rules.rulebook.changes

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
            going_on = seen[np.unique(self.counts.pairs[0])]  # none can be tried once all is over
            found = experiments(book, going_on, np.random.default_rng(int(self.totals.steps.sum())))
            found = (x._replace(worth=x.worth * plan.appetite[x.option]) for x in found)
            plan = plan._replace(experiments=tuple(found))
        return Solution(plan, size)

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
            most = FEW_POSSIBLE if self._are_few_possible else MOST_IMAGINED
            return filled_in(self.counts, self.rules.rulebook, most)
        return Table(self.counts, self.counts.outcomes())

    def _solve_table(self, plan: RulesPlan, fixed: Affords | None) -> Solution:
        table, learning, exploring = self._table(), self._learning, plan.appetite is not None
        states = table.counts.states.rows
        plan = plan._replace(
            table=CountsPlan(states, Pairs.unplanned(*np.zeros((3, 0))), 0.0),
            conduct=plan.conduct._replace(is_open=table.is_open),
        )
        if self.own_classifier and not fixed:
            plan = plan._replace(chance=self.own_classifier.chances(states).copy())
        margin = learning.recovery_margin if learning.recovery and not fixed else None
        recovery = Recovery(margin, self._recovered[:0] if fixed else self._recovered)
        appraise = plan.appraiser(len(self.task.sizes), fixed)
        solved = SolvedTable.of(table, appraise, self._value_learner, recovery)
        # Only a model can tell the way to what is untried.
        values = solved.plan(bool(fixed), self.totals.stuck(), exploring and not self.values)
        if exploring:
            recovered = values.pairs.key[solved.recovered]
            self._recovered = np.intersect1d(recovered, self.counts.record.keys)
        if exploring and self.values:
            self.values.replay(table.counts, table.outcomes, solved.usable)
        return Solution(plan._replace(table=values), solved.set_size, solved)

    # Accounts of it

    def evidence(self, solution: Solution, fixed: Affords | None) -> Evidence:
        """What was really tried and how it went, for notes and reports."""
        counts, outcomes = self.counts, self.counts.outcomes()
        (state, option), features = counts.pairs, counts.states.rows[:, : len(self.task.sizes)]
        tries, completions, stays, first, first_stays = counts.record.sums.T
        pairs = {"features": features[state], "option": option, "count": tries}
        pairs |= {"completions": completions, "changed": tries - stays}
        pairs |= {"first": first, "first_changed": first - first_stays}
        if solved := solution.solved:
            own = solved.table.counts.record.keys.searchsorted(counts.record.keys)
            pairs["affordable"] = solved.usable[own]
            pairs["advantage"] = solved.advantage(-float(ndtri(self._learning.significance)))[own]
        else:
            appraise, states = (
                solution.plan.appraiser(len(self.task.sizes), fixed),
                counts.states.rows,
            )
            pairs["affordable"], _ = of_pairs(
                appraise, states[state], option, self.task.num_options
            )
            pairs["advantage"] = np.zeros(len(option))
        ends = {name: getattr(outcomes, name) for name in ("pair", "count", "duration", "reward")}
        ends["next_features"] = features[outcomes.final]
        return Evidence(pairs, ends, self.totals.save())
