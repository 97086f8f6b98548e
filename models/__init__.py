"""Option models, affordance classifiers, exact models and value iteration."""

from importlib import import_module
from pathlib import Path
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
    "load_model",
    "measure_policy",
    "value_iteration",
]


def load_model(directory: str | Path, **objects: Any) -> LearnedModel:
    """The model of a run's last checkpoint, with the affordances of its first planning set.

    Args:
        directory: The run.
        objects: The `env` or `model`, if another process passed them to `run` as objects, or the
            new place of their file.
    """
    # The run's algorithm restores it, and algorithms are built on this package.
    return import_module("tapm.agents.stored_model").stored_model(directory, objects)
