"""Learned options, beneath any algorithm for simulators. JAX is imported on demand."""

from collections.abc import Iterator
from functools import lru_cache, partial
from typing import Any

import numpy as np

from ...envs.inputs import UsageError
from ...envs.registry import AnyDomain
from ...envs.simulators.hindsight import Hindsight
from ...envs.simulators.labels import step_labels
from ...envs.simulators.pulse import Pulse
from ...envs.simulators.recording import RecordingWorld
from ...envs.simulators.simulator import KEPT
from ...envs.simulators.trajectory import StepTask
from ...models.stored.interface import LearnedModel
from ...store.arrays import Arrays, nest, unnest
from ...store.logs import Row
from ..actor import Collector
from ..collectors.steps import StepCollector
from ..evaluator import PolicyEvaluation, Solver
from ..learner import LearnerCore
from ..messages import LEARNER_NOTES, OPTIONS
from .interface import Algorithm, Choice, Unread
from .simulator import OnSimulator


class WithLearnedOptions(OnSimulator):
    """Adds to what the algorithm `above` makes, which chooses among the options."""

    def __init__(self, above: Algorithm) -> None:
        super().__init__(above.settings, above.domain, above.rebuild)
        self._above = above

    @staticmethod
    def suits(choice: Choice, domain: AnyDomain) -> bool:
        return False  # it never runs alone

    def check(self, env: str) -> None:
        self._above.check(env)
        if self.settings.options.remembered_actions and not self.domain.action_spec.is_discrete:
            raise UsageError(f"--remembered-actions needs Discrete actions, which {env} lacks.")

    def unread(self) -> Unread:
        return self._above.unread()

    def warning(self) -> str | None:
        return self._above.warning()

    @property
    def network_task(self) -> StepTask:
        """What the options' network is built for."""
        return self.domain.step_task

    def memory(self, actors: int) -> dict[str, float]:
        settings, size = self.settings, self.domain.step_task.observations.nbytes
        kept = min(settings.options.step_capacity, settings.schedule.steps)
        rows = settings.options.round_updates * settings.training.batch_size
        drawn = 3 * 2 * rows * settings.options.frames
        return self._above.memory(actors) | {
            "a smaller --step-capacity, or smaller observations": size * kept,
            "a smaller --batch-size, fewer --frames, or smaller observations": size * drawn,
        }

    @property
    def trains_networks(self) -> bool:
        return True

    def collector(self, pulse: Pulse) -> Collector:
        world = RecordingWorld(self.domain, partial(pulse.beat, 0))
        return StepCollector(self.collector_in(world, pulse), world)

    def core(self) -> LearnerCore:
        from ...models.options.learner import OptionLearner
        from ..cores.options import OptionsCore

        simulator, settings = self.domain, self.settings
        label = lru_cache(KEPT)(partial(step_labels, simulator))
        options = OptionLearner(simulator.step_task, label, settings.options, settings.training)
        if simulator.step_task.observations.has_goals:
            options.hindsight = Hindsight(simulator)
        is_learned = np.isin(np.arange(simulator.num_options), list(simulator.learned))
        above: Any = self._above.core()
        return OptionsCore(above, options, is_learned, settings.options.forgetting)

    def solver(self) -> Solver:
        solve = self._above.solver()

        def with_weights(knowledge: Arrays) -> Iterator[tuple[str, Arrays, Row]]:
            for name, solution, costs in solve(knowledge):
                if LEARNER_NOTES in knowledge:
                    solution["notes"] = np.append(solution["notes"], knowledge[LEARNER_NOTES])
                yield name, solution | nest(OPTIONS, unnest(OPTIONS, knowledge)), costs

        return with_weights

    def evaluation(self, pulse: Pulse, episodes: int) -> PolicyEvaluation:
        return self._above.evaluation(pulse, episodes)

    def stored_model(self, learned: Arrays, policy: Arrays) -> LearnedModel:
        return self._above.stored_model(learned, policy)
