"""Rates of a domain's achievements over episodes, and the score that sums them up."""

from collections.abc import Sequence

import numpy as np

from ...envs.simulators.experience import Experience
from ...envs.simulators.simulator import Simulator
from ...models.intervals import CONFIDENCE
from ...store.arrays import Stateful
from ...store.logs import Row
from .figures import figure

RESAMPLES = 1000  # of the episodes, for the score's interval


def score(rates: np.ndarray) -> float:
    """The geometric mean of the rates in percent, each raised by one. Rare ones weigh most."""
    return float(np.expm1(np.log1p(100 * rates).mean()))


class Achievements(Stateful):
    """Counts episodes, and those with each achievement: a feature that is not zero at the end."""

    STATE = OPTIONAL = ("_achievements",)

    def __init__(self, simulator: Simulator) -> None:
        self._names = simulator.achievements
        self._columns = [list(simulator.sizes).index(name) for name in self._names]
        self._achievements = np.zeros(1 + len(self._names), int)  # the episodes come first

    def achieved(self, rows: Experience) -> np.ndarray:
        """[E, A]: the achievements of each episode that ends in these rows."""
        return rows.next_features[rows.terminal | rows.truncated][:, self._columns] > 0

    def add(self, rows: Experience) -> None:
        achieved = self.achieved(rows)
        self._achievements += [len(achieved), *achieved.sum(axis=0)]

    def figures(self) -> dict[str, float]:
        """By column of a log."""
        if not (self._names and self._achievements[0]):
            return {}
        rates = self._achievements[1:] / self._achievements[0]
        named = {f"achieved_{name}": rate for name, rate in zip(self._names, rates, strict=True)}
        return {key: round(float(x), 6) for key, x in ({"score": score(rates)} | named).items()}


def achievement_figures(episodes: Sequence[Experience], simulator: Simulator) -> Row:
    """Each achievement's rate, and the score with a bootstrap interval. Empty if there are none."""
    tally, rows = Achievements(simulator), Experience.joined(episodes)
    tally.add(rows)
    if not (row := tally.figures()) or len(episodes) < 2:
        return row
    achieved, rng = tally.achieved(rows), np.random.default_rng(0)
    scores = [score(rng.choice(achieved, len(achieved)).mean(axis=0)) for _ in range(RESAMPLES)]
    low, high = np.quantile(scores, [(1 - CONFIDENCE) / 2, (1 + CONFIDENCE) / 2])
    return figure("score", row["score"], min(low, row["score"]), max(high, row["score"])) | row
