"""Filling in a table of counts by the rules, where its own tries are few or none."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ..affordances import PRIOR_TRIES
from ..rules.language import applied, paid
from ..rules.rulebook import Rulebook
from .features import FeatureCounts, Outcomes
from .sparse import cells_of

NO_TRIES = 1e-9  # in the record of a pair that only the rules speak of
DEEPEST = 64  # options from a visited state


class Table(NamedTuple):
    """Pairs and their outcomes, to plan with.

    Attributes:
        counts: The states, and the record of each pair's own tries.
        outcomes: Of those pairs.
        is_open: Whether the rules lead on to states that the table has no room for.
    """

    counts: FeatureCounts
    outcomes: Outcomes
    is_open: bool = False


def filled_in(counts: FeatureCounts, book: Rulebook, most_imagined: int) -> Table:
    """The counts, with each pair topped up to `PRIOR_TRIES` by its rule, and with the states that
    this leads to. So a pair that has that many tries goes by them alone. Only reliable rules count,
    and it stops once they have led to `most_imagined` states that were never visited.
    """
    own, options = counts.outcomes(), counts.task.num_options
    is_telling = [
        option.is_reliable
        and any(x.effects or x.ends or x.completes or x.reward for x in rule.outcomes)
        for option in book.learned
        for rule in option.rules
    ]
    if not any(is_telling):
        return Table(counts, own)
    result, parts = counts.without_outcomes(), [own._replace(pair=counts.record.keys[own.pair])]
    frontier = expanded = np.union1d(counts.pairs[0], own.final[~own.ended])
    most = len(expanded) + most_imagined
    for _ in range(DEEPEST):
        rule = book.estimate(result.states.rows[frontier]).rule
        tries, (places, cells) = (
            np.zeros(rule.shape),
            cells_of(counts.record.keys, frontier, options),
        )
        tries[cells] = counts.record.sums[places, 0]
        lent = (np.minimum(book.tries[rule], PRIOR_TRIES) - tries) * np.array([*is_telling, 0])[
            rule
        ]
        new = list(_foretold(result, book, frontier, np.where(lent > 1e-6, rule, -1), lent))
        parts += new
        frontier = np.setdiff1d(
            np.concatenate([frontier[:0], *(x.final[~x.ended] for x in new)]), expanded
        )
        expanded = np.concatenate([expanded, frontier])
        if not len(frontier) or len(expanded) > most:
            break
    outcomes = Outcomes(*map(np.concatenate, zip(*parts, strict=True)))
    untried = np.setdiff1d(outcomes.pair, counts.record.keys)
    result.record.add(untried, [np.full(len(untried), NO_TRIES), *np.zeros((4, len(untried)))])
    outcomes = outcomes._replace(pair=result.record.keys.searchsorted(outcomes.pair))
    return Table(result, outcomes.where(outcomes.pair.argsort(kind="stable")), bool(len(frontier)))


def _foretold(
    counts: FeatureCounts, book: Rulebook, ids: np.ndarray, rule: np.ndarray, lent: np.ndarray
) -> Iterator[Outcomes]:
    """The outcomes that each `rule` [N, O] gives its states, as if they were `lent` [N, O] tries.
    In place of a pair's index they have its key. New states are added to the counts."""
    for index in np.unique(rule[rule >= 0]):
        option, _, outcomes, _ = book.rules[index]
        rows = rule[:, option] == index
        before, keys = counts.states.rows[ids[rows]], ids[rows] * counts.task.num_options + option
        for x in (x for x in outcomes if x.duration):
            after = applied(x.effects, before, book.sizes)
            final = counts.states.add(after) if x.effects else ids[rows]
            payment, ones = paid(book.payments, before, after), np.ones(len(keys))
            value = x.own_value + payment * x.discount / counts.task.discount
            ending = final, (x.ends * ones) > 0, lent[rows, option] * x.chance
            means = x.discount * ones, x.duration * ones, x.own_reward + payment, value, value**2
            yield Outcomes(keys, *ending, *means)
