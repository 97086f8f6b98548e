"""Option models, affordance classifiers, exact models and value iteration."""

from .exact import exact_model
from .interface import Classifier, OptionModel, Prediction, Training
from .performance import measure_policy
from .planning import PartialModel, value_iteration

__all__ = [
    "Classifier",
    "OptionModel",
    "PartialModel",
    "Prediction",
    "Training",
    "exact_model",
    "measure_policy",
    "value_iteration",
]
