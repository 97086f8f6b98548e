"""Training a Haiku function on any kind of batch, and saving its weights as named arrays."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable
from functools import cached_property
from typing import Any

import haiku as hk
import jax
import jax.numpy as jnp
import numpy as np
import optax

from ...envs import UsageError
from ...store.arrays import Arrays
from ..interface import OPTIMIZER
from .optimizers import Optimizer, Plain, Terms

Loss = Callable[[hk.Params, Any, jax.Array], Terms]
"""From weights, a batch, and the mask [B] of its rows that count, to the terms of the loss."""

WEIGHTS = "weights/"


class Trainer:
    """Holds a network's weights and its optimiser's state, and makes many updates in one call.

    Both are made when first needed, unless they have been restored.
    """

    def __init__(
        self,
        init: Callable[[], hk.Params],
        loss: Loss,
        optimizer: optax.GradientTransformation | Optimizer,
        batch_size: int,
        rows_per_call: int = 12_800,
    ) -> None:
        self._optimizer = optimizer if isinstance(optimizer, Optimizer) else Plain(optimizer)
        self._init, self._loss, self._batch_size = init, loss, batch_size
        self._updates_per_call = max(rows_per_call // batch_size, 1)
        self._compiled = jax.jit(self._updates, donate_argnames=("params", "state"))
        self._state: Any = None

    @cached_property
    def params(self) -> hk.Params:
        """The weights. The next `fit` reuses their memory, so copy what must outlast it."""
        return self._init()

    def fit(self, rows: Any, mask: np.ndarray) -> dict[str, float]:
        """Makes one update for each `batch_size` of the `rows`, in order.

        `rows` is a pytree of arrays [N, ...]. The result is each loss term's mean over the updates.
        This compiles once, whatever N is.
        """
        sums: Counter[str] = Counter()
        capacity = self._updates_per_call * self._batch_size
        for start in range(0, len(mask), capacity):
            part = slice(start, start + capacity)
            batches = jax.tree.map(lambda x, part=part: self._in_batches(x[part]), (rows, mask))
            count = np.int32(math.ceil(len(mask[part]) / self._batch_size))
            self.params, self._state, terms = self._compiled(
                self._optimizer, self.params, self._optimizer_state(), batches, count
            )
            sums.update({name: float(term) for name, term in terms.items()})
        updates = math.ceil(len(mask) / self._batch_size)
        return {name: total / updates for name, total in sums.items()}

    def _in_batches(self, column: np.ndarray) -> np.ndarray:
        """Reshapes [N, ...] to [updates per call, B, ...]. The padding is 0, or False in a mask."""
        padded = np.zeros(
            (self._updates_per_call, self._batch_size, *column.shape[1:]), column.dtype
        )
        padded.reshape(-1, *column.shape[1:])[: len(column)] = column
        return padded

    def _updates(
        self, optimizer: Optimizer, params: hk.Params, state: Any, batches: Any, count: jax.Array
    ) -> tuple[hk.Params, Any, Terms]:
        """Learns from the first `count` batches, and sums their terms."""

        def batch_at(index: Any) -> tuple[Any, jax.Array]:
            return jax.tree.map(lambda column: column[index], batches)

        def update(index: jax.Array, loop: tuple[Any, Terms]) -> tuple[Any, Terms]:
            (carry, sums), (batch, mask) = loop, batch_at(index)

            def objective(params: hk.Params) -> tuple[Any, Terms]:
                terms = self._loss(params, batch, mask)
                return sum(terms.values()), terms

            carry, terms = optimizer.step(carry, objective, batch)
            return carry, {name: sums[name] + term for name, term in terms.items()}

        zeros = dict.fromkeys(jax.eval_shape(self._loss, params, *batch_at(0)), np.float32(0))
        carry, sums = jax.lax.fori_loop(0, count, update, (optimizer.begin(params, state), zeros))
        return *optimizer.end(carry), sums

    def _optimizer_state(self) -> Any:
        if self._state is None:
            self._state = jax.jit(self._optimizer.init)(self.params)
        return self._state

    def save(self) -> Arrays:
        return named_arrays(WEIGHTS, self.params) | named_arrays(OPTIMIZER, self._optimizer_state())

    def restore(self, arrays: Arrays) -> None:
        """Takes up what `save` gave. If that has only weights, the optimiser starts afresh."""
        self.params, self._state = read_params(WEIGHTS, arrays), None
        if any(name.startswith(OPTIMIZER) for name in arrays):
            self._state = read_tree(OPTIMIZER, arrays, like=self._optimizer_state())


def first_weights(network: hk.Transformed, seed: int, *inputs: Any) -> hk.Params:
    """Gives what `network.init` would, without running or compiling the layers.

    Only the shapes of the inputs matter.
    """
    key = np.random.SeedSequence(seed).generate_state(2)  # a JAX key that needs no compiling
    params: dict[str, Any] = {}

    def initialise(*shapes: jax.Array) -> None:
        with jax.ensure_compile_time_eval():  # so the initialisers do run, and give real arrays
            params.update(network.init(key, *shapes))

    jax.eval_shape(initialise, *inputs)
    return params


def named_arrays(prefix: str, tree: Any) -> Arrays:
    """Copies of the tree's leaves, each named by its path."""
    return {
        _name(prefix, path): np.array(jax.random.key_data(leaf) if _is_key(leaf) else leaf)
        for path, leaf in jax.tree.leaves_with_path(tree)
    }


def read_params(prefix: str, arrays: Arrays) -> hk.Params:
    """Rebuilds Haiku's weights from `named_arrays`, whose names give the whole structure."""
    params: defaultdict[str, Any] = defaultdict(dict)
    for path, array in arrays.items():
        if path.startswith(prefix):
            module, _, name = path.removeprefix(prefix).rpartition("/")
            params[module][name] = array
    return dict(params)


def read_tree(prefix: str, arrays: Arrays, like: Any) -> Any:
    """Rebuilds any tree from `named_arrays`, given another of the same structure."""

    def read(path: Any, leaf: Any) -> Any:
        name = _name(prefix, path)
        if name not in arrays:
            raise UsageError(f"The checkpoint has no {name}: its network or optimiser was another.")
        return (
            jax.random.wrap_key_data(jnp.asarray(arrays[name])) if _is_key(leaf) else arrays[name]
        )

    return jax.tree.map_with_path(read, like)


def _name(prefix: str, path: Any) -> str:
    return prefix + jax.tree_util.keystr(path, simple=True, separator="/")


def _is_key(leaf: Any) -> bool:
    """Whether a leaf is a random key, such as a noisy optimiser keeps."""
    return jnp.issubdtype(leaf.dtype, jax.dtypes.prng_key)
