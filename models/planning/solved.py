"""A plan together with the value of each pair that it chose among."""

from typing import NamedTuple

import numpy as np

from ..interface import Prediction
from .iteration import PartialModel, Plan, backup


class Solved(NamedTuple):
    """Q of N pairs, ordered by state, and the plan that chooses among them."""

    state: np.ndarray  # [N]
    option: np.ndarray  # [N]
    q: np.ndarray  # [N]
    plan: Plan
    prediction: Prediction | None = None  # of the model that was planned with, if any

    @classmethod
    def of(cls, model: PartialModel, plan: Plan, prediction: Prediction | None = None) -> "Solved":
        return cls(model.state, model.option, backup(model, plan.values), plan, prediction)

    def best_q(self) -> np.ndarray:
        """[N]: the largest Q in each pair's state."""
        best = np.full(len(self.plan.values), -np.inf)
        np.fmax.at(best, self.state, self.q)
        return best[self.state]

    def ranked_q(self) -> np.ndarray:
        """[N]: Q, raised where needed so that acting greedily on it follows the plan's policy."""
        best = self.best_q()
        overruled = (self.plan.policy[self.state] == self.option) & (self.q < best)
        return np.where(overruled, best + 1e-9 * (1 + abs(best)), self.q)
