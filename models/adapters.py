"""A user's model or classifier, as the learner runs it: on batches that are all of one shape.

Blocks vary in length with intra-option samples, and are cut where a snapshot falls due. A compiled
`update` would be compiled anew for each length.
"""

from collections import Counter
from collections.abc import Callable
from typing import Any

import numpy as np

from ..envs import Affordances, Transitions
from ..store.arrays import Stateful
from .interface import Classifier, OptionModel, Prediction


class _OneShape(Stateful):
    MERGED = ("_inner",)

    def __init__(self, inner: Any, rows: int) -> None:
        self._inner, self._rows = inner, rows

    def _in_pieces(
        self, update: Callable[[Transitions, np.ndarray], Any], batch: Transitions, mask: np.ndarray
    ) -> dict[str, float]:
        """Fills the last piece with repeats, which are valid rows, and masks them."""
        sums, rows = Counter[str](), Counter[str]()
        for start in range(0, batch.size, self._rows):
            real = np.arange(start, min(start + self._rows, batch.size))
            index, is_real = np.resize(real, self._rows), np.arange(self._rows) < len(real)
            for name, value in (update(batch.rows(index), mask[index] & is_real) or {}).items():
                sums.update({name: float(value) * len(real)})
                rows[name] += len(real)
        return {name: total / rows[name] for name, total in sums.items()}


class OneShapeModel(_OneShape):
    _inner: OptionModel

    def update(self, batch: Transitions, affordable: np.ndarray) -> dict[str, float]:
        return self._in_pieces(self._inner.update, batch, affordable)

    def predict(self, affordances: Affordances) -> Prediction:
        return self._inner.predict(affordances)


class OneShapeClassifier(_OneShape):
    _inner: Classifier

    def update(self, batch: Transitions, mask: np.ndarray) -> dict[str, float]:
        return self._in_pieces(self._inner.update, batch, mask)

    def scores(self, above: float) -> tuple[np.ndarray, np.ndarray]:
        return self._inner.scores(above)
