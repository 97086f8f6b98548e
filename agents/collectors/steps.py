"""Collecting in episodes where options are learned: their single steps are sent too."""

import math
from collections.abc import Callable

import numpy as np

from ...envs.simulators.experience import Experience
from ...envs.simulators.recording import RecordingWorld
from ...envs.simulators.stretches import LONGEST_STRETCH
from ...models.interface import Arrays
from ...models.planning.advice import Affords
from ..actor import Acting
from ..messages import Prioritised
from ..policies.options import options_of
from .episodes import EpisodeCollector

RANDOM_ACTIONS = 0.05  # of a learned option's, so that it sees what the others would do


class StepCollector(EpisodeCollector):
    def __init__(
        self, world: RecordingWorld, fixed: Affords | None, acting: Acting, rest: Callable[[], None]
    ) -> None:
        super().__init__(world, fixed, acting, rest)
        self._recording, self._unsent = world, list[Prioritised]()
        self._sent, self._completing = 0, np.zeros(len(world.simulator.learned), int)

    def use(self, guidance: Arrays) -> None:
        super().use(guidance)
        self._world.options = options_of(guidance, self._world.simulator, RANDOM_ACTIONS)

    def collect(self, rng: np.random.Generator) -> Experience:
        block = super().collect(rng)
        steps = self._recording.last_steps(int(block.steps.sum()))
        cuts = np.array_split(np.arange(steps.size), math.ceil(steps.size / LONGEST_STRETCH))
        stretches = map(steps.rows, cuts)
        self._unsent = [Prioritised(x._asdict(), self._priority(x.completed)) for x in stretches]
        return block

    def stretches(self) -> list[Prioritised]:
        return self._unsent

    def _priority(self, completed: np.ndarray) -> float:
        """1, and for each intent that it completes, the more the rarer such stretches are."""
        completes = completed.any(axis=0)
        self._sent, self._completing = self._sent + 1, self._completing + completes
        return 1 + float(np.mean(completes * self._sent / np.maximum(self._completing, 1)))

    def save(self) -> Arrays:
        return super().save() | {"sent": np.array(self._sent), "completing": self._completing}

    def restore(self, arrays: Arrays) -> None:
        super().restore(arrays)
        self._sent, self._completing = int(arrays["sent"]), arrays["completing"]
