"""The exploration bonus where no state comes twice: tries are counted by each feature's value."""

import numpy as np

from ...envs.simulators.experience import Experience, FeatureTask
from ...store.arrays import Stateful


class ValueTries(Stateful):
    """How often each option was tried with each value of each feature, and how it has fared."""

    STATE = ("_by_value", "_totals")

    def __init__(self, task: FeatureTask) -> None:
        self._offsets = task.offsets
        self._by_value = np.zeros((sum(task.sizes), task.num_options), np.float32)
        self._totals = np.zeros((3, task.num_options))  # tries, successes and steps

    def add(self, batch: Experience) -> None:
        np.add.at(self._by_value, (batch.features + self._offsets, batch.option[:, None]), 1)
        columns = np.ones(batch.size), batch.completed.any(axis=1), batch.duration
        np.add.at(self._totals.T, batch.option, np.column_stack(columns))

    def forget(self, keep: np.ndarray) -> None:
        self._by_value *= keep
        self._totals *= keep

    def rarity(self) -> np.ndarray:
        """[values, O]. A try counts for more if the option has seldom succeeded, and is short."""
        tries, successes, steps = self._totals
        worth = ((1 + successes) * (1 + steps / (1 + tries))) ** -0.5
        return (worth / (1 + self._by_value)).astype(np.float32)


def detour_scale(bonus: np.ndarray, share: float) -> float:
    """The c for which the chances min(1, c · bonus) have the mean `share`, in states like these."""
    bonus = np.sort(bonus[bonus > 0])[::-1]
    # If the n largest are certain, the others must make up the rest.
    rest = (share * len(bonus) - np.arange(len(bonus))) / np.cumsum(bonus[::-1])[::-1]
    return float(rest.max(initial=0))
