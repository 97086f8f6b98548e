"""From the values of `--model` and `--classifier` to classes. Imports JAX only when asked to."""

import importlib
from collections.abc import Callable
from typing import Any

from ..envs import Task
from ..envs.inputs import UsageError, unknown
from ..envs.references import is_reference, load_reference
from .interface import Classifier, OptionModel, Training
from .planning.iteration import Planner, ValueIteration

NETWORKS = ("linear", "mlp")
FACTORED = "factored"
FOR_SIMULATORS = ("tabular", FACTORED)
BUILT_IN = (*NETWORKS, *FOR_SIMULATORS)
VALUE_ITERATION, FITTED, Q_LEARNING = PLANNERS = "value-iteration", "fitted", "q-learning"
_METHODS = {"Model": "predict", "Classifier": "scores"}


def model_class(name: str) -> Callable[[Task, Training], OptionModel]:
    return _find(name, "Model")


def classifier_class(name: str) -> Callable[[Task, Training], Classifier]:
    return _find(name, "Classifier")


def planner_class(name: str) -> Callable[[float, int], Planner]:
    """Those that learn values leave nothing to plan but the choice of the best."""
    if name in PLANNERS:
        return ValueIteration
    if not is_reference(name):
        raise unknown("planner", name, [*PLANNERS, "FILE.py:CLASS"])
    if not hasattr(found := load_reference(name), "plan"):
        raise UsageError(f"{name} cannot be a planner: it has no method plan.")
    return found


def is_network(name: str) -> bool:
    """Whether the model or classifier is built on `networks`, and so wants a network's defaults."""
    return name in NETWORKS or (is_reference(name) and hasattr(load_reference(name), "IS_NETWORK"))


def _find(name: str, kind: str) -> Any:
    if name in BUILT_IN:
        module = f".{'networks' if name in NETWORKS else 'counts'}.{name}"
        return getattr(importlib.import_module(module, __package__), name.title() + kind)
    if not is_reference(name):
        raise unknown(kind.lower(), name, [*BUILT_IN, "FILE.py:CLASS"])
    found = load_reference(name)
    for method in ("update", _METHODS[kind], "save", "restore"):
        if not hasattr(found, method):
            raise UsageError(f"{name} cannot be a {kind.lower()}: it has no method {method}.")
    return found
