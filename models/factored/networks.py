"""The Haiku functions over features, and how they are trained."""

from collections.abc import Callable, Sequence
from contextlib import nullcontext
from functools import partial
from typing import Any

import haiku as hk
import jax
import jax.numpy as jnp
import numpy as np
import optax

from ...envs import UsageError
from ...store.arrays import Arrays, Stateful
from ..interface import Training
from ..networks.optimizers import Terms
from ..networks.trainer import Trainer, first_weights
from ..settings import Factoring
from .perceptron import Thermometer

ROWS_PER_CALL = 2000


class HaikuLayers:
    """`perceptron.Layers` that make Haiku's modules. First weights are drawn in NumPy, as JAX would
    take seconds to compile that."""

    def __init__(self, factoring: Factoring, seed: int) -> None:
        self.hidden: Sequence[int] = factoring.hidden
        self.gain, self._rng = factoring.direct_gain, np.random.default_rng([seed, *b"layers"])

    def linear(self, name: str, width: int, inputs: Any, start: Any = None) -> Any:
        size = inputs.shape[-1]
        with hk.name_scope(name):
            w = self.table("", "w", size, width, scale=(start is None) / max(size, 1) ** 0.5)
            return inputs @ w + self.table("", "b", width, mean=0 if start is None else start)

    def relu(self, inputs: Any) -> Any:
        return jax.nn.relu(inputs)

    def table(self, module: str, name: str, *shape: int, mean: Any = 0, scale: float = 0) -> Any:
        """A weight of this shape, which begins normally distributed."""

        def draw(shape: Any, dtype: Any) -> Any:
            return self._rng.normal(mean, scale, shape).astype(dtype)

        with hk.name_scope(module) if module else nullcontext():
            return jnp.asarray(hk.get_parameter(name, shape, init=draw))


def sparsity(params: hk.Params, gain: float) -> Any:
    """An L1 prior: most options depend on few features."""
    weights = {name: abs(layer["w"]).sum() for name, layer in params.items() if "w" in layer}
    return sum(x * (gain if "direct" in name else 1) for name, x in weights.items())


def of_option(outputs: jax.Array, option: jax.Array) -> jax.Array:
    """From [B, O] to the K options that each row names [B, K].

    It is no look-up, since XLA's older runtime can abort on the gradient of one.
    """
    return (outputs[:, None] * (option[..., None] == np.arange(outputs.shape[1]))).sum(axis=2)


class FeatureNetwork(Stateful):
    """A `forward` function of features, and the training of its weights on `loss` and a prior."""

    MERGED = ("_trainer",)

    forward: Callable[..., Any]

    def __init__(
        self, sizes: Sequence[int], options: int, training: Training, factoring: Factoring
    ) -> None:
        self.sizes, self.options, self.training = sizes, options, training
        self.code, self.layers = Thermometer(sizes), HaikuLayers(factoring, training.seed)
        network = hk.without_apply_rng(hk.transform(self.forward))
        self.apply = network.apply
        init = partial(first_weights, network, training.seed, *self.inputs())
        optimizer = optax.adam(training.learning_rate)
        self._trainer = Trainer(init, self._terms, optimizer, training.batch_size, ROWS_PER_CALL)

    @property
    def params(self) -> hk.Params:
        return self._trainer.params

    def restore(self, arrays: Arrays) -> None:
        """Weights that an earlier format lacks stay as they are, which at first has no effect."""
        own = self.save()
        if any(own[name].shape != arrays[name].shape for name in own.keys() & arrays.keys()):
            raise UsageError(
                "The stored networks do not fit: the sizes of features or --hidden differ."
            )
        super().restore(own | arrays)

    def inputs(self) -> tuple[np.ndarray, ...]:
        """Arrays of the shapes and types that `forward` takes."""
        return (np.zeros((1, len(self.sizes)), np.int32),)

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
        return self.loss(params, batch, mask) | {
            "_prior": prior[0] * sparsity(params, self.layers.gain)
        }
