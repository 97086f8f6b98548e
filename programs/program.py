"""The Launchpad program. Its nodes talk only through Reverb; no Courier server is opened."""

import time
from functools import partial

import launchpad as lp
import reverb

from ..store.rundir import RunDir
from ..store.summary import Outcome
from .conclusion import conclude
from .runtimes.launchpad.replay import make_tables
from .runtimes.launchpad.roles import ActorRole, EvaluatorRole, LearnerRole
from .settings.resolved import Settings


def build(run: RunDir, settings: Settings, learner: type[LearnerRole] = LearnerRole) -> lp.Program:
    program = lp.Program("tapm")
    # Reverb's default checkpointer would leave a temporary folder behind. This one never saves.
    unused = partial(reverb.checkpointers.DefaultCheckpointer, str(run.live.path / "reverb"))
    replay = program.add_node(
        lp.ReverbNode(partial(make_tables, settings.replaying), unused), "replay"
    )
    program.add_node(lp.PyClassNode(learner, run, settings, replay), "learner")
    program.add_node(lp.PyClassNode(EvaluatorRole, run, settings, replay), "evaluator")
    for index in range(settings.actors):
        program.add_node(lp.PyClassNode(ActorRole, run, settings, replay, index), "actor")
    return program


class UnsupervisedLearner(LearnerRole):
    """Under `lp.launch` no launcher of ours keeps the run's lock and summary, so this does."""

    def __init__(self, run: RunDir, settings: Settings, client: reverb.Client) -> None:
        self._lock, self._started = run.lock(), time.monotonic()
        super().__init__(run, settings, client)

    def complete(self) -> None:
        seconds = time.monotonic() - self._started
        conclude(self.directory, Outcome("completed"), seconds)
        super().complete()
