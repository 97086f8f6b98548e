"""Planning with counts over a simulator's features."""

import time
from collections.abc import Iterator, Mapping

import numpy as np

from ...models.affordances.interface import Affords
from ...models.counts.learner import CountsLearner
from ...models.format_2 import current_counts
from ...models.interface import Arrays
from ...store.logs import Row
from ..notes import Notes
from .table import planning_costs


class CountsPlanner:
    def __init__(
        self, learner: CountsLearner, sets: Mapping[str, Affords | None], notes: Notes
    ) -> None:
        """A set that is None is the learned one."""
        self._learner, self._sets, self._notes = learner, sets, notes

    def solve(self, knowledge: Arrays) -> Iterator[tuple[str, Arrays, Row]]:
        learner = self._learner
        learner.restore(current_counts(knowledge, learner))
        for name, fixed in self._sets.items():
            start, solution = time.perf_counter(), learner.solve(fixed)
            costs = planning_costs(solution.costs, solution.set_size, start)
            plan = learner.plan_arrays(solution, fixed, exploring=False) | learner.evidence(
                solution
            )
            plan["set_name"] = np.array(name)
            yield name, plan | {"notes": self._notes(plan, fixed)}, costs
