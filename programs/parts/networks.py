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
        from ...models.factored.learning import Networks, Sweeping

        settings, task = self._settings, self._simulator.task
        planning, name, k = (
            settings.planning,
            settings.learning.affordances,
            settings.learning.threshold,
        )
        sweeping = Sweeping(
            planning.planner == FITTED, planning.backups, planning.depth, planning.option_discount
        )
        fixed = self._set(name)
        allowed = 0.0 if name == "everything" else fixed or k
        networks = Networks(task, settings.training, sweeping, allowed)
        return NetworksFitter(task, networks, fixed, k, settings.seed)

    def solver(self, planner: Planner) -> Solver:
        return PublishedPlan(self._settings.learning.affordances)

    def judge(self, pulse: Pulse) -> Judge:
        settings, errors = self._settings, None
        if settings.planning.planner == FITTED:
            from ...models.factored.errors import ModelErrors

            errors = ModelErrors(self._simulator.task, settings.training)
        players = self._players(pulse)
        return ProbingJudge(self._simulator, players, settings.eval_episodes, settings.seed, errors)
