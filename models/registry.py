"""From the values of `--model` and `--classifier` to classes. Imports JAX only when asked to."""

import importlib
import inspect
from collections.abc import Callable
from typing import Any

from ..envs import Task, UsageError
from ..envs.inputs import unknown
from ..envs.references import is_reference, load_reference, own_class
from .interface import Classifier, OptionModel, Training
from .planning.iteration import Planner, ValueIteration
from .settings import Planning

NETWORKS = ("linear", "mlp")
FACTORED = "factored"
BUILT_IN = (*NETWORKS, "tabular", FACTORED)
VALUE_ITERATION, FITTED, Q_LEARNING = PLANNERS = "value-iteration", "fitted", "q-learning"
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
    """For a model that is a table of pairs."""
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
        module = f".{'networks' if name in NETWORKS else 'counts'}.{name}"
        return getattr(importlib.import_module(module, __package__), name.title() + kind)
    if not is_reference(name):
        raise unknown(kind.lower(), name, [*BUILT_IN, "FILE.py:CLASS"])
    return own_class(name, f"a {kind.lower()}", ("update", _METHODS[kind], "save", "restore"))
