"""Values by planning with the counts' partial model."""

import numpy as np

from ..counts.features import FeatureCounts, Outcomes
from ..planning.iteration import Planner
from ..planning.solved import Solved
from .interface import Values


class PlannedValues:
    """Has a planner solve the model anew each time, and so keeps no state."""

    def __init__(self, planner: Planner) -> None:
        self._planner = planner

    def values(self, counts: FeatureCounts, outcomes: Outcomes, usable: np.ndarray) -> Values:
        pairs, model = counts.model(outcomes.where(usable[outcomes.pair]))
        plan = self._planner.plan(model)
        targets = outcomes.discounted_reward + onward_values(outcomes, plan.values)
        with np.errstate(invalid="ignore"):
            q = outcomes.by_pair(targets, len(usable)) / outcomes.by_pair(1.0, len(usable))
        q[pairs] = Solved.of(model, plan).ranked_q()
        return Values(q, model.floor, plan)


def onward_values(outcomes: Outcomes, values: np.ndarray) -> np.ndarray:
    """[M]: γ^T V(s′), or 0 after an ending."""
    return outcomes.discount * values[outcomes.final] * ~outcomes.ended
