"""Which options are affordable in a state of a simulator, and which are worth trying there."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from .exploration.experiments import Worth
from .rules.rulebook import Rulebook
from .sets import threshold

Affords = Callable[[np.ndarray], np.ndarray]
"""A fixed set: from states [N, F] to a mask [N, O]."""

PRIOR_TRIES = 8.0  # that the rules count for, until a pair has so many of its own


class Appraisal(NamedTuple):
    """Of O options in N states. Each array is [N, O]."""

    affordable: np.ndarray
    chance: np.ndarray  # of completing an intent
    bonus: np.ndarray  # for exploring


Appraiser = Callable[[np.ndarray, np.ndarray, np.ndarray], Appraisal]
"""From states [N, T], each pair's own tries, and those of them that completed an intent."""


class FixedSet(NamedTuple):
    """Appraises by a set that is given. Its pairs are worth the more, the less they were tried."""

    affords: Affords

    def __call__(self, states: np.ndarray, tries: np.ndarray, completions: np.ndarray) -> Appraisal:
        affordable = self.affords(states)
        return Appraisal(affordable, np.ones(tries.shape), affordable / np.sqrt(1 + tries))


class LearnedSet:
    """Appraises by the belief about each option's conditions, corrected by a pair's own tries."""

    def __init__(
        self,
        book: Rulebook,
        k: float,
        exploration: float,
        appetite: np.ndarray | None = None,
        own_chances: Callable[[np.ndarray], np.ndarray] | None = None,
        by_option: bool = False,
    ) -> None:
        """
        Args:
            book: The beliefs.
            k: A pair is affordable if its chance of completing an intent is above this.
            exploration: The bonus of an untried pair of which the belief is sure.
            appetite: [O]: a factor on each option's bonus; or None if nobody needs a bonus.
            own_chances: A user's classifier, which overrules the belief's chances.
            by_option: Whether states are too many to count, so that an option's tries stand for a
                pair's.
        """
        self._book, self._k, self._exploration = book, k, exploration
        self._appetite, self._own_chances, self._by_option = appetite, own_chances, by_option

    def __call__(self, states: np.ndarray, tries: np.ndarray, completions: np.ndarray) -> Appraisal:
        """The bonus never falls below that of a pair which the belief is sure of, and that goes by
        its tries alone. So beliefs put the tries in order, and hold no pair back for good."""
        estimate = self._book.estimate(states)
        if self._own_chances:
            chance = self._own_chances(states)
        else:
            shrunk = (completions + PRIOR_TRIES * estimate.chance) / (tries + PRIOR_TRIES)
            chance = np.maximum(shrunk, completions / (tries + 1))
        affordable = threshold(chance, self._k)
        if self._appetite is None:
            return Appraisal(affordable, chance, np.zeros(chance.shape))
        worth = self._worth(states, estimate) / (1 + tries)
        if self._by_option:
            tries = tries + self._book.option_tries
        # With no exploration, a pruned pair is tried only for what it may teach the belief.
        rate = np.where(affordable, self._exploration or 0.1, self._exploration)
        worth *= affordable | (tries == 0) | self._by_option | bool(self._exploration)
        return Appraisal(
            affordable, chance, np.maximum(worth, rate / (1 + rate * tries)) * self._appetite
        )

    @cached_property
    def _worth(self) -> Worth:
        return Worth(self._book)


def of_pairs(
    appraise: Appraiser,
    states: np.ndarray,
    option: np.ndarray,
    options: int,
    record: Sequence[np.ndarray] = (),
) -> tuple[np.ndarray, np.ndarray]:
    """[N]: whether each of some pairs is affordable, and its chance of completing an intent.

    There are this many `options`. `record` has the pairs' own tries and completions, if any.
    """
    affordable, chance = np.zeros(len(option), bool), np.zeros(len(option))
    for rows in np.array_split(np.arange(len(option)), len(option) // 1024 + 1):
        own, cells = np.zeros((2, len(rows), options)), (np.arange(len(rows)), option[rows])
        for table, column in zip(own, record, strict=False):
            table[cells] = column[rows]
        appraisal = appraise(states[rows], *own)
        affordable[rows], chance[rows] = appraisal.affordable[cells], appraisal.chance[cells]
    return affordable, chance
