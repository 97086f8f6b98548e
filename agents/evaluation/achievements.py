"""Rates of a domain's achievements over episodes, and the score that sums them up."""

import numpy as np

from ...envs.simulators.simulator import Simulator
from ...envs.transitions import check_columns
from ...models.intervals import CONFIDENCE
from ...store.arrays import Stateful
from ...store.logs import Row
from ..messages import ACHIEVED, Block
from .figures import figure

RESAMPLES = 1000  # of the episodes, for the score's interval


def score(rates: np.ndarray) -> float:
    """The geometric mean of the rates in percent, each raised by one. Rare ones weigh most."""
    return float(np.expm1(np.log1p(100 * rates).mean()))


class Achievements(Stateful):
    """Counts episodes, and those with each achievement."""

    STATE = ("_achievements",)

    def __init__(self, simulator: Simulator) -> None:
        self._names = simulator.achievements
        features = () if simulator.achievement_counts else self._names
        self._columns = [list(simulator.sizes).index(name) for name in features]
        self._achievements = np.zeros(1 + len(self._names), int)  # the episodes come first

    def add(self, rows: Block) -> None:
        """Counts the episodes that end in these rows, if their features show the achievements."""
        columns = rows._asdict()
        if self._columns and (ends := columns["terminal"] | columns["truncated"]).any():
            self.count(columns["next_features"][ends][:, self._columns] > 0)

    def count(self, achieved: np.ndarray) -> None:
        """Counts episodes by their flags [E, A]. Raises `MalformedBlock`."""
        check_columns({ACHIEVED: achieved}, {ACHIEVED: (np.bool_, 0, 1, len(self._names))})
        self._achievements += [len(achieved), *achieved.sum(axis=0)]

    def figures(self) -> dict[str, float]:
        """By column of a log."""
        if not (self._names and self._achievements[0]):
            return {}
        rates = self._achievements[1:] / self._achievements[0]
        named = {f"achieved_{name}": rate for name, rate in zip(self._names, rates, strict=True)}
        return {key: round(float(x), 6) for key, x in ({"score": score(rates)} | named).items()}


def achievement_figures(achieved: np.ndarray, simulator: Simulator) -> Row:
    """From the episodes' flags [E, A]: each rate, and the score with a bootstrap interval."""
    if not achieved.size:
        return {}
    (tally := Achievements(simulator)).count(achieved)
    row, rng = tally.figures(), np.random.default_rng(0)
    if len(achieved) < 2:
        return row
    scores = [score(rng.choice(achieved, len(achieved)).mean(axis=0)) for _ in range(RESAMPLES)]
    low, high = np.quantile(scores, [(1 - CONFIDENCE) / 2, (1 + CONFIDENCE) / 2])
    return figure("score", row["score"], min(low, row["score"]), max(high, row["score"])) | row
