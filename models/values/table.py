"""Value learners over the state ids of a table: what they must do, and the one with a model."""

from typing import Protocol

import numpy as np

from ...envs import Affordances, Transitions
from ...store.arrays import Stateful
from ..counts.tabular import PairTally
from ..interface import Learnable, OptionModel
from ..planning.iteration import Planner
from ..planning.solved import Solved


class TableValues(Learnable, Protocol):
    def update(self, batch: Transitions, affordable: np.ndarray) -> dict[str, float]:
        """Learns from the rows where `affordable` is true, and returns its losses."""
        ...

    def solve(self, affordances: Affordances) -> Solved:
        """The values of those of the pairs that it knows, and a policy over them."""
        ...

    def loosen(self, weight: float) -> None:
        """Makes all of a pair's tries so far count as `weight` tries, so that news prevails."""
        ...


class ModelBased(Stateful):
    """Learns an option model, and gets values by planning with it."""

    MERGED = ("_model",)

    def __init__(self, model: OptionModel, planner: Planner) -> None:
        self._model, self._planner = model, planner

    def update(self, batch: Transitions, affordable: np.ndarray) -> dict[str, float]:
        return self._model.update(batch, affordable)

    def solve(self, affordances: Affordances) -> Solved:
        prediction = self._model.predict(affordances)
        return Solved.of(prediction.model, self._planner.plan(prediction.model), prediction)

    def loosen(self, weight: float) -> None:
        if isinstance(self._model, PairTally):
            self._model.loosen(weight)
