"""The exploration bonus for counts with a learned affordance set."""

import numpy as np

from ...envs.simulators.experience import FeatureTask
from ...store.arrays import Arrays, Stateful
from ..counts.sparse import cells_of, distinct
from ..counts.tabular import Tally


def context_features(count: int, most_paired: int) -> tuple[np.ndarray, ...]:
    """The two features of each kind of context; the same twice for a single one."""
    return np.triu_indices(count) if count <= most_paired else np.diag_indices(count)


class ContextBonus(Stateful):
    """Counts each option's tries in each context: the values of one feature, or of two.

    Preconditions are mostly about few features. So a try teaches the more, the less its option was
    tried in the state's contexts, and a skill that has failed everywhere gets a new chance wherever
    two values first meet.

    Attributes:
        practice: An option's bonus is halved by this many successes, if it is above 0. Discovered
            options learn from their successes, and the easy ones would otherwise get nearly all.
    """

    STATE = ("_tries", "_has_worked", "_pruned_bonus", "_exploration", "_k")
    STATE += ("_paired", "_successes", "practice")

    practice = 0.0

    def __init__(
        self, task: FeatureTask, paired: int, pruned_bonus: float, exploration: float, k: float
    ) -> None:
        """
        Args:
            task: The sizes.
            paired: The most features of which each two form a context.
            pruned_bonus: The least share of its bonus that a pruned pair keeps.
            exploration: The setting of that name.
            k: The threshold of the affordance set.
        """
        self._options, self._paired = task.num_options, paired
        self._offsets, self._values = task.offsets, sum(task.sizes)
        self._pruned_bonus, self._exploration, self._k = pruned_bonus, exploration, k
        self._successes = np.zeros(self._options)
        self._tries, self._has_worked = Tally(width=1), np.zeros(self._options, bool)
        self.restored()

    @classmethod
    def of(cls, task: FeatureTask, saved: Arrays) -> "ContextBonus":
        settings = (saved[name].item() for name in ("paired", "pruned_bonus", "exploration", "k"))
        bonus = cls(task, *settings)
        bonus.restore(saved)
        return bonus

    def restored(self) -> None:
        self._pairs = context_features(len(self._offsets), self._paired)
        self.width = len(self._pairs[0])

    def add(
        self, states: np.ndarray, option: np.ndarray, tries: np.ndarray, completions: np.ndarray
    ) -> None:
        """Counts the tries of N pairs, whose features are `states` [N, F]."""
        keys = self._contexts(states) * self._options + option[:, None]
        self._tries.add(keys.ravel(), [np.repeat(tries, self.width)])
        self._has_worked[option[completions > 0]] = True

    def add_successes(self, option: np.ndarray) -> None:
        self._successes += np.bincount(option, minlength=self._options)

    def forget(self, keep: np.ndarray) -> None:
        self._tries.sums *= keep[self._tries.keys % self._options, None]

    def bonus(
        self, states: np.ndarray, tries: np.ndarray, affordable: np.ndarray, chance: np.ndarray
    ) -> np.ndarray:
        """[N, O]: about the number of a pair's untried contexts, and falling with its own tries.

        A pruned pair gets a share of that: the more, the nearer its `chance` is to the threshold,
        and the less if its option has shown where it does work. Once no context is new, all pairs
        go by their own tries alike, counted from 1 / `exploration`. So pruning puts the tries in
        order, and holds no pair back for good.
        """
        contexts, which = distinct(self._contexts(states))
        places, cells = cells_of(self._tries.keys, contexts, self._options)
        table = np.ones((len(contexts), self._options), np.float32)
        table[cells] = 1 / (1 + self._tries.sums[places, 0]) ** 2
        rarity = table[which]
        untried = rarity.sum(axis=1) / np.sqrt(1 + tries)
        least = self._pruned_bonus ** (1 + self._has_worked)
        nearness = np.maximum(chance / (self._k or 1), least)
        share = np.where(affordable, 1, np.minimum(nearness, 1))
        if not self._exploration:  # then only a wholly new context earns a pruned pair a try
            share = share * (affordable | (rarity == 1).any(axis=1))
        bonus = np.maximum(share * untried, self._exploration / (1 + self._exploration * tries))
        return bonus / (1 + self._successes / self.practice) if self.practice else bonus

    def _contexts(self, states: np.ndarray) -> np.ndarray:
        values = states + self._offsets
        return values[:, self._pairs[0]] * self._values + values[:, self._pairs[1]]
