"""Finding the model, classifier or planner that a setting names, and adapting a user's own.

JAX is imported only if the class that is asked for needs it.
"""

import importlib
import inspect
from collections import Counter
from collections.abc import Callable
from typing import Any

import numpy as np

from ..envs import Affordances, Task, Transitions, UsageError
from ..envs.inputs import unknown
from ..envs.references import is_reference, load_reference, own_class
from ..store.arrays import Stateful
from .interface import Classifier, OptionModel, Prediction, Training
from .planning.iteration import Planner, ValueIteration
from .settings import Planning

NETWORKS = ("linear", "mlp")
RULES, TABULAR = "rules", "tabular"
BUILT_IN = (*NETWORKS, TABULAR, RULES)
VALUE_ITERATION, Q_LEARNING = PLANNERS = "value-iteration", "q-learning"
_METHODS = {"Model": "predict", "Classifier": "scores"}


def model_class(name: str) -> Callable[[Task, Training], OptionModel]:
    return _find(name, "Model")


def classifier_class(name: str) -> Callable[[Task, Training], Classifier]:
    found = _find(name, "Classifier")
    try:
        inspect.signature(found.update).bind("self", "batch", "mask")
    except TypeError:
        raise UsageError(
            f"{name} cannot be a table's classifier: its method must be update(self, batch, mask). "
            "Begin it with `batch = batch.rows(mask)`, since the other rows only fill the batch."
        ) from None
    return found


def make_planner(planning: Planning) -> Planner:
    """The planner that the settings name, for a model that is a table of pairs."""
    name, kind = planning.planner, ValueIteration
    if is_reference(name):
        kind = own_class(name, "a planner", ["plan"])
    elif name != VALUE_ITERATION:
        raise unknown("planner", name, [*PLANNERS, "FILE.py:CLASS"])
    return kind(planning.tolerance, planning.max_iterations)


def is_network(name: str) -> bool:
    """Whether the model or classifier is built on `networks`, and so wants a network's defaults."""
    return name in NETWORKS or (is_reference(name) and hasattr(load_reference(name), "IS_NETWORK"))


def _find(name: str, kind: str) -> Any:
    if name in BUILT_IN:
        module = ".networks.built_in" if name in NETWORKS else f".counts.{name}"
        return getattr(importlib.import_module(module, __package__), name.title() + kind)
    if not is_reference(name):
        raise unknown(kind.lower(), name, [*BUILT_IN, "FILE.py:CLASS"])
    return own_class(name, f"a {kind.lower()}", ("update", _METHODS[kind], "save", "restore"))


class _OneShape(Stateful):
    """Feeds a user's model or classifier with batches that all have one shape.

    Blocks vary in length with intra-option samples, and are cut where a snapshot falls due. A
    compiled `update` would be compiled anew for each length.
    """

    MERGED = ("_inner",)

    def __init__(self, inner: Any, rows: int) -> None:
        self._inner, self._rows = inner, rows

    def _in_pieces(
        self, update: Callable[[Transitions, np.ndarray], Any], batch: Transitions, mask: np.ndarray
    ) -> dict[str, float]:
        """Calls `update` on each piece of the batch, and averages the losses that it returns.

        The last piece is filled up with repeats of its rows, which are masked.
        """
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
