"""Planning with counts over a simulator's features."""

import time
from collections.abc import Callable, Iterator, Mapping

import numpy as np

from ...models.counts.features import FeatureCounts
from ...models.interface import Arrays, nest
from ...models.planning.advice import AdviceTables, Affords
from ...models.planning.iteration import PartialModel, Plan
from ...store.logs import Row
from .table import planning_costs


class CountsPlanner:
    def __init__(
        self,
        counts: FeatureCounts,
        sets: Mapping[str, Affords | None],
        plan: Callable[[PartialModel], Plan],
    ) -> None:
        """A set that is None is the learned one."""
        self._counts, self._sets, self._plan = counts, sets, plan

    def solve(self, knowledge: Arrays) -> Iterator[tuple[str, Arrays, Row]]:
        counts, classifier = self._counts, self._counts.preconditions
        counts.restore(knowledge)
        states, (_, tries, completions) = counts.states, counts.record()
        works = classifier.likely(states, tries, completions) > classifier.k
        found = {"states": states, "tried": tries > 0, "works": works, **counts.effects(works)}
        for name, fixed in self._sets.items():
            start, solution = time.perf_counter(), {"set_name": np.array(name), "states": states}
            solution |= nest("classifier", classifier.save()) if fixed is None else {}
            affordable = (outlook := counts.outlook(fixed, exploring=False)).affordable
            prediction = counts.predict(affordable)
            plan = self._plan(prediction.model)
            costs = planning_costs(plan, int(np.count_nonzero(affordable)), start)
            solution |= AdviceTables(prediction, np.arange(len(states)), outlook).greedy(plan)
            yield name, solution | nest("learned", found), costs
