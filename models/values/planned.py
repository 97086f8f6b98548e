"""Values by planning with the counts' partial model."""

import numpy as np

from ...envs import Transitions
from ...store.arrays import Stateful
from ..counts.features import FeatureCounts, Outcomes
from ..planning.iteration import PartialModel, Plan, Planner, backup
from .interface import Values


class PlannedValues(Stateful):
    """It plans anew each time, so it has nothing to learn or to forget."""

    uses_model = True

    def __init__(self, planner: Planner) -> None:
        self._planner = planner

    def update(self, rows: Transitions) -> None:
        pass

    def replay(self, counts: FeatureCounts, outcomes: Outcomes, usable: np.ndarray) -> None:
        pass

    def forget(self, keep: np.ndarray) -> None:
        pass

    def values(self, counts: FeatureCounts, outcomes: Outcomes, usable: np.ndarray) -> Values:
        pairs, model = counts.model(outcomes.where(usable[outcomes.pair]))
        plan = self._planner.plan(model)
        targets = outcomes.discounted_reward + onward_values(outcomes, plan.values)
        with np.errstate(invalid="ignore"):
            q = outcomes.by_pair(targets, len(usable)) / outcomes.by_pair(1.0, len(usable))
        q[pairs] = planned_q(model, plan)
        return Values(q, model.floor, plan)


def onward_values(outcomes: Outcomes, values: np.ndarray) -> np.ndarray:
    """[M]: γ^T V(s′), or 0 after an ending."""
    return outcomes.discount * values[outcomes.final] * ~outcomes.ended


def planned_q(model: PartialModel, plan: Plan) -> np.ndarray:
    """[N]: the backups of a plan's values. Where its planner chose another option, that leads."""
    q, best = backup(model, plan.values), np.full(model.num_states, -np.inf)
    np.fmax.at(best, model.state, q)
    overruled = (plan.policy[model.state] == model.option) & (q < best[model.state])
    return np.where(overruled, best[model.state] + 1e-9 * (1 + abs(best[model.state])), q)
