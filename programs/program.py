"""The Launchpad program. Its nodes talk only through Reverb; no Courier server is opened."""

import time
from functools import partial

import launchpad as lp
import reverb

from ..store.rundir import RunDir
from ..store.summary import RunOutcome
from .conclusion import conclude
from .runtimes.launchpad.replay import make_tables
from .runtimes.launchpad.roles import ActorRole, EvaluatorRole, LearnerRole
from .runtimes.launchpad.server import ReplayNode
from .settings.resolved import Settings


def build(
    run: RunDir, settings: Settings, key: bytes, learner: type[LearnerRole] = LearnerRole
) -> lp.Program:
    """Builds the program: a replay server, a learner, an evaluator and the actors.

    The nodes seal their items with `key`, which must be new for each start of the program.
    """
    program = lp.Program("tapm")
    # Reverb saves its tables for any caller. In a folder that cannot exist, it fails to.
    unused = partial(reverb.checkpointers.DefaultCheckpointer, "/proc/self/no-checkpoints")
    tables = partial(make_tables, settings.replaying)
    replay = program.add_node(ReplayNode(tables, unused), "replay")
    program.add_node(lp.PyClassNode(learner, run, settings, replay, key), "learner")
    program.add_node(lp.PyClassNode(EvaluatorRole, run, settings, replay, key), "evaluator")
    for index in range(settings.actors):
        program.add_node(lp.PyClassNode(ActorRole, run, settings, replay, key, index), "actor")
    return program


class UnsupervisedLearner(LearnerRole):
    """A learner that also keeps the run's lock and summary, as `lp.launch` does not."""

    def __init__(self, run: RunDir, settings: Settings, client: reverb.Client, key: bytes) -> None:
        self._lock, self._started = run.lock(), time.monotonic()
        super().__init__(run, settings, client, key)

    def complete(self) -> None:
        seconds = time.monotonic() - self._started
        conclude(self.directory, RunOutcome("completed"), seconds)
        super().complete()
