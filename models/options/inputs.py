"""From raw observations to a network's inputs: categories one-hot, quantities standardised."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from ...envs.simulators.observation_spec import BITS, CATEGORIES, GOALS, QUANTITIES, Part
from ...envs.simulators.trajectory import StepTask
from ...store.arrays import Arrays, nest, unnest
from .statistics import Moments, UsualRange

LARGEST = 1e30  # a standardised number that is any larger counts as infinite
INFINITE = 16.0  # the standard deviations that stand for an infinite number


class Observed(NamedTuple):
    """What an agent sees, for a batch of B."""

    frames: tuple[Any, ...]  # [B, frames, ...] for each part of the observation, newest last
    features: Any  # [B, F]
    memory: Any = None  # [B, K], if the options have an `EpisodeMemory`


class Inputs(NamedTuple):
    """What is `Observed`, as it is passed to the compiled network.

    Quantities are already standardised. Only grids of whole numbers are still raw, and come with
    the `scales` by which the network standardises them.
    """

    arrays: tuple[Any, ...]  # [B, frames, ...] for each of `input_parts`
    scales: dict[int, Any]  # by place, the mean and deviation of each grid of whole numbers
    memory: Any = None


@lru_cache(maxsize=16)
def input_parts(task: StepTask) -> list[tuple[Part, tuple[int, ...]]]:
    """The parts that the network takes, each with the places of the arrays that it is made from.

    They are the observation's parts, two kinds that are derived from those, and the features. One
    derived part is the way to a goal: the desired goal less the achieved one. The other is each
    small whole number of a `Box` as a quantity. Such a number may be a distance as well as a kind,
    and as a category alone each of its values would be learned apart.
    """
    own = list(enumerate(task.observations.parts))
    parts: list[tuple[Part, tuple[int, ...]]] = [(part, (place,)) for place, part in own]
    parts += [
        (part._replace(kind=QUANTITIES), (place,))
        for place, part in own
        if part.kind == CATEGORIES and part.is_ordered and not part.is_grid
    ]
    places = {part.path: place for place, part in own if part.kind == QUANTITIES}
    if task.observations.has_goals and all((key,) in places for key in GOALS):
        desired, achieved = (places[key,] for key in GOALS)
        parts.append((own[desired][1], (desired, achieved)))
    return [*parts, (task.features, (len(own),))]


class InputStatistics:
    """The moments of every quantity that the network takes, over all rows so far.

    Each number has its own, as the columns of a table may differ in scale. Only the cells of a
    picture, or of another grid of whole numbers, share those of their channel.
    """

    def __init__(self, task: StepTask) -> None:
        self._task = task
        parts = enumerate(part for part, _ in input_parts(task))
        self._parts = {place: part for place, part in parts if part.kind == QUANTITIES}
        shapes = {x: _columns(part, np.zeros((1, *part.shape))) for x, part in self._parts.items()}
        self._ranges = {x: UsualRange(rows[0].size) for x, rows in shapes.items()}
        self.moments = {str(x): Moments(rows[0], rows[0]) for x, rows in shapes.items()}

    def see(self, observation: Sequence[np.ndarray], features: np.ndarray, share: float) -> None:
        """Updates the moments by N new rows, which are this `share` of all rows so far."""
        arrays = _input_arrays(self._task, [*observation, features])
        for place, part in self._parts.items():
            rows = _columns(part, arrays[place])
            numbers = np.asfortranarray(rows.reshape(len(rows), -1), float)
            if part.dtype.itemsize > 1:  # bytes have no room for outliers
                self._ranges[place].see(numbers)
                numbers = self._ranges[place].clipped(numbers)
            new = Moments(*(x.reshape(rows.shape[1:]) for x in (numbers.mean(0), numbers.var(0))))
            self.moments[str(place)] = self.moments[str(place)].merged(new, share)

    def save(self) -> Arrays:
        """The usual range of each number. The moments are stored with the weights instead."""
        saved = (nest(str(place), x.save()) for place, x in self._ranges.items())
        return {name: array for arrays in saved for name, array in arrays.items()}

    def restore(self, arrays: Arrays) -> None:
        for place, usual in self._ranges.items():
            usual.restore(unnest(str(place), arrays))


class Standardiser:
    """Turns what is `Observed` into `Inputs`, by given moments.

    It works in double precision, so that a small change in a large number is not rounded away.
    """

    def __init__(self, task: StepTask, moments: dict[str, Moments]) -> None:
        self._task, self._scales, self._grid_scales = task, {}, {}
        for key, (mean, variance) in moments.items():
            part, _ = input_parts(task)[place := int(key)]
            # A quantity that has never changed, beyond its rounding, is left at about 0.
            rounding = np.finfo(part.dtype if part.dtype.kind == "f" else float).eps * np.abs(mean)
            scale = mean, np.sqrt(variance) + rounding + 1e-30
            if _is_picture(part):  # too many numbers to be worth copying as floats
                self._grid_scales[place] = np.array(scale, np.float32)
            else:
                self._scales[place] = part, *scale

    def __call__(self, seen: Observed) -> Inputs:
        arrays = _input_arrays(self._task, [*seen.frames, seen.features[..., None, :]])
        for place, (part, mean, deviation) in self._scales.items():
            x = (_arranged(part, arrays[place]) - mean) / deviation
            arrays[place] = np.maximum(np.minimum(x, LARGEST), -LARGEST).astype(np.float32)
        batches = seen.features.shape[:-2]  # the learner asks for several at once
        scales = {place: np.tile(x, (*batches, 1, 1)) for place, x in self._grid_scales.items()}
        return Inputs(tuple(arrays), scales, seen.memory)


def network_inputs(
    task: StepTask, given: Inputs, linear_range: int
) -> list[tuple[Part, jax.Array]]:
    """Encodes each part as floats: [B, height, width, channels] for a grid, or [B, inputs].

    Frames lie side by side on the last axis.
    """
    inputs = []
    for place, (part, _) in enumerate(input_parts(task)):
        x = given.arrays[place]
        if part.kind == BITS:
            x = _arranged(part, x) != 0
        elif part.kind == CATEGORIES:
            x = (_one_hot_cells if part.is_grid else one_hot)(part, _arranged(part, x))
        elif place in given.scales:
            mean, deviation = given.scales[place]
            x = _bounded(part, (_arranged(part, x) - mean) * (1 / deviation), linear_range)
        else:
            finite = jnp.where(jnp.abs(x) < LARGEST, x, INFINITE * jnp.nan_to_num(jnp.sign(x)))
            x = _bounded(part, jnp.asarray(finite), linear_range)
        x = jnp.moveaxis(x.astype(jnp.float32), 1, -2)
        inputs.append((part, x.reshape(*x.shape[:-2], -1)))
    return inputs


def cell_categories(part: Part, frames: jax.Array, count: int) -> jax.Array:
    """Encodes each number of a grid one-hot, modulo `count`, as [B, height, width, flags].

    Many grids hold kinds of things, under bounds that are only those of their type.
    """
    cells = jnp.moveaxis(_arranged(part, frames), 1, -2).astype(jnp.int32) % count
    return jax.nn.one_hot(cells, count).reshape(*cells.shape[:3], -1)


def one_hot(part: Part, numbers: jax.Array) -> jax.Array:
    """From [..., numbers] to a flag for each value of each."""
    which = np.repeat(np.arange(part.low.size), part.sizes.astype(int))
    value = part.low.ravel()[which] + np.arange(len(which)) - which.searchsorted(which)
    return numbers[..., which] == value.astype(np.int32)


def _one_hot_cells(part: Part, cells: jax.Array) -> jax.Array:
    values = np.arange(part.low.min(), part.high.max() + 1, dtype=np.int32)
    return (cells[..., None] == values).reshape(*cells.shape[:-1], -1)


def _bounded(part: Part, x: jax.Array, linear_range: int) -> jax.Array:
    """Damps standardised numbers that lie far from their mean."""
    if part.is_grid:
        return jnp.clip(x, -4 * linear_range, 4 * linear_range)  # far cheaper, for so many numbers
    return linear_range * jnp.arcsinh(x / linear_range)


def _input_arrays(task: StepTask, own: Sequence[np.ndarray]) -> list[np.ndarray]:
    """An array for each of `input_parts`, from those of the observation and the features."""
    return [
        np.subtract(own[first], own[other[0]], dtype=float) if other else own[first]
        for _, (first, *other) in input_parts(task)
    ]


def _is_picture(part: Part) -> bool:
    return part.is_grid and part.dtype.kind != "f"


def _columns(part: Part, array: np.ndarray) -> np.ndarray:
    """From [N, ...] to the rows over which moments are taken."""
    array = _arranged(part, array)
    return array.reshape(-1, array.shape[-1]) if _is_picture(part) else array


def _arranged(part: Part, array: Any) -> Any:
    """Reshapes a part's axes to [height, width, channels] for a grid, and otherwise to one."""
    if not part.is_grid:
        return array.reshape(*array.shape[: array.ndim - len(part.shape)], part.low.size)
    if part.channels_first:
        return array.swapaxes(-3, -2).swapaxes(-2, -1)
    return array if len(part.shape) == 3 else array[..., None]
