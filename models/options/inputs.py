"""From raw observations to a network's inputs: categories one-hot, quantities standardised."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from ...envs.simulators.observation_spec import BITS, CATEGORIES, GOALS, QUANTITIES, Part
from ...envs.simulators.trajectory import StepTask


class Observed(NamedTuple):
    """What the network sees, for a batch of B."""

    frames: tuple[Any, ...]  # [B, frames, ...] for each part of the observation, newest last
    features: Any  # [B, F]
    memory: Any = None  # [B, K], if the options have an `EpisodeMemory`


class Moments(NamedTuple):
    """Of the quantities of one part: by number or, in a grid, by channel."""

    mean: Any
    variance: Any


def with_derived(task: StepTask, arrays: Sequence[Any], features: Any) -> list[tuple[Part, Any]]:
    """Each part with its array: the observation's, those derived from them, and the features.

    The way to a goal is derived. So is the quantity of each small whole number in a `Box`, which
    may as well be a distance as a kind: as a category alone, each value would be learned apart.
    """
    pairs = list(zip(task.observations.parts, arrays, strict=True))
    by_path = {part.path: (part, array) for part, array in pairs if part.kind == QUANTITIES}
    pairs += [
        (part._replace(kind=QUANTITIES), array)
        for part, array in pairs
        if part.kind == CATEGORIES and part.is_ordered and not part.is_grid
    ]
    if task.observations.has_goals and all((key,) in by_path for key in GOALS):
        (part, desired), (_, achieved) = (by_path[key,] for key in GOALS)
        pairs.append((part, desired.astype(np.float32) - achieved.astype(np.float32)))
    return [*pairs, (task.features, features)]


def moments_of(task: StepTask, arrays: Sequence[Any], features: Any) -> dict[str, Moments]:
    """Over the rows [N, ...] of each part that holds quantities, by its place."""
    moments = {}
    for place, (part, array) in enumerate(with_derived(task, arrays, features)):
        if part.kind == QUANTITIES:
            rows = _channels_last(part, array, np)
            rows = rows.reshape(-1, rows.shape[-1]) if part.is_grid else rows.reshape(len(rows), -1)
            columns = np.ascontiguousarray(rows.T, float)
            moments[str(place)] = Moments(columns.mean(axis=1), columns.var(axis=1))
    return moments


def merged(old: Moments, new: Moments, share: Any) -> Moments:
    """Those of two sets of rows together, of which the `new` ones are this share."""
    shift = new.mean - old.mean
    variance = (1 - share) * (old.variance + share * shift**2) + share * new.variance
    return Moments(old.mean + share * shift, variance)


def network_inputs(
    task: StepTask, moments: Any, seen: Observed, linear_range: int
) -> list[tuple[Part, jax.Array]]:
    """Floats for each part: [B, height, width, channels] for a grid, and else [B, inputs].

    Frames lie side by side on the last axis.
    """
    inputs = []
    for place, (part, array) in enumerate(with_derived(task, seen.frames, seen.features[:, None])):
        x = (
            _channels_last(part, array, jnp)
            if part.is_grid
            else array.reshape(*array.shape[:2], -1)
        )
        if part.kind == BITS:
            x = x != 0
        elif part.kind == CATEGORIES:
            x = _one_hot_cells(part, x) if part.is_grid else one_hot(part, x)
        else:
            x = _standardised(x.astype(jnp.float32), moments[str(place)])
            x = _bounded(x, linear_range, squash=not part.is_grid)
        x = jnp.moveaxis(x.astype(jnp.float32), 1, -2)
        inputs.append((part, x.reshape(*x.shape[:-2], -1)))
    return inputs


def cell_categories(part: Part, frames: jax.Array, count: int) -> jax.Array:
    """[B, height, width, flags]: which of `count` values each number of a grid is, modulo that.

    Many grids hold kinds of things, under bounds that are only those of their type.
    """
    cells = jnp.moveaxis(_channels_last(part, frames, jnp), 1, -2).astype(jnp.int32) % count
    return jax.nn.one_hot(cells, count).reshape(*cells.shape[:3], -1)


def one_hot(part: Part, numbers: jax.Array) -> jax.Array:
    """From [..., numbers] to a flag for each value of each."""
    which = np.repeat(np.arange(part.low.size), part.sizes.astype(int))
    value = part.low.ravel()[which] + np.arange(len(which)) - which.searchsorted(which)
    return numbers[..., which] == value.astype(np.int32)


def _one_hot_cells(part: Part, cells: jax.Array) -> jax.Array:
    values = np.arange(part.low.min(), part.high.max() + 1, dtype=np.int32)
    return (cells[..., None] == values).reshape(*cells.shape[:-1], -1)


def _standardised(x: jax.Array, moments: Moments) -> jax.Array:
    """A quantity that has never changed, beyond its rounding, is left at about 0."""
    deviation = jnp.sqrt(moments.variance) + 1e-5 * jnp.abs(moments.mean) + 1e-12
    return (x - moments.mean) * (1 / deviation)


def _bounded(x: jax.Array, linear_range: int, squash: bool) -> jax.Array:
    if squash:
        return linear_range * jnp.arcsinh(x / linear_range)
    return jnp.clip(x, -4 * linear_range, 4 * linear_range)  # far cheaper, for so many numbers


def _channels_last(part: Part, array: Any, xp: Any) -> Any:
    if not part.is_grid:
        return array
    if part.channels_first:
        return xp.moveaxis(array, -3, -1)
    return array if len(part.shape) == 3 else array[..., None]
