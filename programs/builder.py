"""From resolved settings to the three agents. Every runtime builds them here."""

from typing import Protocol

from ..agents.actor import Actor, Collector
from ..agents.evaluator import Evaluator, Judge, Solver
from ..agents.learner import Fitter, Learner
from ..agents.records import EvaluatorLog
from ..envs import Simulator
from ..envs.simulators.pulse import Pulse
from ..models.planning.iteration import Planner
from ..models.registry import FACTORED, planner_class
from ..store.rundir import RunDir
from .settings.domains import domain_of
from .settings.resolved import Settings


class Parts(Protocol):
    """What the agents are made of, for one kind of domain. A `pulse` shows a simulator's hang."""

    def prepare(self) -> None:
        """Does ahead, with no use of JAX, what each node would do."""
        ...

    def collector(self, pulse: Pulse) -> Collector: ...

    def fitter(self, planner: Planner) -> Fitter: ...

    def solver(self, planner: Planner) -> Solver: ...

    def judge(self, pulse: Pulse) -> Judge: ...


def parts(settings: Settings) -> Parts:
    """Imported on demand: counts over features need no JAX."""
    domain = domain_of(settings.source)
    if not isinstance(domain, Simulator):
        from .parts.tables import TableParts

        return TableParts(settings, domain)
    from .parts.networks import NetworkParts
    from .parts.options import OptionParts
    from .parts.simulators import SimulatorParts

    kind = NetworkParts if settings.learning.model == FACTORED else SimulatorParts
    usual = kind(settings, domain)
    return OptionParts(settings, domain, usual) if domain.learned else usual


def make_actor(
    settings: Settings, index: int, restarts: int = 0, pulse: Pulse | None = None
) -> Actor:
    """`restarts` gives a restarted actor a random stream of its own."""
    return Actor(parts(settings).collector(pulse or Pulse()), (settings.seed, index, restarts))


def make_learner(settings: Settings) -> Learner:
    domain = domain_of(settings.source)
    achievements = domain.tally() if isinstance(domain, Simulator) else None
    return Learner(parts(settings).fitter(_planner(settings)), settings.schedule, achievements)


def make_evaluator(settings: Settings, pulse: Pulse | None = None) -> Evaluator:
    """It plays episodes in as many processes as `pulse` has."""
    made = parts(settings)
    return Evaluator(made.solver(_planner(settings)), made.judge(pulse or Pulse()))


def make_evaluator_log(run: RunDir, settings: Settings, pulse: Pulse | None = None) -> EvaluatorLog:
    planning_sets = len(settings.planning.plan_affordances)
    return EvaluatorLog(run, make_evaluator(settings, pulse), planning_sets)


def _planner(settings: Settings) -> Planner:
    planning = settings.planning
    return planner_class(planning.planner)(planning.tolerance, planning.max_iterations)
