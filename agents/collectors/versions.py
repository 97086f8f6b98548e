"""Collecting under whichever version of the features and intents the newest plan has."""

from collections.abc import Callable

import numpy as np

from ...envs.simulators.abstraction import Abstraction
from ...envs.simulators.discovered import Discovered, under
from ...envs.simulators.recording import RecordingWorld
from ...store.arrays import Arrays
from ..messages import EXPLORED, Stamped
from ..policies.discovered import DiscoveredOptions
from .steps import StepCollector


class VersionCollector:
    """A new version begins a new episode, as the old one has not kept what its features need."""

    _collector: StepCollector

    def __init__(self, world: RecordingWorld, make: Callable[[Discovered], StepCollector]) -> None:
        """`make` gives a collector that plays in `world`, for one version."""
        self._world, self._make, self.close = world, make, world.close
        self._abstraction: Abstraction | None = None

    def use(self, guidance: Arrays) -> None:
        self._change_to(Abstraction.of(guidance))
        self._collector.use(guidance)

    def collect(self, rng: np.random.Generator) -> Stamped:
        rows, options = self._collector.collect(rng), self._world.options
        assert self._abstraction is not None and isinstance(options, DiscoveredOptions)
        explored = np.zeros(rows.size, bool)
        explored[rows._asdict()["duration"] > 0] = options.take_explored()
        return Stamped(rows._asdict() | {EXPLORED: explored}, self._abstraction.stamp)

    def trajectory(self) -> Arrays:
        return self._collector.trajectory()

    def save(self) -> Arrays:
        return self._collector.save() | self._abstraction.arrays() if self._abstraction else {}

    def restore(self, arrays: Arrays) -> None:
        self._change_to(Abstraction.of(arrays))
        if self._abstraction:
            self._collector.restore(arrays)

    def _change_to(self, abstraction: Abstraction | None) -> None:
        if abstraction and abstraction != self._abstraction:
            self._world.give_up()
            self._abstraction = abstraction
            self._collector = self._make(under(abstraction, self._world.simulator))
