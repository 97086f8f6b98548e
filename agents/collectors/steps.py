"""Collecting in episodes where options are learned: their single steps are sent too."""

import numpy as np

from ...envs.simulators.recording import RecordingWorld
from ...store.arrays import Arrays, Stateful
from ..actor import Collector
from ..messages import ACHIEVED, Block
from ..policies.options import learned_options


class StepCollector(Stateful):
    """Has `collector` play in `world` with the newest learned options, and hands on its steps."""

    STATE = OPTIONAL = ("_random_actions",)
    MERGED = ("_collector",)

    def __init__(self, collector: Collector, world: RecordingWorld) -> None:
        self._collector, self._world, self.close = collector, world, collector.close
        self._options = learned_options(world.simulator, explores=True)
        self._random_actions = self._options.random_actions
        world.use(self._options)

    def use(self, guidance: Arrays) -> None:
        self._collector.use(guidance)
        self._options.use(guidance)

    def collect(self, rng: np.random.Generator) -> Block:
        return self._collector.collect(rng)

    def trajectory(self) -> Arrays:
        """The single steps of the last block, with the achievements that no feature shows."""
        arrays = self._world.take_trajectory(self._options.frames).arrays()
        if self._world.achieved:
            arrays[ACHIEVED], self._world.achieved = np.array(self._world.achieved), []
        return arrays
