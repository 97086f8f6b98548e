"""The Haiku functions over features, and how they are trained."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import haiku as hk
import jax
import jax.numpy as jnp
import numpy as np
import optax

from ..interface import Arrays, Training
from ..networks.optimizers import Terms
from ..networks.trainer import Trainer
from ..networks.weights import first_weights
from .perceptron import GAIN

ROWS_PER_CALL = 2000


class HaikuLayers:
    """`perceptron.Layers` that make Haiku's modules."""

    def __init__(self, hidden: Sequence[int]) -> None:
        self.hidden = hidden

    def linear(self, name: str, width: int, inputs: Any, start: Any = None) -> Any:
        if start is None:
            return hk.Linear(width, name=name)(inputs)
        zero, bias = hk.initializers.Constant(0), hk.initializers.Constant(start)
        return hk.Linear(width, w_init=zero, b_init=bias, name=name)(inputs)

    def relu(self, inputs: Any) -> Any:
        return jax.nn.relu(inputs)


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
        self.save = self._trainer.save

    @property
    def params(self) -> hk.Params:
        return self._trainer.params

    def restore(self, arrays: Arrays) -> None:
        """Weights that an earlier format lacks stay as they are, which at first has no effect."""
        self._trainer.restore(self.save() | arrays)

    def loss(self, params: hk.Params, batch: Any, mask: jax.Array) -> Terms:
        raise NotImplementedError

    def fit(self, batch: Any, mask: np.ndarray, prior: float = 0.0) -> dict[str, float]:
        """`mask` may hold weights. `prior` is the strength of `sparsity`.

        Returns the terms of the loss, but for those whose names begin with `_`.
        """
        terms = self._trainer.fit((batch, np.full(len(mask), prior, np.float32)), mask)
        return {name: term for name, term in terms.items() if not name.startswith("_")}

    def _terms(self, params: hk.Params, rows: Any, mask: jax.Array) -> Terms:
        batch, prior = rows
        return self.loss(params, batch, mask) | {"_prior": prior[0] * sparsity(params)}
