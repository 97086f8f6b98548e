"""Planning with a model over the state ids of a table."""

import time
from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

import numpy as np

from ...envs import Affordances
from ...models.interface import Arrays, OptionModel, Prediction, unnest
from ...models.planning.iteration import PartialModel, Plan
from ...store.logs import Row
from ..messages import unpack

PlanningSet = Callable[[Affordances], Affordances]  # from the learner's set


class TableSolution(NamedTuple):
    policy: np.ndarray  # [S]
    affordances: Affordances
    prediction: Prediction


class TablePlanner:
    def __init__(
        self,
        model: OptionModel,
        sets: Mapping[str, PlanningSet],
        plan: Callable[[PartialModel], Plan],
    ) -> None:
        self._model, self._sets, self._plan = model, sets, plan

    def solve(self, knowledge: Arrays) -> Iterator[tuple[str, TableSolution, Row]]:
        self._model.restore(unnest("model", knowledge))
        learned = unpack(unnest("affordances", knowledge))
        for name, planning_set in self._sets.items():
            affordances, start = planning_set(learned), time.perf_counter()
            prediction = self._model.predict(affordances)
            plan = self._plan(prediction.model)
            costs = {
                "affordance_set_size": affordances.size,
                "planning_iterations": plan.iterations,
                "planning_backups": plan.backups,
                "planning_converged": int(plan.converged),
                "planning_seconds": round(time.perf_counter() - start, 5),
            }
            first_affordable = affordances.options[affordances.mask.argmax(axis=1)]
            policy = np.where(plan.policy < 0, first_affordable, plan.policy)
            yield name, TableSolution(policy, affordances, prediction), costs
