"""The built-in networks over a table's states.

The paper's model and classifier are linear in one-hot(s) ⊕ one-hot(o). Those of `--model mlp` have
hidden layers, in which state and option can interact.
"""

import math
from functools import cached_property, partial
from typing import Any

import haiku as hk
import jax
import numpy as np
import optax

from ...envs import Affordances, Task
from ..interface import Prediction
from ..losses import Heads
from ..planning.iteration import PartialModel
from .base import Network, NetworkClassifier, NetworkModel
from .optimizers import LazyAdam, Optimizer

SAFE_TOTAL = 1e-8  # if no softmax has a smaller denominator, single precision will do
NEGLIGIBLE = 1e-17  # beside SAFE_TOTAL; smaller factors would make slow subnormal products
MID_RANGE = 1e15  # in single precision, neither a sum overflows from here nor a product underflows


class BuiltInLayers:
    """The layers of the built-in networks, to be called inside a Haiku function.

    NumPy draws their first weights, which saves compiling JAX's generator at every start.
    """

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


class BuiltIn(Network):
    """A network made of `BuiltInLayers`, whose tables by state let it use `LazyAdam`."""

    @cached_property
    def layers(self) -> BuiltInLayers:
        rng = np.random.default_rng([self.training.seed, *type(self).__name__.encode()])
        return BuiltInLayers(self.task, rng)

    def optimizer(self) -> optax.GradientTransformation | Optimizer:
        return LazyAdam(self.training.learning_rate, self.task.num_states)


class LinearModel(BuiltIn, NetworkModel):
    """The model of `--model linear`."""

    def forward(self, state: jax.Array, option: jax.Array) -> Heads:
        layer = self.layers.one_hot
        return Heads(
            logits=layer("transition", self.task.num_states, state, option),
            duration=1 + jax.nn.relu(layer("duration", 1, state, option)[:, 0]),
            reward=layer("reward", 1, state, option)[:, 0],
        )

    def predict(self, affordances: Affordances) -> Prediction:
        # The logits are a sum, so the softmax factorises and no table of pairs is built:
        # P̂(s′ | s, o) = Eₛ[s, s′] Eₒ[o, s′] / total[s, o], where total = Eₛ Eₒᵀ.
        state, option = affordances.pairs
        duration = 1 + np.maximum(self._scalar_head("duration", state, option), 0)
        reward = self._scalar_head("reward", state, option)

        by_state, by_option = self._tables("transition")
        e_state, e_option = _exp_rows(by_state), _exp_rows(by_option[affordances.options])
        cell = np.flatnonzero(affordances.mask)  # each pair's place in [S, the set's options]
        total = (e_state @ e_option.T).take(cell)

        factors = e_state, e_option * ~self.ended
        if total.min() > SAFE_TOTAL:  # it doubles the speed
            factors = _single_precision(factors[0]), _single_precision(factors[1])
        future = _Future(*factors, cell, scale=self.task.discount**duration / total)

        def probability(pair: np.ndarray, final: np.ndarray) -> np.ndarray:
            column = cell[pair] % len(e_option)
            return e_state[state[pair], final] * e_option[column, final] / total[pair]

        model = PartialModel(self.task.num_states, state, option, reward, future)
        return Prediction(model, duration, reward, probability)

    def _tables(self, layer: str) -> tuple[np.ndarray, np.ndarray]:
        """What each state adds to the layer's output [S, width], and each option [O, width]."""
        by_state, by_option, bias = (
            np.asarray(self.params["~"][f"{layer}_{name}"], float)
            for name in ("by_state", "by_option", "bias")
        )
        return by_state, by_option + bias

    def _scalar_head(self, layer: str, state: np.ndarray, option: np.ndarray) -> np.ndarray:
        by_state, by_option = self._tables(layer)
        return by_state[state, 0] + by_option[option, 0]


class LinearClassifier(BuiltIn, NetworkClassifier):
    def forward(self, state: jax.Array, option: jax.Array) -> jax.Array:
        logits = self.layers.one_hot("intents", self.task.intents.shape[1], state, option)
        return self.training.optimism + logits


class _Future:
    """The discounted value that follows each pair: scale · Σₛ′ Eₛ[s, s′] Eₒ[o, s′] V(s′).

    Single precision is too coarse for V itself. But the sum is linear in V, so each call adds the
    sum for V's change to the last result, and the error that it adds shrinks as V settles.
    """

    def __init__(
        self, e_state: np.ndarray, e_option: np.ndarray, cell: np.ndarray, scale: np.ndarray
    ) -> None:
        self._e_state, self._e_option, self._cell, self._scale = e_state, e_option, cell, scale
        self._last_values, self._last_result = np.zeros(len(e_state)), np.zeros(len(cell))

    def __call__(self, values: np.ndarray) -> np.ndarray:
        self._last_result = self._last_result + self._of(values - self._last_values)
        self._last_values = values.copy()
        return self._last_result

    def _of(self, change: np.ndarray) -> np.ndarray:
        largest = np.abs(change).max()
        unit = largest / MID_RANGE if largest > 0 else 1.0
        in_units = (change / unit).astype(self._e_option.dtype)
        sums = self._e_state @ (self._e_option * in_units).T
        return unit * self._scale * sums.take(self._cell)


def _exp_rows(logits: np.ndarray) -> np.ndarray:
    """Exponentiates logits, shifted so that none overflows, and no product of two underflows."""
    return np.exp(np.maximum(logits - logits.max(axis=1, keepdims=True), -340))


def _single_precision(factor: np.ndarray) -> np.ndarray:
    return np.where(factor < NEGLIGIBLE, 0, factor).astype(np.float32)


class MlpModel(BuiltIn, NetworkModel):
    """The model of `--model mlp`."""

    def forward(self, state: jax.Array, option: jax.Array) -> Heads:
        output = _mlp(self, self.task.num_states + 2, state, option)
        return Heads(output[:, 2:], 1 + jax.nn.softplus(output[:, 0]), output[:, 1])


class MlpClassifier(BuiltIn, NetworkClassifier):
    def forward(self, state: jax.Array, option: jax.Array) -> jax.Array:
        return self.training.optimism + _mlp(self, self.task.intents.shape[1], state, option)


def _mlp(network: BuiltIn, outputs: int, state: jax.Array, option: jax.Array) -> jax.Array:
    layers, width = network.layers, network.training.mlp_width
    embedding = jax.nn.relu(layers.one_hot("embedding", width, state, option))
    hidden = jax.nn.relu(layers.dense("hidden", 2 * width, embedding))
    return layers.dense("output", outputs, hidden)
