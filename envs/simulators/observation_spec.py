"""What learned options see: the arrays of an observation, and what kind of data each holds."""

import math
from typing import Any, NamedTuple

import numpy as np

from ..inputs import UsageError
from .faults import SimulatorFault
from .spaces import (
    TEXT_BITS,
    Path,
    as_numpy,
    at,
    bits_of,
    bounds,
    can_vary,
    is_array_space,
    is_text,
    leaves,
    name_of,
)

FEW_VALUES = 32  # a whole number with no more is a category, even in a Box
MOST_CATEGORIES = 2048  # of all the numbers of a `Discrete` or `MultiDiscrete` together
LEAST_SIDE = 5  # of a grid
MOST_CELLS = 32 * 32  # of a grid. One with more is a picture.
MOST_INPUTS, MOST_PIXELS = 2**14, 2**20  # numbers outside grids, and inside them

GOALS = "desired_goal", "achieved_goal"  # the keys of goal-conditioned environments

BITS, CATEGORIES, QUANTITIES = "bits", "categories", "quantities"

_STACKED = " If its pictures are stacked, leave that wrapper out and use --frames."


class Part(NamedTuple):
    """One array of an observation."""

    path: Path
    kind: str  # BITS, CATEGORIES or QUANTITIES
    dtype: np.dtype
    low: np.ndarray  # by its space, in its shape
    high: np.ndarray
    is_ordered: bool  # it is a `Box`
    is_text: bool = False  # its bits stand for words

    @property
    def shape(self) -> tuple[int, ...]:
        return self.low.shape

    @property
    def channels_first(self) -> bool:
        """Whether the array is [channels, height, width], as PyTorch has pictures.

        The sign is a first axis that is too short for a side, or that differs from two equal
        others.
        """
        if len(self.shape) != 3 or self.shape[2] < LEAST_SIDE:
            return False
        return self.shape[0] < LEAST_SIDE or self.shape[0] != self.shape[1] == self.shape[2]

    @property
    def is_grid(self) -> bool:
        """Whether the array is [height, width], with or without channels."""
        sides = self.shape[1:] if self.channels_first else self.shape[:2]
        return len(self.shape) in (2, 3) and min(sides) >= LEAST_SIDE

    @property
    def num_cells(self) -> int:
        """The height of a grid times its width."""
        return math.prod(self.shape[1:] if self.channels_first else self.shape[:2])

    @property
    def is_picture(self) -> bool:
        return self.is_grid and self.num_cells > MOST_CELLS

    @property
    def sizes(self) -> np.ndarray:
        """[numbers]: how many values each number of the array has, if they are whole."""
        return (self.high - self.low + 1).ravel()

    @property
    def inputs(self) -> int:
        """How many inputs a network needs for it: one a number, or one a value of a category."""
        return int(self.sizes.sum()) if self.kind == CATEGORIES else self.low.size


class ObservationSpec:
    """The parts of an observation space that can be read, each as an array.

    They are in the order of their keys. `as_declared` gives what the networks of formats 2 and 3
    read: the parts in the order of the space, and no text.
    """

    def __init__(self, space: Any, as_declared: bool = False) -> None:
        self.space, self.parts, self._unread = space, list[Part](), list[str]()
        for path, leaf in leaves(space, as_declared):
            if is_text(leaf):
                self.parts += [_text_part(path)] if can_vary(leaf) and not as_declared else []
            elif not is_array_space(leaf):
                self._unread.append(f"{name_of(path)!r} is a {type(leaf).__name__}")
            elif math.prod(leaf.shape):
                self.parts.append(part_of(leaf, path))
        if not (self.parts or as_declared):
            raise UsageError(
                "Learned options need observations made of arrays or text, and the "
                f"observation_space is {space!r:.80}. A gymnasium.ObservationWrapper can turn it "
                "into some."
            )
        for is_grid, most in ((False, MOST_INPUTS), (True, MOST_PIXELS)):
            if (count := sum(x.inputs for x in self.parts if x.is_grid == is_grid)) > most:
                raise UsageError(
                    f"The observation would be {count:,} inputs of the learned options' network, "
                    f"and the limit is {most:,}{' for' if is_grid else ' outside'} grids and "
                    "pictures. Make it smaller with a gymnasium.ObservationWrapper."
                    + _STACKED
                    * any(len(x.shape) > 3 for x in self.parts)
                )

    @property
    def notes(self) -> list[str]:
        """A sentence for the user on each part that is used less than they would expect."""
        notes = [
            f"The observation's part {what}, which learned options cannot read, so they do "
            "without it. A gymnasium.ObservationWrapper can turn it into arrays."
            for what in self._unread
        ]
        if set(GOALS) <= {x.path[0] for x in self.parts if x.path} and not self.has_goals:
            notes.append("Hindsight is off, as the two goals are not arrays of the same shape.")
        return notes

    @property
    def notes_on_pictures(self) -> list[str]:
        """A sentence for the user on each picture, since discovery cannot look into one."""
        return [
            f"{name_of(part.path)!r} is a picture. Options see it, but discovery finds no features "
            "or intents in pictures."
            for part in self.parts
            if part.is_picture
        ]

    @property
    def nbytes(self) -> int:
        return sum(part.low.size * part.dtype.itemsize for part in self.parts)

    @property
    def has_goals(self) -> bool:
        """Whether the space has a desired and an achieved goal of one shape, for hindsight."""
        shapes = {part.path: part.shape for part in self.parts}
        desired, achieved = (shapes.get((key,)) for key in GOALS)
        return desired is not None and desired == achieved

    def arrays(self, observation: Any) -> list[np.ndarray]:
        """Each part as a NumPy array of its declared type, which later steps cannot change.

        A number may be infinite, as the reading of a ray that hits nothing is, but not NaN.
        """
        try:
            arrays = [_read(at(observation, part.path), part) for part in self.parts]
        except (LookupError, OverflowError, TypeError, ValueError) as error:
            raise SimulatorFault(
                f"The observation {observation!r:.200} does not fit the environment's "
                f"observation_space, {self.space!r:.200}, by which learned options read it."
            ) from error
        if any(np.isnan(x).any() for x in arrays if x.dtype.kind == "f"):
            raise SimulatorFault(
                f"The observation {observation!r:.200} holds NaN, and its episode is not over."
            )
        return arrays


def _read(given: Any, part: Part) -> np.ndarray:
    if part.is_text:
        return bits_of(str(given))
    return as_numpy(given, part.dtype).reshape(part.shape)


def _text_part(path: Path) -> Part:
    low, high = np.zeros(TEXT_BITS), np.ones(TEXT_BITS)
    return Part(path, BITS, np.dtype(bool), low, high, is_ordered=False, is_text=True)


def part_of(space: Any, path: Path = ()) -> Part:
    """Describes a space that holds one array, and decides which kind of data that is."""
    from gymnasium import spaces

    part = Part(path, QUANTITIES, space.dtype, *bounds(space), isinstance(space, spaces.Box))
    if isinstance(space, spaces.MultiBinary):
        return part._replace(kind=BITS)
    if space.dtype.kind == "f":
        return part
    is_named = not part.is_ordered and part.sizes.sum() <= MOST_CATEGORIES
    return part._replace(kind=CATEGORIES) if is_named or part.sizes.max() <= FEW_VALUES else part
