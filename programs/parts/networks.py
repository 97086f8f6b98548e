"""The parts for a simulator whose features are too many to count."""

from ...agents.evaluator import Judge, Solver
from ...agents.judges.probes import ProbingJudge
from ...agents.learner import Fitter
from ...agents.planners.networks import PublishedPlan
from ...envs.simulators.pulse import Pulse
from ...models.planning.iteration import Planner
from ...models.registry import FITTED
from .simulators import SimulatorParts


class NetworkParts(SimulatorParts):
    """JAX is imported on demand: actors do without it."""

    def fitter(self, planner: Planner) -> Fitter:
        from ...agents.fitters.networks import NetworksFitter
        from ...models.factored.learning import Networks

        settings, task = self._settings, self._simulator.task
        learning, factoring = settings.learning, settings.factoring
        fixed = self._set(learning.affordances)
        networks = Networks(task, settings.training, learning, settings.planning, factoring, fixed)
        detours = max(factoring.detours - settings.acting.exploration, 0)
        exploring = detours, settings.counting.pruned_bonus
        return NetworksFitter(networks, self._totals(), fixed, exploring, settings.seed)

    def solver(self, planner: Planner) -> Solver:
        name = self._settings.learning.affordances
        return PublishedPlan(name, self._set(name), self._notes())

    def judge(self, pulse: Pulse) -> Judge:
        settings, errors = self._settings, None
        if settings.planning.planner == FITTED:
            from ...models.factored.errors import ModelErrors

            errors = ModelErrors(self._simulator.task, settings.training, settings.factoring)
        players = self._players(pulse)
        return ProbingJudge(self._simulator, players, settings.eval_episodes, settings.seed, errors)
