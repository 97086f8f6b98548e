"""The parts for a domain that is known only by `reset` and `step`."""

from functools import partial

from ...agents.actor import Acting, Collector
from ...agents.collectors.episodes import EpisodeCollector
from ...agents.evaluator import Judge, Solver
from ...agents.fitters.counts import CountsFitter
from ...agents.judges.players import Player, Players, Team
from ...agents.judges.rollouts import RolloutJudge
from ...agents.learner import Fitter
from ...agents.notes import Notes
from ...agents.planners.counts import CountsPlanner
from ...envs import Simulator
from ...envs.simulators.pulse import Pulse
from ...envs.simulators.world import World
from ...models.counts.learner import CountsLearner
from ...models.planning.advice import Affords
from ...models.planning.iteration import Planner
from ...models.registry import Q_LEARNING
from ...models.sets import LEARNED
from ...models.totals import Totals
from ...models.values.planned import PlannedValues
from ...models.values.q_learning import QLearning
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
        return CountsFitter(self._counts(planner), fixed, self._settings.counting.replan_growth)

    def solver(self, planner: Planner) -> Solver:
        sets = {name: self._set(name) for name in self._settings.planning.plan_affordances}
        return CountsPlanner(self._counts(planner), sets, self._notes())

    def judge(self, pulse: Pulse) -> Judge:
        settings, players = self._settings, self._players(pulse)
        return RolloutJudge(self._simulator, players, settings.eval_episodes, settings.seed)

    def _players(self, pulse: Pulse) -> Players:
        if pulse.processes > 1:
            return Team(partial(domain_of, self._settings.source), pulse)
        return Player(self._simulator, pulse)

    def _counts(self, planner: Planner) -> CountsLearner:
        settings, task, values = self._settings, self._simulator.task, PlannedValues(planner)
        if settings.planning.planner == Q_LEARNING:
            values = QLearning(task, settings.planning.backups, settings.seed)
        parts = values, self._totals(), settings.acting.exploration
        return CountsLearner(task, settings.learning, settings.counting, *parts)

    def _totals(self) -> Totals:
        return Totals(self._simulator.task, [x.max_steps for x in self._simulator.options])

    def _notes(self) -> Notes:
        simulator = self._simulator
        uncapped = [x.max_steps >= simulator.max_steps for x in simulator.options]
        return Notes(simulator.option_names, uncapped, self._settings.acting.exploration)

    def _set(self, name: str) -> Affords | None:
        return None if name == LEARNED else partial(self._simulator.affords, name)


def episode_collector(
    simulator: Simulator, fixed: Affords | None, acting: Acting, pulse: Pulse
) -> Collector:
    world = World(simulator, partial(pulse.beat, 0))
    return EpisodeCollector(world, fixed, acting, partial(pulse.rest, 0))
