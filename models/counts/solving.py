"""Planning in a table of pairs: over the affordable ones, and over pruned ones that pay."""

from typing import NamedTuple

import numpy as np

from ..affordances import Appraiser
from ..exploration.table import onward_bonus
from ..totals import value_of_repeating
from ..values.interface import ValueLearner, Values
from ..values.planned import onward_values
from .filling import Table
from .q_function import CountsPlan, CountsQFunction, Pairs, SetSurvey

ROUNDING = 1e-9  # of a value: a smaller advantage is none
PRUNED_WAY = 0.15  # what is left of an exploration bonus behind each pruned pair on the way to it


class Recovery(NamedTuple):
    """How pruned pairs come back.

    Intents are never complete, so pruning by them alone can cost the optimum. By the policy
    improvement theorem it does not, as long as no pruned pair has an advantage.

    Attributes:
        margin: The standard errors by which a pair must pay, or None if no pair comes back.
        so_far: The keys of the pairs that came back the last time, which are taken to again.
    """

    margin: float | None
    so_far: np.ndarray


class SolvedTable(NamedTuple):
    """A table with its values.

    Attributes:
        table: The pairs and their outcomes.
        survey: What the affordance set and the bonus come to in it.
        recovered: [N]: the pruned pairs that are better than all affordable ones of their state.
        values: Of the pairs, with the cost of all the plans that recovery took.
        planned: [N]: the pairs that the last of those plans could choose from.
    """

    table: Table
    survey: SetSurvey
    recovered: np.ndarray
    values: Values
    planned: np.ndarray

    @classmethod
    def of(
        cls, table: Table, appraise: Appraiser, learner: ValueLearner, recovery: Recovery
    ) -> "SolvedTable":
        """Plans over the affordable pairs, and again for as long as pruned ones come back."""
        counts, outcomes, _ = table
        unplanned = CountsPlan(counts.states.rows, _unplanned(table), 0.0)
        survey = CountsQFunction(
            unplanned, counts.task.num_options, appraise, counts.states
        ).survey()
        usable = survey.affordable | np.isin(counts.record.keys, recovery.so_far)
        iterations = backups = 0
        while True:
            values = learner.values(counts, outcomes, usable)
            iterations += values.plan.iterations
            backups += values.plan.backups
            if recovery.margin is None or usable.all():
                break
            if not (back := _paying(table, values, recovery.margin) & ~usable).any():
                break
            usable = usable | back
        state, best = counts.pairs[0], np.full(len(counts.states.rows), -np.inf)
        np.fmax.at(best, state[survey.affordable], values.q[survey.affordable])
        recovered = usable & ~survey.affordable & (values.q > best[state])
        costs = values.plan._replace(iterations=iterations, backups=backups)
        return cls(table, survey, recovered, values._replace(plan=costs), usable)

    @property
    def usable(self) -> np.ndarray:
        """[N]: the pairs that a policy may take."""
        return self.survey.affordable | self.recovered

    @property
    def set_size(self) -> int:
        return self.survey.set_size + int(self.recovered.sum())

    def plan(self, is_fixed: bool, stuck: np.ndarray, with_onward: bool) -> CountsPlan:
        """The numbers to act by.

        Args:
            is_fixed: Whether the set is given, so that a pair outside it is never to be taken.
            stuck: [O]: the value of repeating each option in vain, for pairs with no such try.
            with_onward: Whether to work out the way to exploration bonuses.
        """
        (counts, outcomes, _), values = self.table, self.values
        state, option = counts.pairs
        stays = outcomes.where((outcomes.final == state[outcomes.pair]) & ~outcomes.ended)
        sums = (stays.by_pair(x, len(state)) for x in (stays.discounted_reward, 1 - stays.discount))
        own = value_of_repeating(*sums, default=np.nan)
        pairs = _unplanned(self.table)._replace(
            recovered=self.recovered,
            value=np.where(self.planned | (not is_fixed), values.q, np.nan),
            patience=counts.patience(),
            stuck=np.where(np.isnan(own), stuck[option], own),
        )
        pairs = pairs._replace(onward=self._onward()) if with_onward else pairs
        return CountsPlan(counts.states.rows, pairs, values.floor)

    def advantage(self, margin: float) -> np.ndarray:
        """[N]: how much more than the plan each pair pays, where it does so by `margin` standard
        errors, and elsewhere 0."""
        gain = self.values.q - self.values.plan.values[self.table.counts.pairs[0]]
        return np.where(_paying(self.table, self.values, margin), gain, 0)

    def _onward(self) -> np.ndarray:
        """What is untried may lie behind a pruned pair, but such a way counts for less."""
        counts, outcomes, _ = self.table
        state = counts.pairs[0]
        moves = outcomes.by_pair(outcomes.final != state[outcomes.pair], len(state)) > 0
        share = np.where(self.survey.affordable, 1, PRUNED_WAY)[outcomes.pair]
        ways = outcomes._replace(discount=outcomes.discount * share).where(moves[outcomes.pair])
        onward, (pairs, model) = np.zeros(len(state)), counts.model(ways)
        onward[pairs] = onward_bonus(model, self.survey.best_bonus)
        return onward


def _unplanned(table: Table) -> Pairs:
    record = table.counts.record
    return Pairs.unplanned(record.keys, *record.sums.T[:2].copy())


def _paying(table: Table, values: Values, margin: float) -> np.ndarray:
    """[N]: the pairs whose advantage, the mean of r + γ^T V(s′) − V(s) over their tries, is above
    zero by `margin` standard errors."""
    counts, outcomes, _ = table
    here = values.plan.values[counts.pairs[0][outcomes.pair]]
    rest = onward_values(outcomes, values.plan.values) - here - ROUNDING * abs(here)
    reward = outcomes.discounted_reward
    figures = 1.0, reward + rest, outcomes.squared_reward + 2 * reward * rest + rest**2
    count, total, squares = (outcomes.by_pair(x, len(values.q)) for x in figures)
    return total > margin * np.sqrt(np.maximum(squares - total**2 / np.maximum(count, 1e-12), 0))
