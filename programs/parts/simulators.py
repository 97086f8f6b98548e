"""The parts for a domain that is known only by `reset` and `step`."""

from functools import partial

from ...agents.actor import Acting, Collector
from ...agents.collectors.episodes import EpisodeCollector
from ...agents.evaluator import Judge, Solver
from ...agents.fitters.counts import CountsFitter
from ...agents.judges.players import Player, Players, Team
from ...agents.judges.rollouts import RolloutJudge
from ...agents.learner import Fitter
from ...agents.planners.counts import CountsPlanner
from ...envs import Simulator
from ...envs.simulators.pulse import Pulse
from ...envs.simulators.world import World
from ...models.counts.features import FeatureCounts, FeatureValues
from ...models.planning.advice import Affords
from ...models.planning.iteration import Planner
from ...models.registry import Q_LEARNING
from ...models.sets import LEARNED
from ..settings.domains import domain_of
from ..settings.resolved import Settings


class SimulatorParts:
    def __init__(self, settings: Settings, simulator: Simulator) -> None:
        self._settings, self._simulator = settings, simulator

    def prepare(self) -> None:
        pass

    def collector(self, pulse: Pulse) -> Collector:
        fixed = self._set(self._settings.learning.affordances)
        return episode_collector(self._simulator, fixed, self._settings.acting, pulse)

    def fitter(self, planner: Planner) -> Fitter:
        fixed = self._set(self._settings.learning.affordances)
        return CountsFitter(self._counts(), fixed, planner.plan)

    def solver(self, planner: Planner) -> Solver:
        sets = {name: self._set(name) for name in self._settings.planning.plan_affordances}
        return CountsPlanner(self._counts(), sets, planner.plan)

    def judge(self, pulse: Pulse) -> Judge:
        settings, players = self._settings, self._players(pulse)
        return RolloutJudge(self._simulator, players, settings.eval_episodes, settings.seed)

    def _players(self, pulse: Pulse) -> Players:
        if pulse.processes > 1:
            return Team(partial(domain_of, self._settings.source), pulse)
        return Player(self._simulator, pulse)

    def _counts(self) -> FeatureCounts:
        kind = FeatureValues if self._settings.planning.planner == Q_LEARNING else FeatureCounts
        return kind(self._simulator.task, self._settings.learning.threshold)

    def _set(self, name: str) -> Affords | None:
        return None if name == LEARNED else partial(self._simulator.affords, name)


def episode_collector(
    simulator: Simulator, fixed: Affords | None, acting: Acting, pulse: Pulse
) -> Collector:
    world = World(simulator, partial(pulse.beat, 0))
    return EpisodeCollector(world, fixed, acting, partial(pulse.rest, 0))
