"""What stands in for the environment of a log."""

from typing import Any

import gymnasium
from gymnasium.spaces import Discrete

from ..inputs import UsageError
from .tries import NO_STEPS, Vocabulary


class Starts(gymnasium.Env):
    """Shows the states in which a log's episodes began, in turn by the seed."""

    def __init__(self, vocabulary: Vocabulary) -> None:
        self.observation_space, self.action_space = Discrete(1), Discrete(len(vocabulary.options))
        self._starts = vocabulary.starts

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict]:
        return self._starts[(seed or 0) % len(self._starts)], {}

    def step(self, action: Any) -> Any:
        raise UsageError(NO_STEPS)
