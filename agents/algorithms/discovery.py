"""Learned options for features and intents that the run discovers, with counts above them."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from ...envs import Simulator
from ...envs.simulators.abstraction import KEY, Abstraction
from ...envs.simulators.discovered import Discovered, simulator_of, under
from ...envs.simulators.hindsight import Hindsight
from ...envs.simulators.pulse import Pulse
from ...envs.simulators.recording import RecordingWorld
from ...models.discovery.revision import revise
from ...models.discovery.tries import Tries
from ...models.interface import Arrays
from ...models.stored.interface import LearnedModel
from ...store.logs import Row
from ..actor import Collector
from ..collectors.steps import StepCollector
from ..collectors.versions import VersionCollector
from ..evaluator import Solver
from ..learner import LearnerCore
from .counts import Counts
from .options import WithLearnedOptions


class WithDiscovery(WithLearnedOptions):
    """Under any one version it is `Counts` with learned options, in a `Discovered` simulator."""

    def collector(self, pulse: Pulse) -> Collector:
        world = RecordingWorld(self.domain, partial(pulse.beat, 0))

        def of_version(simulator: Discovered) -> StepCollector:
            world.simulator = simulator
            return StepCollector(self._counts(simulator).collector_in(world, pulse), world)

        return VersionCollector(world, of_version)

    def core(self) -> LearnerCore:
        from ...models.options.slots import SlotLearner
        from ..cores.discovery import DiscoveryCore
        from ..cores.options import OptionsCore

        settings, discovering = self.settings, self.settings.discovering
        task = under(Abstraction(discovering.intent_slots), self.domain).step_task
        options = SlotLearner(task, settings.options, settings.training)
        if task.observations.has_goals:
            options.hindsight = Hindsight(self.domain)

        def of_version(abstraction: Abstraction) -> Any:
            return self._counts(under(abstraction, self.domain)).core()

        def revised(old: Abstraction, step: int, tries: Tries) -> Abstraction:
            steps = options.newest_steps(discovering.mined_megabytes * 2**20)
            return revise(old, step, steps, tries, task, discovering)

        core = DiscoveryCore(of_version, revised, options, discovering)
        return OptionsCore(core, options, np.array(True), settings.options.forgetting)

    def solver(self) -> Solver:
        return self._solve

    def stored_model(self, learned: Arrays, policy: Arrays) -> LearnedModel:
        if Abstraction.of(learned) != Abstraction.of(policy):  # it was stopped between snapshots
            policy = next(self._solve(learned))[1]
        return self._counts(simulator_of(learned, self.domain)).stored_model(learned, policy)

    def _solve(self, knowledge: Arrays) -> Iterator[tuple[str, Arrays, Row]]:
        solve = WithLearnedOptions(self._counts(simulator_of(knowledge, self.domain))).solver()
        for name, solution, costs in solve(knowledge):
            yield name, solution | {KEY: knowledge[KEY]}, costs

    def _counts(self, simulator: Simulator) -> Counts:
        return Counts(self.settings, simulator, self.rebuild)
