"""What learned options see: the arrays of an observation, and what kind of data each holds."""

from typing import Any, NamedTuple

import numpy as np

from ..inputs import UsageError
from .faults import SimulatorFault
from .trees import Path, at, bounds, is_array_space, is_text, leaves

FEW_VALUES = 32  # a whole number with no more is a category, even in a Box
MOST_CATEGORIES = 2048  # of all the numbers of a `Discrete` or `MultiDiscrete` together
LEAST_SIDE = 5  # of a grid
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

    @property
    def shape(self) -> tuple[int, ...]:
        return self.low.shape

    @property
    def channels_first(self) -> bool:
        """As PyTorch has pictures: the first axis is too short for a side, or the odd one out."""
        if len(self.shape) != 3 or self.shape[2] < LEAST_SIDE:
            return False
        return self.shape[0] < LEAST_SIDE or self.shape[0] != self.shape[1] == self.shape[2]

    @property
    def is_grid(self) -> bool:
        """Whether it is [height, width], with or without channels."""
        sides = self.shape[1:] if self.channels_first else self.shape[:2]
        return len(self.shape) in (2, 3) and min(sides) >= LEAST_SIDE

    @property
    def sizes(self) -> np.ndarray:
        """[numbers]: how many values each has, if they are whole."""
        return (self.high - self.low + 1).ravel()

    @property
    def inputs(self) -> int:
        """Of a network: one for each number, or for each value of a category."""
        return int(self.sizes.sum()) if self.kind == CATEGORIES else self.low.size


class ObservationSpec:
    """The arrays of an observation space. Text is left out."""

    def __init__(self, space: Any) -> None:
        self.space = space
        self.parts = [part_of(x, path) for path, x in leaves(space) if not (path and is_text(x))]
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
    def nbytes(self) -> int:
        return sum(part.low.size * part.dtype.itemsize for part in self.parts)

    @property
    def has_goals(self) -> bool:
        """Whether it has a goal, and how things stand in the same terms."""
        shapes = {part.path: part.shape for part in self.parts}
        desired, achieved = (shapes.get((key,)) for key in GOALS)
        return desired is not None and desired == achieved

    def arrays(self, observation: Any) -> list[np.ndarray]:
        """A copy of each part, as environments may change theirs in place."""
        try:
            arrays = [
                np.array(at(observation, x.path), x.dtype).reshape(x.shape) for x in self.parts
            ]
        except (LookupError, TypeError, ValueError) as error:
            raise SimulatorFault(
                f"The observation {observation!r:.200} does not fit the environment's "
                f"observation_space, {self.space!r:.200}, by which learned options read it."
            ) from error
        if not all(np.isfinite(x).all() for x in arrays if x.dtype.kind == "f"):
            raise SimulatorFault(f"The observation {observation!r:.200} is not finite.")
        return arrays


def part_of(space: Any, path: Path = ()) -> Part:
    from gymnasium import spaces

    if not is_array_space(space):
        raise UsageError(
            f"Learned options need observations made of arrays, and the observation_space has "
            f"{space!r:.80}. A gymnasium.ObservationWrapper can turn it into some."
        )
    part = Part(path, QUANTITIES, space.dtype, *bounds(space), isinstance(space, spaces.Box))
    if isinstance(space, spaces.MultiBinary):
        return part._replace(kind=BITS)
    if space.dtype.kind == "f":
        return part
    is_named = not part.is_ordered and part.sizes.sum() <= MOST_CATEGORIES
    return part._replace(kind=CATEGORIES) if is_named or part.sizes.max() <= FEW_VALUES else part
