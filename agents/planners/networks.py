"""With networks the learner has planned already, so the evaluator only reads the result."""

from collections.abc import Iterator

import numpy as np

from ...models.affordances.interface import Affords
from ...models.interface import Arrays, unnest
from ...store.logs import Row
from ..notes import Notes


class PublishedPlan:
    def __init__(self, set_name: str, fixed: Affords | None, notes: Notes) -> None:
        self._name, self._fixed, self._notes = set_name, fixed, notes

    def solve(self, knowledge: Arrays) -> Iterator[tuple[str, Arrays, Row]]:
        costs = {name: int(cost) for name, cost in unnest("costs", knowledge).items()}
        plan = knowledge | {"set_name": np.array(self._name)}
        yield self._name, plan | {"notes": self._notes(plan, self._fixed)}, costs
