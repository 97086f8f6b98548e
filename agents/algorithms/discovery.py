"""Learned options for features and intents that the run discovers, with counts above them."""

from collections.abc import Iterator
from functools import lru_cache, partial
from typing import Any

import numpy as np

from ...envs import Simulator
from ...envs.simulators.abstraction import KEY, Abstraction
from ...envs.simulators.custom import check_bounded
from ...envs.simulators.discovered import Discovered, simulator_of, under
from ...envs.simulators.hindsight import Hindsight
from ...envs.simulators.labels import COMPLETED, step_labels
from ...envs.simulators.pulse import Pulse
from ...envs.simulators.recording import RecordingWorld
from ...envs.simulators.rules import REWARDED
from ...envs.simulators.simulator import KEPT
from ...envs.simulators.trajectory import StepTask, Trajectory
from ...models.discovery.first_rewards import best_paid, first_time_share
from ...models.discovery.revision import revise
from ...models.discovery.tries import Given, Tries
from ...models.stored.interface import LearnedModel
from ...store.arrays import Arrays
from ...store.logs import Row
from ..actor import Collector
from ..collectors.steps import StepCollector
from ..collectors.versions import VersionCollector
from ..evaluator import Solver
from ..learner import LearnerCore
from ..messages import SOLE_OPTION
from .counts import Counts
from .options import WithLearnedOptions

FIRST_TIMES = (
    "many rewards come only the first time in an episode, which no feature shows, so the policy "
    "keeps to one option that remembers, and does not plan: give features that record what was done"
)


class WithDiscovery(WithLearnedOptions):
    """Under any one version it is `Counts` with learned options, in a `Discovered` simulator."""

    def check(self, env: str) -> None:
        super().check(env)
        check_bounded(self.domain.action_spec)

    @property
    def network_task(self) -> StepTask:
        """It has a head for each slot."""
        slots, given = self.settings.discovering.intent_slots, len(self.domain.intent_options)
        return under(Abstraction(slots, first_slot=given), self.domain).step_task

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
        domain = self.domain
        blank = Abstraction(discovering.intent_slots, first_slot=len(domain.intent_options))
        task, label = self.network_task, lru_cache(KEPT)(partial(step_labels, domain))
        options = SlotLearner(task, label, blank, settings.options, settings.training)
        if task.observations.has_goals:
            options.hindsight = Hindsight(self.domain)

        def of_version(abstraction: Abstraction) -> Any:
            return self._counts(under(abstraction, self.domain)).core()

        def revised(old: Abstraction, step: int, tries: Tries) -> Abstraction:
            steps, labels = options.newest_steps(discovering.mined_megabytes * 2**20)
            return revise(old, step, steps, tries, task, discovering, self._given(steps, labels))

        is_learned = tuple(x in domain.learned for x in range(domain.num_options))
        given = Given(len(task.feature_names), is_learned)
        core = DiscoveryCore(of_version, revised, options, discovering, given, self._stand_in)
        return OptionsCore(core, options, np.array(True), settings.options.forgetting)

    def solver(self) -> Solver:
        return self._solve

    def stored_model(self, learned: Arrays, policy: Arrays) -> LearnedModel:
        if Abstraction.of(learned) != Abstraction.of(policy):  # it was stopped between snapshots
            policy = next(self._solve(learned))[1]
        planned = {name: x for name, x in policy.items() if name != SOLE_OPTION}
        return self._counts(simulator_of(learned, self.domain)).stored_model(learned, planned)

    def _solve(self, knowledge: Arrays) -> Iterator[tuple[str, Arrays, Row]]:
        solve = WithLearnedOptions(self._counts(simulator_of(knowledge, self.domain))).solver()
        for name, solution, costs in solve(knowledge):
            if SOLE_OPTION in knowledge:
                solution[SOLE_OPTION] = knowledge[SOLE_OPTION]
                solution["notes"] = np.append(solution["notes"], FIRST_TIMES)
            yield name, solution | {KEY: knowledge[KEY]}, costs

    def _stand_in(self, abstraction: Abstraction, kept: Tries) -> Arrays:
        """The options that pursue rewards can remember what was done, and the plan cannot.

        Actors still follow it, and options that were given are never passed over.
        """
        settings, tries = self.settings, kept.since(-1)
        least = settings.discovering.first_time_share
        remembers = self.domain.is_open and settings.options.remembered_actions
        if tries is None or not (least and remembers and abstraction.intents):
            return {}
        significance, usual_reward = settings.learning.significance, abstraction.usual_reward
        if first_time_share(tries, kept.blocks, significance, usual_reward) < least:
            return {}
        intents = enumerate(abstraction.intents, self.domain.num_options)
        pursuers = [0, *(option for option, x in intents if x.rule.kind == REWARDED)]
        return {SOLE_OPTION: np.array(best_paid(tries, pursuers))}

    def _given(self, steps: Trajectory, labels: np.ndarray) -> dict[str, np.ndarray]:
        """As `revise` takes it. Of several completions in a row, the first counts."""
        domain = self.domain
        given = dict.fromkeys([*domain.option_names, *domain.intents], np.zeros(steps.size, bool))
        for option, completed in zip(domain.intent_options, labels.T == COMPLETED, strict=False):
            given[domain.learned[option]] = completed & np.roll(steps.acted & ~completed, 1)
        return given

    def _counts(self, simulator: Simulator) -> Counts:
        return Counts(self.settings, simulator, self.rebuild)
