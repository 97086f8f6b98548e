"""With networks the learner has planned already, so the evaluator only reads the result."""

from collections.abc import Iterator

import numpy as np

from ...models.interface import Arrays, unnest
from ...store.logs import Row


class PublishedPlan:
    def __init__(self, set_name: str) -> None:
        self._name = set_name

    def solve(self, knowledge: Arrays) -> Iterator[tuple[str, Arrays, Row]]:
        costs = {name: int(cost) for name, cost in unnest("costs", knowledge).items()}
        yield self._name, knowledge | {"set_name": np.array(self._name)}, costs
