"""Option models, affordance classifiers, exact models and value iteration."""

from .interface import Classifier, OptionModel, Prediction, Training
from .planning.iteration import PartialModel, value_iteration
from .truth.exact import exact_model
from .truth.performance import measure_policy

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
