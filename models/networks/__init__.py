"""Models and classifiers in Haiku, and what trains them."""

import os

import jax

from ..losses import Heads
from .base import NetworkClassifier, NetworkModel
from .built_in import LinearModel, MlpModel

__all__ = ["Heads", "LinearModel", "MlpModel", "NetworkClassifier", "NetworkModel"]

SWITCH = "JAX_CPU_ENABLE_ASYNC_DISPATCH"


def read_dispatch_switch() -> None:
    """Applies a variable that JAX does not read itself. It must precede the first computation.

    An actor waits for each result. Handing the work to another thread and back then costs many
    times the work, if the cores are busy.
    """
    if os.environ.get(SWITCH, "").lower() in ("false", "0"):
        jax.config.update(SWITCH.lower(), False)


read_dispatch_switch()
