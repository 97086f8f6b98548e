"""The Haiku functions over features, and the trainer that each gets."""

from collections.abc import Callable
from functools import partial
from typing import Any

import haiku as hk
import jax
import numpy as np
import optax

from ..interface import Training
from ..networks.optimizers import Terms
from ..networks.trainer import Trainer
from ..networks.weights import first_weights
from .perceptron import GAIN, HIDDEN

ROWS_PER_CALL = 2048


def torso(code: jax.Array, context: Any = 0.0) -> jax.Array:
    """`context` is added to the first layer."""
    for layer, width in enumerate(HIDDEN):
        code, context = jax.nn.relu(hk.Linear(width, name=f"hidden_{layer}")(code) + context), 0.0
    return code


def head(name: str, width: int, hidden: jax.Array, start: Any = 0.0) -> jax.Array:
    """A linear output that begins at `start`, whatever the input."""
    zero, bias = hk.initializers.Constant(0), hk.initializers.Constant(start)
    return hk.Linear(width, w_init=zero, b_init=bias, name=name)(hidden)


def per_option(options: int, code: jax.Array, start: float = 0.0) -> jax.Array:
    """A number for each option [B, O]: a part that all options share, and one of its own."""
    hidden = torso(code)
    return head("own", options, hidden, start) + head("shared", 1, hidden) + direct(options, code)


def direct(width: int, inputs: jax.Array, name: str = "direct") -> jax.Array:
    """A linear path past the hidden layers. It learns a simple rule from a few examples."""
    return GAIN * head(name, width, inputs)


def sparsity(params: hk.Params, strength: jax.Array) -> jax.Array:
    """An L1 prior: most options depend on few features. `strength` is 1 / the number of rows."""
    weights = {name: abs(layer["w"]).sum() for name, layer in params.items() if "w" in layer}
    return strength * sum(x * (GAIN if "direct" in name else 1) for name, x in weights.items())


def of_option(outputs: jax.Array, option: jax.Array) -> jax.Array:
    """From [B, O] to each row's own option's [B]."""
    return jax.numpy.take_along_axis(outputs, option[:, None], axis=1)[:, 0]


def make_trainer(
    network: hk.Transformed,
    inputs: tuple[np.ndarray, ...],
    loss: Callable[[hk.Params, Any, jax.Array], Terms],
    training: Training,
) -> Trainer:
    """`inputs` have the shapes and types that the network takes."""
    optimizer = optax.adam(training.learning_rate)
    init = partial(first_weights, network, training.seed, *inputs)
    return Trainer(init, loss, optimizer, training.batch_size, ROWS_PER_CALL)
