"""What an agent acts with in a simulator: its options, and its memory of the episode."""

from functools import lru_cache
from typing import Any

import numpy as np

from .experience import Features
from .objects import Call
from .simulator import KEPT, Simulator
from .skills import Behaviour


class OptionSet(list[Behaviour]):
    """The options that an agent executes, and how it reads features and intents.

    This class serves scripted options and given features, which need no memory of the episode. A
    subclass adds one for learned options.

    Attributes:
        achieved: For each intent, whether an option that has ended in this episode completed it.
    """

    frames = 1  # how many of the latest observations the options go by
    is_diverted = False  # whether the coming action begins a random one, as `Trajectory` records

    def __init__(self, simulator: Simulator) -> None:
        super().__init__(simulator.options)
        self.simulator = simulator
        self._completed = lru_cache(0 if simulator.sight else KEPT)(simulator.completed)
        self.achieved = [False] * len(simulator.intents)

    def behaviour(self, option: int) -> Behaviour:
        """An option, on its arguments if it is a `Call`."""
        return self[option].called(option.arguments) if isinstance(option, Call) else self[option]

    def see(
        self, observation: Any, info: dict, action: Any = None, reward: float | None = None
    ) -> None:
        """Takes in each observation of an episode, whichever option is acting.

        Args:
            observation: The newest.
            info: What came with it.
            action: The one that led to it, or None at the start of an episode.
            reward: For that action, if it is known. A stored policy is never told.
        """
        if action is None:
            self.achieved = [False] * len(self.achieved)

    def features(self, observation: Any, info: dict) -> Features:
        """The features of the newest observation."""
        return self.simulator.read(observation, info)

    def network_features(self, features: Features) -> Features:
        """The part of the features that the learned options' network takes as input."""
        return features

    def remembered(self) -> np.ndarray | None:
        """What the options' network is told of the episode so far, or None if nothing."""
        return None

    def completed(self, before: Features, option: int, after: Features) -> list[bool]:
        """For each intent, whether the option that has just ended has completed it."""
        self._achieve(completed := self._completed(before, option, after))
        return completed

    def _achieve(self, completed: list[bool]) -> None:
        if any(completed):
            self.achieved = [a or b for a, b in zip(self.achieved, completed, strict=True)]
