"""The parts for a simulator with learned options: its usual parts, and what those lack."""

from collections.abc import Iterator
from functools import lru_cache, partial
from typing import Any, NamedTuple

import numpy as np

from ...agents.actor import Collector
from ...agents.collectors.episodes import EpisodeCollector
from ...agents.collectors.steps import StepCollector
from ...agents.evaluator import Solver
from ...agents.learner import Fitter
from ...agents.messages import OPTIONS
from ...envs import Simulator
from ...envs.simulators.experience import Features
from ...envs.simulators.pulse import Pulse
from ...envs.simulators.recording import RecordingWorld
from ...envs.simulators.simulator import KEPT
from ...models.interface import Arrays, nest, unnest
from ...models.planning.iteration import Planner
from ...store.logs import Row
from ..settings.resolved import Settings
from .simulators import SimulatorParts


class OptionParts(SimulatorParts):
    """JAX is imported on demand."""

    def __init__(self, settings: Settings, simulator: Simulator, usual: SimulatorParts) -> None:
        super().__init__(settings, simulator)
        self._usual, self.judge = usual, usual.judge

    def collector(self, pulse: Pulse) -> Collector:
        world = RecordingWorld(self._simulator, partial(pulse.beat, 0))
        fixed = self._set(self._settings.learning.affordances)
        episodes = EpisodeCollector(world, fixed, self._settings.acting, partial(pulse.rest, 0))
        return StepCollector(episodes, world)

    def fitter(self, planner: Planner) -> Fitter:
        from ...agents.fitters.options import OptionsFitter
        from ...models.options.learner import OptionLearner

        simulator, settings = self._simulator, self._settings

        @lru_cache(KEPT)
        def label(before: Features, after: Features) -> list[bool]:
            return simulator.achieved(before, simulator.intent_options, after)

        options = OptionLearner(simulator.step_task, label, settings.options, settings.training)
        is_learned = np.isin(np.arange(simulator.num_options), list(simulator.learned))
        usual: Any = self._usual.fitter(planner)
        return OptionsFitter(usual, options, is_learned)

    def solver(self, planner: Planner) -> Solver:
        return _WithOptions(self._usual.solver(planner))


class _WithOptions(NamedTuple):
    """Hands the options' weights on to the judge."""

    solver: Solver

    def solve(self, knowledge: Arrays) -> Iterator[tuple[str, Arrays, Row]]:
        for name, solution, costs in self.solver.solve(knowledge):
            yield name, solution | nest(OPTIONS, unnest(OPTIONS, knowledge)), costs
