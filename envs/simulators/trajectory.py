"""Single steps, as actors send them to the learner of options, with each observation once."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from ..transitions import LARGEST_REWARD, MalformedBlock, check_columns
from .action_spec import ActionSpec
from .observation_spec import ObservationSpec, Part, part_of


@dataclass(frozen=True, eq=False)
class StepTask:
    """What the learner of options may know in advance."""

    observations: ObservationSpec
    actions: ActionSpec
    feature_sizes: tuple[int, ...]
    num_intents: int  # options that pursue an intent; each has a head of the network
    pursues_reward: bool  # whether there is one more head, the reward's
    discount: float  # of rewards
    torso: Callable[[Any], Any] | None = None  # the user's own
    longest_option: int = 0  # the largest cap of those that pursue an intent
    feature_names: tuple[str, ...] = ()  # none, if no features were given

    @cached_property
    def features(self) -> Part:
        from gymnasium.spaces import MultiDiscrete

        return part_of(MultiDiscrete(list(self.feature_sizes), np.int32))


class Trajectory(NamedTuple):
    """N moments in their order: what an actor saw, and what came of the action that it took.

    Where a row has `acted`, the next row is what followed. The last row of an episode, or of the
    trajectory, has not. Nor have the rows that only supply earlier frames to those after them.
    """

    observation: tuple[np.ndarray, ...]  # [N, ...] for each part, in its own dtype
    features: np.ndarray  # [N, F]
    mask: np.ndarray  # [N, M]
    earlier: np.ndarray  # how many of the rows before it are of the same episode
    acted: np.ndarray
    action: np.ndarray  # [N, D]
    reward: np.ndarray
    terminal: np.ndarray  # the action ended the episode, by its own rules
    diverted: np.ndarray  # the action began a random one, in place of the reward's option's own
    memory: np.ndarray | None = None  # [N, K]: the options' memory of the episode, if any

    @property
    def size(self) -> int:
        return len(self.acted)

    def rows(self, index: slice | np.ndarray) -> "Trajectory":
        observation, *columns = self
        kept = [x[index] for x in columns if x is not None]
        return Trajectory(tuple(x[index] for x in observation), *kept)

    def episodes(self) -> list["Trajectory"]:
        """Splits the rows by episode, and leaves out episodes in which no action was taken."""
        bounds = [*np.flatnonzero(self.earlier == 0), self.size]
        parts = (self.rows(slice(*pair)) for pair in pairwise(bounds))
        return [part for part in parts if part.acted.any()]

    def arrays(self) -> dict[str, np.ndarray]:
        """The trajectory as named arrays, in which form it is sent and stored."""
        columns = self._asdict()
        parts = {f"observation/{n}": x for n, x in enumerate(columns.pop("observation"))}
        return parts | {name: x for name, x in columns.items() if x is not None and x.size}

    @classmethod
    def of(cls, arrays: Mapping[str, np.ndarray]) -> "Trajectory":
        """The inverse of `arrays`."""
        count = sum(name.startswith("observation/") for name in arrays)
        observation = tuple(arrays[f"observation/{n}"] for n in range(count))
        no_mask = np.ones((len(arrays["acted"]), 0), bool)
        columns = [arrays.get(name, no_mask) for name in cls._fields[1:-1]]
        return cls(observation, *columns, memory=arrays.get("memory"))

    @classmethod
    def checked(
        cls, arrays: Mapping[str, np.ndarray], task: StepTask, memory_size: int = 0
    ) -> "Trajectory":
        """Builds a trajectory from arrays that came over the network, or says what is wrong."""
        flag, finite, actions = (np.bool_, 0, 1), (-LARGEST_REWARD, LARGEST_REWARD), task.actions
        parts = {
            f"observation/{n}": (part.dtype.type, -np.inf, np.inf, *part.shape)
            for n, part in enumerate(task.observations.parts)
        }
        expected = parts | {
            "features": (np.int32, 0, max(task.feature_sizes) - 1, len(task.feature_sizes)),
            "earlier": (np.int32, 0, 2**31),
            "acted": flag,
            "action": (np.float64, *finite, actions.dimensions),
            "reward": (np.float64, *finite),
            "terminal": flag,
            "diverted": flag,
        }
        if actions.mask_size:
            expected["mask"] = (*flag, actions.mask_size)
        if memory_size:
            expected["memory"] = (*flag, memory_size)
        check_columns(arrays, expected)
        rows = np.arange(len(arrays["acted"]))
        if arrays["acted"][-1] or np.any(arrays["earlier"] > rows):
            raise MalformedBlock("Malformed steps: they refer to rows that they do not hold.")
        return cls.of(arrays)
