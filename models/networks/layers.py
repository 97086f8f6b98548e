"""The layers of the built-in networks. Call them inside a Haiku function."""

import math
from functools import partial
from typing import Any

import haiku as hk
import jax
import numpy as np

from ...envs import Task


class Layers:
    """NumPy draws their first weights, which saves compiling JAX's generator at every start."""

    def __init__(self, task: Task, rng: np.random.Generator) -> None:
        self._task, self._rng = task, rng

    def one_hot(self, name: str, width: int, state: jax.Array, option: jax.Array) -> jax.Array:
        """A linear layer on one-hot(s) ⊕ one-hot(o), which comes to two look-ups of a row."""
        states, options = self._task.num_states, self._task.num_options
        draw = partial(self._glorot, fan=states + options + width)
        by_state = hk.get_parameter(f"{name}_by_state", (states, width), init=draw)
        by_option = hk.get_parameter(f"{name}_by_option", (options, width), init=draw)
        bias = hk.get_parameter(f"{name}_bias", (width,), init=_zeros)
        return by_state[state] + (by_option + bias)[option]

    def dense(self, name: str, width: int, inputs: jax.Array) -> jax.Array:
        return hk.Linear(width, w_init=self._glorot, b_init=_zeros, name=name)(inputs)

    def _glorot(self, shape: Any, dtype: Any, fan: int | None = None) -> jax.Array:
        limit = math.sqrt(6 / (fan or sum(shape)))
        return jax.device_put((2 * self._rng.random(shape, np.float32) - 1) * np.float32(limit))


def _zeros(shape: Any, dtype: Any) -> Any:
    return np.zeros(shape, np.float32)
