"""Blocks of executed options, which are all that a learner sees of a table's dynamics."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from .domain import Task

LARGEST_REWARD = float(np.finfo(np.float32).max)
FLAG, NUMBER = (np.bool_, 0, 1), (np.float32, -LARGEST_REWARD, LARGEST_REWARD)  # kinds of column


class MalformedBlock(ValueError):
    """A block that no actor of this run can have sent."""


class Transitions(NamedTuple):
    """A block of executed options; every array is [N].

    Attributes:
        state: Where it began.
        option: Its index.
        duration: Its steps.
        reward: The sum of their rewards.
        discounted_reward: The same with discount.
        next_state: Where it ended.
        terminal: Whether the episode ended.
        suffix: Whether the row is the rest of an execution listed before it, and so cost no step.
    """

    state: np.ndarray
    option: np.ndarray
    duration: np.ndarray
    reward: np.ndarray
    discounted_reward: np.ndarray
    next_state: np.ndarray
    terminal: np.ndarray
    suffix: np.ndarray

    @property
    def size(self) -> int:
        return len(self.state)

    @property
    def steps(self) -> np.ndarray:
        """The environment steps that each row cost."""
        return self.duration * ~self.suffix

    def rows(self, index: slice | np.ndarray) -> "Transitions":
        """Some of the rows.

        Args:
            index: A slice, a mask or indices.
        """
        return Transitions(*(column[index] for column in self))

    @classmethod
    def checked(cls, arrays: Mapping[str, np.ndarray], task: Task) -> "Transitions":
        """Builds a block from arrays that came over the network, or says what is wrong."""
        states = np.int32, 0, task.num_states - 1
        own = {"state": states, "next_state": states, "suffix": FLAG}
        check_columns(arrays, own | option_columns(task.num_options, 1, task.max_steps))
        return cls(**arrays)


def option_columns(options: int, shortest: int, longest: int) -> dict[str, tuple]:
    """The columns that the blocks of tables and of simulators share, for `check_columns`."""
    return {
        "option": (np.int32, 0, options - 1),
        "duration": (np.int32, shortest, longest),
        "reward": NUMBER,
        "discounted_reward": NUMBER,
        "terminal": FLAG,
    }


def check_columns(arrays: Mapping[str, np.ndarray], expected: Mapping[str, tuple]) -> None:
    """Raises `MalformedBlock` unless the arrays are the `expected` columns.

    Each column is described by its type, its least and largest value and, if a row has several
    numbers, their shape.
    """
    if set(arrays) != set(expected):
        raise MalformedBlock(f"Malformed block: columns {list(arrays)}, not {list(expected)}.")
    rows = max(len(np.atleast_1d(arrays[next(iter(expected))])), 1)
    for name, (dtype, low, high, *width) in expected.items():
        column = arrays[name]
        if column.dtype != dtype or column.shape != (rows, *width):
            raise MalformedBlock(
                f"Malformed block: {name} is {column.dtype}{list(column.shape)}, "
                f"not {dtype.__name__}{[rows, *width]}."
            )
        if not low <= column.min() <= column.max() <= high:
            raise MalformedBlock(
                f"Malformed block: {name} runs from {column.min()} to {column.max()}, "
                f"outside [{low:g}, {high:g}]."
            )
