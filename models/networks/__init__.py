"""Models and classifiers in Haiku, and what trains them."""

import os

import jax

from ..losses import Heads
from .base import NetworkClassifier, NetworkModel
from .built_in import LinearModel, MlpModel

__all__ = ["Heads", "LinearModel", "MlpModel", "NetworkClassifier", "NetworkModel"]

SWITCH = "JAX_CPU_ENABLE_ASYNC_DISPATCH"


def read_dispatch_switch() -> None:
    """Makes JAX compute on the calling thread, if the environment variable `SWITCH` says so.

    JAX does not read that variable itself, and this must precede its first computation. An actor
    waits for each result, and on busy cores, handing the work to another thread and back costs many
    times the work.
    """
    if os.environ.get(SWITCH, "").lower() in ("false", "0"):
        jax.config.update(SWITCH.lower(), False)


read_dispatch_switch()
