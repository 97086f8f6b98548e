"""Planning with a model over the state ids of a table."""

import time
from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

import numpy as np

from ...envs import Affordances, Domain
from ...models.interface import Arrays, OptionModel, Prediction, unnest
from ...models.planning.iteration import PartialModel, Plan
from ...store.logs import Row
from ..messages import unpack
from .choices import complete

PlanningSet = Callable[[Affordances], Affordances]  # from the learner's set


class TableSolution(NamedTuple):
    policy: np.ndarray  # [S]
    tied: Affordances | None  # the pairs among which some states draw instead
    affordances: Affordances
    prediction: Prediction


class TablePlanner:
    def __init__(
        self,
        domain: Domain,
        model: OptionModel,
        sets: Mapping[str, PlanningSet],
        plan: Callable[[PartialModel], Plan],
    ) -> None:
        self._domain, self._model, self._sets, self._plan = domain, model, sets, plan

    def solve(self, knowledge: Arrays) -> Iterator[tuple[str, TableSolution, Row]]:
        self._model.restore(unnest("model", knowledge))
        learned = unpack(unnest("affordances", knowledge))
        for name, planning_set in self._sets.items():
            affordances, start = planning_set(learned), time.perf_counter()
            prediction = self._model.predict(affordances)
            plan = self._plan(prediction.model)
            costs = planning_costs(plan, affordances.size, start)
            has_data = bool(knowledge.get("env_steps", True))
            policy, tied = complete(self._domain, affordances, prediction.model, plan, has_data)
            yield name, TableSolution(policy, tied, affordances, prediction), costs


def planning_costs(plan: Plan, set_size: int, start: float) -> Row:
    """Of planning that began at `start`, by `time.perf_counter`."""
    return {
        "affordance_set_size": set_size,
        "planning_iterations": plan.iterations,
        "planning_backups": plan.backups,
        "planning_converged": int(plan.converged),
        "planning_seconds": round(time.perf_counter() - start, 5),
    }
