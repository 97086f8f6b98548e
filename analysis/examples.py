"""A step that completes an intent, in a form that a report can show without the environment."""

from typing import NamedTuple

import numpy as np

from ..envs.simulators.observation_spec import ObservationSpec, Part
from ..envs.simulators.spaces import name_of
from ..envs.simulators.trajectory import Trajectory
from ..models.discovery.rules import Component
from ..store.arrays import Arrays

MOST_SHOWN = 7  # rows, and columns, of an observation


class Example(NamedTuple):
    """One step that completed an intent. Arrays that begin with [2] are before and after it."""

    caption: str
    place: str  # of `values` in the observation, such as `image[:, :, 0]`
    values: np.ndarray  # [2, rows, columns]
    marked: np.ndarray  # [rows, columns]: the values whose change completed the intent
    rendered: np.ndarray = np.zeros(0)  # [2, height, width, 3], two texts, or nothing

    def arrays(self) -> Arrays:
        return {name: np.asarray(x) for name, x in self._asdict().items()}

    @classmethod
    def of(cls, arrays: Arrays) -> "Example":
        """The inverse of `arrays`."""
        return cls(*(x if x.ndim else str(x) for x in map(arrays.__getitem__, cls._fields)))  # pyright: ignore[reportArgumentType]


def example_of(step: Trajectory, component: Component | None, spec: ObservationSpec) -> Example:
    """Builds the example of a step from its two rows.

    It marks what changed the intent's `component`. The reward's intent has no component, so there
    all changes are marked.
    """
    words = ["action " + " ".join(f"{x:.3g}" for x in step.action[0])]
    if component:
        before, after = component.read(spec, step.observation)
        words.append(f"{component.name(spec)}: {before:.4g} → {after:.4g}")
        part, marked = component.part, _causes(step, component, spec)
    else:
        changed = [before != after for before, after in step.observation]
        appeal = [(not x.is_picture, y.any()) for x, y in zip(spec.parts, changed, strict=True)]
        part = appeal.index(max(appeal))
        marked = changed[part]
    if step.reward[0] or not component:
        words.append(f"reward {step.reward[0]:.3g}")
    excerpt = _of_grid if spec.parts[part].is_grid else _of_vector
    return Example(", ".join(words), *excerpt(spec.parts[part], step.observation[part], marked))


def _causes(step: Trajectory, component: Component, spec: ObservationSpec) -> np.ndarray:
    """The entries of the component's part without whose change it would have another value."""
    arrays = [x[1:].copy() for x in step.observation]
    (before, after), trial = step.observation[component.part], arrays[component.part]
    value, causes = component.read(spec, arrays)[0], np.zeros(trial.shape[1:], bool)
    for entry in np.flatnonzero(before != after):
        trial.flat[entry] = before.flat[entry]
        causes.flat[entry] = component.read(spec, arrays)[0] != value
        trial.flat[entry] = after.flat[entry]
    return causes


def _of_vector(
    part: Part, pair: np.ndarray, marked: np.ndarray
) -> tuple[str, np.ndarray, np.ndarray]:
    """An excerpt of a part that is no grid: its place in the observation, values and marks."""
    shown, index = _window(marked.ravel())
    place = name_of(part.path) + ".flat" * (len(part.shape) > 1) + f"[{index}]" * bool(part.shape)
    return place, pair.reshape(2, 1, -1)[..., shown], marked.reshape(1, -1)[:, shown]


def _of_grid(
    part: Part, pair: np.ndarray, marked: np.ndarray
) -> tuple[str, np.ndarray, np.ndarray]:
    """An excerpt of the grid's channel that has the most marks: its place, values and marks."""
    if part.channels_first:
        pair, marked = np.moveaxis(pair, 1, -1), np.moveaxis(marked, 0, -1)
    pair, marked = pair.reshape(*pair.shape[:3], -1), np.atleast_3d(marked)
    channel = int(marked.sum(axis=(0, 1)).argmax())
    rows, row_index = _window(marked[..., channel].any(axis=1))
    columns, column_index = _window(marked[rows, :, channel].any(axis=0))
    index = [row_index, column_index]
    if len(part.shape) == 3:
        index.insert(0 if part.channels_first else 2, str(channel))
    place = f"{name_of(part.path)}[{', '.join(index)}]"
    return place, pair[:, rows, columns, channel], marked[rows, columns, channel]


def _window(marked: np.ndarray) -> tuple[slice, str]:
    """The part of an axis around its first mark, and how an index would write that."""
    if len(marked) <= MOST_SHOWN:
        return slice(None), ":"
    start = int(np.clip(marked.argmax() - MOST_SHOWN // 2, 0, len(marked) - MOST_SHOWN))
    return slice(start, start + MOST_SHOWN), f"{start}:{start + MOST_SHOWN}"
