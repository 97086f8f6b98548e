"""All that a learner sees of a simulator: its sizes, and blocks of executed options."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ..transitions import FLAG, MalformedBlock, Transitions, check_columns, option_columns

Features = tuple[int, ...]
NOT_YET, FIRST, EARLIER = range(3)  # an intent in its episode: never completed, by this try, before


@dataclass(frozen=True)
class FeatureTask:
    """What a learner may know of a simulator in advance. It holds nothing of the dynamics."""

    sizes: tuple[int, ...]  # feature f runs from 0 to sizes[f] - 1
    num_options: int
    num_intents: int
    discount: float
    max_steps: int

    @property
    def offsets(self) -> np.ndarray:
        """[F]: where each feature's values begin, if those of all features are put in one row."""
        return np.cumsum(self.sizes) - self.sizes


class Experience(NamedTuple):
    """N options in the order of their execution."""

    features: np.ndarray  # [N, F]
    option: np.ndarray
    duration: np.ndarray  # 0 if the option gave no action
    reward: np.ndarray
    discounted_reward: np.ndarray
    next_features: np.ndarray  # [N, F]
    terminal: np.ndarray  # the episode ended by its own rules
    truncated: np.ndarray  # it ran out of time, which is no ending
    cut: np.ndarray  # ... soon after the option began, so the row says nothing of what that does
    completed: np.ndarray  # [N, I]
    recall: np.ndarray  # [N, I]: for each intent, `NOT_YET`, `FIRST` or `EARLIER`

    @property
    def size(self) -> int:
        return len(self.option)

    @property
    def steps(self) -> np.ndarray:
        return self.duration

    def rows(self, index: slice | np.ndarray) -> "Experience":
        return Experience(*(column[index] for column in self))

    def as_transitions(self, state: np.ndarray, next_state: np.ndarray) -> Transitions:
        """The same rows as a table's `Transitions`, with state ids in place of the features."""
        rewards = self.reward, self.discounted_reward
        ends = next_state, self.terminal, np.zeros(self.size, bool)
        return Transitions(state, self.option, self.duration, *rewards, *ends)

    @classmethod
    def of(cls, rows: Sequence[Sequence[Any]]) -> "Experience":
        """Builds a block from rows, each of which is a tuple of the fields."""
        return cls(*map(np.array, zip(*rows, strict=True), _TYPES))

    @classmethod
    def empty(cls, task: FeatureTask) -> "Experience":
        """A block with no rows."""
        nothing = [0] * task.num_intents
        return cls.of([(task.sizes, 0, 0, 0, 0, task.sizes, 0, 0, 0, nothing, nothing)]).rows(
            slice(0)
        )

    @classmethod
    def joined(cls, blocks: Iterable["Experience"]) -> "Experience":
        """The rows of these blocks, one block after another."""
        return cls(*map(np.concatenate, zip(*blocks, strict=True)))

    @classmethod
    def checked(cls, arrays: Mapping[str, np.ndarray], task: FeatureTask) -> "Experience":
        """Builds a block from arrays that came over the network, or says what is wrong."""
        features = np.int32, 0, max(task.sizes) - 1, len(task.sizes)
        own = {"features": features, "next_features": features, "truncated": FLAG, "cut": FLAG}
        own["completed"] = *FLAG, task.num_intents
        own["recall"] = np.int8, NOT_YET, EARLIER, task.num_intents
        check_columns(arrays, own | option_columns(task.num_options, 0, task.max_steps))
        if np.any(np.maximum(arrays["features"], arrays["next_features"]) >= task.sizes):
            raise MalformedBlock(f"Malformed block: features are outside the sizes {task.sizes}.")
        return cls(**arrays)


_TYPES = (*[np.int32] * 3, np.float32, np.float32, np.int32, *[np.bool_] * 4, np.int8)
