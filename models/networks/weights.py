"""A network's first weights, and trees of arrays to and from the names that checkpoints hold."""

from collections import defaultdict
from typing import Any

import haiku as hk
import jax
import jax.numpy as jnp
import numpy as np

from ...envs import UsageError
from ...store.arrays import Arrays

WEIGHTS = "weights/"


def first_weights(network: hk.Transformed, seed: int, *inputs: Any) -> hk.Params:
    """`network.init`, without running or compiling the layers: only the inputs' shapes matter."""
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
    """Haiku's weights from `named_arrays`. Their names say the whole structure."""
    params: defaultdict[str, Any] = defaultdict(dict)
    for path, array in arrays.items():
        if path.startswith(prefix):
            module, _, name = path.removeprefix(prefix).rpartition("/")
            params[module][name] = array
    return dict(params)


def read_tree(prefix: str, arrays: Arrays, like: Any) -> Any:
    """Any tree from `named_arrays`, given one of the same structure."""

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
    """Whether it is a random key, as a noisy optimiser keeps."""
    return jnp.issubdtype(leaf.dtype, jax.dtypes.prng_key)
