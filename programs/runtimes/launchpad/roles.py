"""The loops of the three kinds of node: an agent on one side, Reverb on the other."""

from collections.abc import Iterable
from contextlib import suppress

import launchpad as lp
import numpy as np
import reverb

from ....agents.messages import Row, Snapshot, pack, unpack
from ....envs import Transitions
from ....models.interface import Arrays, nest, unnest
from ....models.sets import LEARNED
from ....store import checkpoints
from ....store.logs import EvaluatorLog, LearnerLog
from ....store.rundir import RunDir
from ... import builder
from ...settings.config import Config
from ...settings.validation import domain_of
from .replay import (
    AFFORDANCES,
    BLOCKS,
    SNAPSHOT_BACKLOG,
    SNAPSHOTS,
    Replay,
    ReplayLost,
    Stopped,
    inserts,
)


class Role:
    def __init__(self, run: RunDir, config: Config, client: reverb.Client) -> None:
        self.directory, self.config = run, config
        self.replay = Replay(client, lp.wait_for_stop)

    def run(self) -> None:
        with suppress(Stopped):
            self.work()

    def work(self) -> None:
        raise NotImplementedError


class ActorRole(Role):
    def __init__(self, run: RunDir, config: Config, client: reverb.Client, index: int) -> None:
        super().__init__(run, config, client)
        summary = run.summary()
        life = summary["launches"] + len(summary["restarts"])
        self._actor = builder.make_actor(config, index, max(life - 1, 0))

    def work(self) -> None:
        seen = 0
        while True:
            published = inserts(self.replay.wait(AFFORDANCES, lambda info: info.current_size > 0))
            if published != seen:
                seen = published
                self._actor.use(unpack(self.replay.get(AFFORDANCES, poll=0.01)[0]))
            self.replay.put(BLOCKS, self._actor.collect()._asdict())


class EvaluatorRole(Role):
    def work(self) -> None:
        log = EvaluatorLog(self.directory, self.config, builder.make_evaluator(self.config))
        while True:
            arrays, info = self.replay.get(SNAPSHOTS, poll=0.02)
            log.evaluate(Snapshot.from_arrays(arrays))
            self.replay.delete(SNAPSHOTS, info.key)


class LearnerRole(Role):
    """Owns the budget and the checkpoints, and ends the program."""

    def __init__(self, run: RunDir, config: Config, client: reverb.Client) -> None:
        super().__init__(run, config, client)
        self._learner = builder.make_learner(config)
        self._published: Arrays = {}
        self._unevaluated: list[Arrays] = []  # checkpoints hold these, so that no row goes missing
        if checkpoint := checkpoints.latest(run):
            self._learner.restore(unnest("learner", checkpoint.arrays))
            self._unevaluated = checkpoint.unevaluated()
        self._log = LearnerLog(run, self._learner.env_steps)
        self._checkpointer = checkpoints.Checkpointer(run, config.checkpoint_seconds, self._state)

    def work(self) -> None:
        try:
            self._learn()
        except Stopped:
            self._checkpointer.save()
        except ReplayLost:  # as when Slurm's signal reaches the server's host first
            self._checkpointer.save()
            raise
        else:
            self._checkpointer.save()
            self.complete()

    def complete(self) -> None:
        lp.stop()

    def _learn(self) -> None:
        learner, task = self._learner, domain_of(self.config).task
        self._publish()
        for arrays in self._unevaluated:
            self._send(arrays)
        self._record(learner.start())
        while not learner.finished:
            arrays, info = self.replay.get(BLOCKS, poll=0.002)
            self._record(learner.learn(Transitions.checked(arrays, task), info.times_sampled == 1))
            if self.config.affordances == LEARNED:  # a fixed set is costly to compare, and stays
                self._publish()
            self._checkpointer.save_if_due()
        self.replay.wait(SNAPSHOTS, lambda info: info.current_size == 0)
        self._unevaluated = []

    def _publish(self) -> None:
        packed = pack(self._learner.affordances)
        if not all(np.array_equal(packed[key], self._published.get(key, ())) for key in packed):
            self.replay.put(AFFORDANCES, packed)
            self._published = packed

    def _record(self, snapshots: Iterable[tuple[Snapshot, Row]]) -> None:
        for snapshot, row in snapshots:
            self._log.write(row)
            self._unevaluated.append(snapshot.arrays())
            del self._unevaluated[: -self._send(self._unevaluated[-1])]

    def _send(self, snapshot: Arrays) -> int:
        """Waits for room, and returns the number of snapshots that may still be unevaluated."""
        info = self.replay.wait(SNAPSHOTS, lambda info: info.current_size < SNAPSHOT_BACKLOG)
        self.replay.put(SNAPSHOTS, snapshot)
        return info.current_size + 1

    def _state(self) -> checkpoints.Checkpoint:
        arrays = nest("learner", self._learner.save())
        for index, snapshot in enumerate(self._unevaluated):
            arrays |= nest(f"snapshot-{index}", snapshot)
        return checkpoints.Checkpoint(self._learner.env_steps, arrays)
