"""Option models, affordance classifiers, exact models and value iteration."""

from .interface import Classifier, Forecast, OptionModel, Prediction, Training
from .planning.iteration import PartialModel, Plan, Planner, value_iteration
from .stored.interface import LearnedModel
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
    "measure_policy",
    "value_iteration",
]
