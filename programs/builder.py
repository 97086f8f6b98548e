"""From resolved settings to the three agents. Every runtime builds them here."""

from functools import partial

from ..agents.actor import Actor
from ..agents.algorithms import Algorithm, make_algorithm
from ..agents.evaluator import Evaluator
from ..agents.learner import Learner
from ..agents.records import EvaluatorLog
from ..agents.tries_file import TriesFile
from ..envs import Simulator
from ..envs.simulators.faults import Pulse
from ..store.arrays import unnest
from ..store.checkpoints import Checkpoint
from ..store.migrations.checkpoints import current_learner
from ..store.rundir import RunDir
from .settings.domains import domain_of
from .settings.resolved import Settings


def algorithm(settings: Settings) -> Algorithm:
    """The algorithm for these settings and their domain, which makes the agents' parts."""
    build = partial(domain_of, settings.source)
    return make_algorithm(settings, build(), build)


def make_actor(
    settings: Settings, index: int, restarts: int = 0, pulse: Pulse | None = None
) -> Actor:
    """Makes actor number `index`. `restarts` gives a restarted one a random stream of its own."""
    return Actor(algorithm(settings).collector(pulse or Pulse()), (settings.seed, index, restarts))


def make_learner(settings: Settings) -> Learner:
    made = algorithm(settings)
    return Learner(made.core(), settings.schedule, made.statistics())


def start_learner(
    run: RunDir, settings: Settings, checkpoint: Checkpoint | None
) -> tuple[Learner, Checkpoint | None]:
    """Makes the learner, and restores it from the checkpoint or from the run of `--start-from`.

    The checkpoint comes back whole and in today's format, for the other agents.
    """
    learner, task = make_learner(settings), (domain := domain_of(settings.source)).task
    if settings.acting.write_tries and isinstance(domain, Simulator):
        learner.tries_file = TriesFile(run.tries_file(bool(domain.sight)), domain)
    if checkpoint:
        checkpoint = checkpoint.to_resume(run, task)
        learner.restore(unnest("learner", checkpoint.arrays))
    elif inherited := run.start():
        learner.core.inherit(current_learner(inherited, task))
    return learner, checkpoint


def make_evaluator(settings: Settings, pulse: Pulse | None = None) -> Evaluator:
    """Makes the evaluator, which plays episodes in as many processes as `pulse` has."""
    made = algorithm(settings)
    return Evaluator(made.solver(), made.evaluation(pulse or Pulse()))


def make_evaluator_log(run: RunDir, settings: Settings, pulse: Pulse | None = None) -> EvaluatorLog:
    planning_sets = len(settings.planning.plan_affordances)
    return EvaluatorLog(
        run, make_evaluator(settings, pulse), planning_sets, settings.schedule.steps
    )
