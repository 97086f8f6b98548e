"""Collecting in episodes where options are learned: their single steps are sent too."""

import numpy as np

from ...envs.simulators.recording import RecordingWorld
from ...models.interface import Arrays, nest, unnest
from ..actor import Collector
from ..messages import Block
from ..policies.options import learned_options


class StepCollector:
    """Has `collector` play in `world` with the newest learned options, and hands on its steps."""

    def __init__(self, collector: Collector, world: RecordingWorld) -> None:
        self._collector, self._world, self.close = collector, world, collector.close
        self._options = learned_options(world.simulator, explores=True)
        world.use(self._options)

    def use(self, guidance: Arrays) -> None:
        self._collector.use(guidance)
        self._options.use(guidance)

    def collect(self, rng: np.random.Generator) -> Block:
        return self._collector.collect(rng)

    def trajectory(self) -> Arrays:
        """The single steps of the last block."""
        return self._world.take_trajectory(self._options.frames).arrays()

    def save(self) -> Arrays:
        return self._collector.save() | nest("random_actions", self._options.random_actions.save())

    def restore(self, arrays: Arrays) -> None:
        self._collector.restore(arrays)
        if held := unnest("random_actions", arrays):
            self._options.random_actions.restore(held)
