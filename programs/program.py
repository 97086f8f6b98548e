"""The Launchpad program. Its nodes talk only through Reverb; no Courier server is opened."""

import time
from functools import partial

import launchpad as lp
import reverb

from ..store.rundir import RunDir
from . import session
from .runtimes.launchpad.replay import make_tables
from .runtimes.launchpad.roles import ActorRole, EvaluatorRole, LearnerRole
from .settings.config import Config


def build(run: RunDir, config: Config, learner: type[LearnerRole] = LearnerRole) -> lp.Program:
    program = lp.Program("tapm")
    # Reverb's default checkpointer would leave a temporary folder behind. This one never saves.
    unused = partial(reverb.checkpointers.DefaultCheckpointer, str(run / ".live" / "reverb"))
    replay = program.add_node(lp.ReverbNode(partial(make_tables, config), unused), "replay")
    program.add_node(lp.PyClassNode(learner, run, config, replay), "learner")
    program.add_node(lp.PyClassNode(EvaluatorRole, run, config, replay), "evaluator")
    for index in range(config.actors):
        program.add_node(lp.PyClassNode(ActorRole, run, config, replay, index), "actor")
    return program


class UnsupervisedLearner(LearnerRole):
    """Under `lp.launch` no launcher of ours keeps the run's lock and summary, so this does."""

    def __init__(self, run: RunDir, config: Config, client: reverb.Client) -> None:
        self._lock, self._started = session.lock(run), time.monotonic()
        super().__init__(run, config, client)

    def complete(self) -> None:
        seconds = time.monotonic() - self._started
        session.conclude(self.directory, session.Outcome("completed"), seconds)
        super().complete()
