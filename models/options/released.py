"""The inputs of the networks that runs of format 2 stored. They were scaled by their bounds."""

import jax
import jax.numpy as jnp
import numpy as np

from ...envs.simulators.observation_spec import BITS, FEW_VALUES
from ...envs.simulators.trajectory import StepTask
from ...store.arrays import Arrays
from .inputs import Observed, one_hot

UNBOUNDED = 1e6
FORMAT_3_FIELDS = 12  # of `Architecture`
FIRST_ACTING = {  # how options act whose plans do not say
    "acting/intent_discount": 0.9,
    "acting/option_temperature": 0.19,
    "acting/repeat_penalty": 1.42,
    "acting/longest_hold": 100,
    "acting/idle_penalty": 3.0,
    "acting/undoing_penalty": 8.0,
}


def released_inputs(task: StepTask, seen: Observed) -> jax.Array:
    """[B, inputs]: all bits and categories, and then all quantities. Grids are flattened."""
    bits, numbers = [], []
    parts = [*task.observations.parts, task.features]
    for part, array in zip(parts, [*seen.frames, seen.features], strict=True):
        x, whole = array.reshape(len(array), -1), part.dtype.kind != "f"
        if part.kind == BITS:
            bits.append(x != 0)
        elif whole and part.sizes.max() <= FEW_VALUES:
            bits.append(one_hot(part, x))
        else:
            x, low, high = x.astype(jnp.float32), part.low.ravel(), part.high.ravel()
            bounded = (low > -UNBOUNDED) & (low < high) & (high < UNBOUNDED) & (not whole)
            low, high = np.where(bounded, low, 0), np.where(bounded, high, 1)
            signed_log = jnp.sign(x) * jnp.log1p(jnp.abs(x))
            numbers.append(jnp.where(bounded, (2 * x - low - high) / (high - low), signed_log))
    return jnp.concatenate([*bits, *numbers], axis=-1, dtype=jnp.float32)


def upgraded(arrays: Arrays) -> Arrays:
    """Options' weights or checkpoints in today's form. The network stays as it was."""
    arrays = {name: np.array(x) for name, x in FIRST_ACTING.items()} | arrays
    if "architecture" not in arrays:
        arrays["architecture"] = np.array([128, 2, 1, 5, 1])
        if "counters" in arrays:
            steps, rounds = arrays["counters"]
            arrays |= {"steps": steps, "progress/steps": steps, "progress/rounds": rounds}
    if len(arrays["architecture"]) <= FORMAT_3_FIELDS:
        for name, x in list(arrays.items()):
            if "/reward_head/" in name:  # it gets a blank head for endings
                arrays[name.replace("/reward_head/", "/ending_head/")] = np.zeros_like(x)
            if "moments/" in name and name.endswith("/variance"):  # and keeps its inputs' scales
                mean = arrays[name.replace("/variance", "/mean")]
                arrays[name] = (np.sqrt(x) + 1e-5 * np.abs(mean) + 1e-12) ** 2
    return arrays
