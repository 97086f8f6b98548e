"""The Haiku functions over features, and how they are trained."""

from collections.abc import Callable
from functools import partial
from typing import Any

import haiku as hk
import jax
import jax.numpy as jnp
import numpy as np
import optax

from ..interface import Training
from ..networks.optimizers import Terms
from ..networks.trainer import Trainer
from ..networks.weights import first_weights
from .perceptron import GAIN, HIDDEN

ROWS_PER_CALL = 2000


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


def direct_by_case(width: int, case: jax.Array, cases: int) -> jax.Array:
    """`direct` on a one-hot `case`, as a look-up: with hundreds of cases the product is slow."""
    with hk.name_scope("direct"):
        rows = hk.get_parameter("w", (cases, width), init=jnp.zeros)
        return GAIN * (rows[case] + hk.get_parameter("b", (width,), init=jnp.zeros))


def sparsity(params: hk.Params) -> Any:
    """An L1 prior: most options depend on few features."""
    weights = {name: abs(layer["w"]).sum() for name, layer in params.items() if "w" in layer}
    return sum(x * (GAIN if "direct" in name else 1) for name, x in weights.items())


def of_option(outputs: jax.Array, option: jax.Array) -> jax.Array:
    """From [B, O] to the K options that each row names [B, K]."""
    return jnp.take_along_axis(outputs, option, axis=1)


class Network:
    """A Haiku function, its weights, and their training on a `loss` plus the prior."""

    def __init__(
        self, function: Callable[..., Any], inputs: tuple[np.ndarray, ...], training: Training
    ) -> None:
        """`inputs` have the shapes and types that the function takes."""
        transformed = hk.transform(function)
        self.apply = hk.without_apply_rng(transformed).apply
        init = partial(first_weights, transformed, training.seed, *inputs)
        optimizer = optax.adam(training.learning_rate)
        self._trainer = Trainer(init, self._terms, optimizer, training.batch_size, ROWS_PER_CALL)
        self.save, self.restore = self._trainer.save, self._trainer.restore

    @property
    def params(self) -> hk.Params:
        return self._trainer.params

    def loss(self, params: hk.Params, batch: Any, mask: jax.Array) -> Terms:
        raise NotImplementedError

    def fit(self, batch: Any, mask: np.ndarray, prior: float = 0.0) -> dict[str, float]:
        """`mask` may hold weights. `prior` is the strength of `sparsity`."""
        terms = self._trainer.fit((batch, np.full(len(mask), prior, np.float32)), mask)
        return {name: term for name, term in terms.items() if name != "prior"}

    def _terms(self, params: hk.Params, rows: Any, mask: jax.Array) -> Terms:
        batch, prior = rows
        return self.loss(params, batch, mask) | {"prior": prior[0] * sparsity(params)}
