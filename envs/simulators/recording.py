"""A world that also keeps the single steps that are taken in it."""

from collections.abc import Callable
from typing import Any

import numpy as np

from .simulator import Simulator
from .trajectory import Trajectory
from .world import World


class RecordingWorld(World):
    """A `World` that records its single steps, from which options are learned.

    It adds a row for each observation, and fills in the action once that is taken.
    """

    def __init__(self, simulator: Simulator, on_call: Callable[[], None]) -> None:
        super().__init__(simulator, on_call)
        self._task = simulator.step_task
        self._rows: list[tuple] = []  # each has the fields of `Trajectory`
        self.achieved: list[list[bool]] = []  # by each episode that has ended, if `info` says
        self._no_action = False, np.zeros(self._task.actions.dimensions), 0.0, False, False
        self._no_mask = np.ones(self._task.actions.mask_size, bool)

    @property
    def _reads_arrays(self) -> bool:
        return True

    def reset(self, seed: int) -> None:
        super().reset(seed)
        self._record(earlier=0)

    def step(self, action: Any, option: str) -> float:
        diverted = self.options.is_diverted
        reward, seen = super().step(action, option), self._rows[-1][:4]
        taken = True, np.atleast_1d(self.actions[-1]), reward, self.terminal, diverted
        self._rows[-1] = *seen, *taken, self._rows[-1][-1]
        self.look()
        self._record(earlier=seen[-1] + 1)
        if self.over and self.simulator.achievement_counts:
            self.achieved.append(self.simulator.achievements_of(self.features, self.info))
        return reward

    def replay(self, seed: int, actions: np.ndarray) -> None:
        """Goes back to where an episode was. Its steps are not kept, as they were sent before."""
        super().replay(seed, actions)
        self._keep(self.options.frames)

    def give_up(self) -> None:
        """Ends the episode and drops its rows. Call `take_trajectory` first."""
        super().give_up()
        self._rows = []

    def take_trajectory(self, frames: int) -> Trajectory:
        """Hands over all steps since the last call.

        The latest `frames` observations stay, as the next trajectory needs them for its first step.
        """
        seen, *columns, memory = zip(*self._rows, strict=True)
        self._keep(frames)
        types = np.int32, bool, np.int32, bool, np.float64, np.float64, bool, bool
        observation = tuple(map(np.array, zip(*seen, strict=True)))
        memory = None if memory[0] is None else np.array(memory)
        return Trajectory(observation, *map(np.array, columns, types), memory=memory)

    def _record(self, earlier: int) -> None:
        arrays = self._task.observations.arrays(self.observation)
        mask = self._task.actions.mask(self.info)
        features = self.options.network_features(self.features)
        seen = arrays, features, self._no_mask if mask is None else mask, earlier
        self._rows.append((*seen, *self._no_action, self.options.remembered()))

    def _keep(self, frames: int) -> None:
        """Drops all rows but those of the latest `frames` observations of a running episode."""
        count = 0 if self.over else min(frames, self._rows[-1][3] + 1)
        kept = self._rows[len(self._rows) - count :]
        self._rows = [(*row[:3], n, *self._no_action, row[-1]) for n, row in enumerate(kept)]
