"""Option models, affordance classifiers, exact models and value iteration."""

from importlib import import_module
from typing import Any

from .interface import Classifier, OptionModel, Prediction, Training
from .planning.iteration import PartialModel, Plan, Planner, value_iteration
from .stored.interface import Forecast, LearnedModel
from .truth.exact import exact_model
from .truth.performance import measure_policy

__all__ = [
    "Classifier",
    "Forecast",
    "LearnedModel",
    "OptionModel",
    "PartialModel",
    "Plan",
    "Planner",
    "Prediction",
    "Training",
    "exact_model",
    "load_model",  # pyright: ignore[reportUnsupportedDunderAll]
    "measure_policy",
    "value_iteration",
]


def __getattr__(name: str) -> Any:
    """Keeps `tapm.models.load_model` as another name for `tapm.agents.load_model`."""
    if name == "load_model":
        return import_module("tapm.agents").load_model
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
