"""Models and classifiers in Haiku, and what trains them."""

from ..losses import Heads
from .dispatch import read_dispatch_switch
from .gradient import NetworkClassifier, NetworkModel
from .linear import LinearModel
from .mlp import MlpModel

__all__ = ["Heads", "LinearModel", "MlpModel", "NetworkClassifier", "NetworkModel"]

read_dispatch_switch()
