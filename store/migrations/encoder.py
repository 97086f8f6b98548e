"""The frozen encoder of the options' networks of format 2, which scaled inputs by their bounds.

Their weights fit no other inputs, so such a network keeps this encoder, also when it learns on.
"""

from collections.abc import Sequence

import jax
import jax.numpy as jnp
import numpy as np

from ...envs.simulators.observation_spec import BITS, Part
from ...envs.simulators.trajectory import StepTask

FEW_VALUES, UNBOUNDED = 32, 1e6


def format_2_inputs(task: StepTask, arrays: Sequence[jax.Array | np.ndarray]) -> jax.Array:
    """[B, inputs]: all bits and categories, and then all quantities. Grids are flattened.

    Args:
        task: The spaces.
        arrays: [B, ...] for each part of the observation, and then the features.
    """
    bits, numbers = [], []
    parts = [*task.observations.parts, task.features]
    for part, array in zip(parts, arrays, strict=True):
        x, whole = array.reshape(len(array), -1), part.dtype.kind != "f"
        if part.kind == BITS:
            bits.append(x != 0)
        elif whole and part.sizes.max() <= FEW_VALUES:
            bits.append(_one_hot(part, x))
        else:
            x, low, high = x.astype(jnp.float32), part.low.ravel(), part.high.ravel()
            bounded = (low > -UNBOUNDED) & (low < high) & (high < UNBOUNDED) & (not whole)
            low, high = np.where(bounded, low, 0), np.where(bounded, high, 1)
            signed_log = jnp.sign(x) * jnp.log1p(jnp.abs(x))
            numbers.append(jnp.where(bounded, (2 * x - low - high) / (high - low), signed_log))
    return jnp.concatenate([*bits, *numbers], axis=-1, dtype=jnp.float32)


def _one_hot(part: Part, numbers: jax.Array | np.ndarray) -> jax.Array | np.ndarray:
    """From [..., numbers] to a flag for each value of each."""
    which = np.repeat(np.arange(part.low.size), part.sizes.astype(int))
    value = part.low.ravel()[which] + np.arange(len(which)) - which.searchsorted(which)
    return numbers[..., which] == value.astype(np.int32)
