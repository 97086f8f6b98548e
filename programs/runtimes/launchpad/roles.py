"""The loops of the three kinds of node: an agent on one side, Reverb on the other."""

import math
import signal
import threading
from collections.abc import Iterable
from contextlib import closing, suppress
from typing import Any, ClassVar

import launchpad as lp
import numpy as np
import reverb

from ....agents.messages import Guidance, Snapshot
from ....agents.records import LearnerLog
from ....envs.simulators.faults import Pulse
from ....store import checkpoints
from ....store.arrays import Arrays, nest, unnest
from ....store.logs import Row
from ....store.rundir import RunDir
from ... import builder
from ...settings.resolved import Settings
from ..inline import MemoryQueue
from .processes import exit_on_hang
from .replay import (
    BLOCKS,
    GUIDANCE,
    LONGEST_PAUSE,
    SNAPSHOTS,
    Receiver,
    Replay,
    ReplayLost,
    Sender,
    Stopped,
    inserts,
    samples,
)

SNAPSHOT_BACKLOG, BACKLOG_BYTES = 4, 2**27


class Role:
    """What the three kinds of node share: the run, its settings and a client of the replay."""

    NAME: ClassVar[str]

    def __init__(self, run: RunDir, settings: Settings, client: reverb.Client, key: bytes) -> None:
        self.directory, self.settings = run, settings
        self.replay = Replay(client, key, lp.wait_for_stop, self._count_dropped)
        self._reasons: set[str] = set()

    def run(self) -> None:
        with suppress(Stopped):
            self.work()

    def work(self) -> None:
        raise NotImplementedError

    def _count_dropped(self, count: int, reason: str) -> None:
        """Counts dropped items. Each reason is logged once, so a flood cannot fill the disk."""
        self.directory.live.count_dropped(self.NAME, count)
        if reason not in self._reasons:
            self._reasons.add(reason)
            print(reason, flush=True)

    def look_after_simulators(self, pulse: Pulse) -> None:
        """Ends the node if one hangs, and lets a stop break into their episodes."""

        def stop(number: int, frame: Any) -> None:
            signal.signal(number, signal.SIG_IGN)
            if callable(launchpads):
                launchpads(number, frame)
            self.replay.break_off()

        pulse.watch(self.settings.supervision.heartbeat_seconds, exit_on_hang)
        if (
            self.settings.acting.in_episodes
            and threading.current_thread() is threading.main_thread()
        ):
            launchpads = signal.signal(signal.SIGTERM, stop)


class ActorRole(Role):
    """An actor's node: it takes up the newest guidance, collects a block, and sends that."""

    NAME = "actor"

    def __init__(
        self, run: RunDir, settings: Settings, client: reverb.Client, key: bytes, index: int
    ) -> None:
        super().__init__(run, settings, client, key)
        summary, self._pulse = run.summary(), Pulse()
        restarts = max(summary["launches"] - 1 + len(summary["restarts"]), 0)
        self._actor = builder.make_actor(settings, index, restarts, self._pulse)
        self._sender = Sender(self.replay, index, restarts)

    def work(self) -> None:
        seen = 0
        with closing(self._actor) as actor:
            self.look_after_simulators(self._pulse)
            while True:
                published = self._wait_for_turn()[GUIDANCE]
                if inserts(published) != seen:
                    if (guidance := self.replay.guidance(published)) is None:
                        lp.wait_for_stop(LONGEST_PAUSE)
                        continue
                    seen = inserts(published)
                    actor.use(Guidance.of(guidance))
                block, steps = actor.collect(), actor.single_steps()
                self._sender.send(block._asdict(), steps._asdict() if steps else {})

    def _wait_for_turn(self) -> Any:
        """Waits until there is guidance and, in episodes, the learner has nearly caught up.

        A block that is begun while others wait follows a plan that is older still. But if all
        waited for an empty queue, they would begin together, and end together in a long one.
        """
        settings, ahead = self.settings, math.inf  # the blocks sent up to this actor's last
        is_paced = settings.acting.in_episodes and settings.replaying.replay == "queue"

        def is_due(infos: Any) -> bool:
            nonlocal ahead
            blocks = infos[BLOCKS]
            ahead = min(ahead, inserts(blocks))
            caught_up = samples(blocks) >= ahead and blocks.current_size < settings.actors / 2
            return infos[GUIDANCE].current_size > 0 and (caught_up or not is_paced)

        return self.replay.wait_for_all(is_due, poll=0.002)


class EvaluatorRole(Role):
    """The evaluator's node: it evaluates each snapshot, and deletes it once that is logged."""

    NAME = "evaluator"

    def work(self) -> None:
        """Evaluates snapshots, with as many episodes side by side as there are actors."""
        pulse = Pulse(min(self.settings.actors, self.settings.schedule.eval_episodes))
        with closing(builder.make_evaluator_log(self.directory, self.settings, pulse)) as log:
            self.look_after_simulators(pulse)
            while True:
                item = self.replay.get(SNAPSHOTS, poll=0.02)
                log.evaluate(Snapshot.of(item.arrays))
                self.replay.delete(SNAPSHOTS, item.key)


class LearnerRole(Role):
    """The learner's node, which owns the budget and the checkpoints, and ends the program."""

    NAME = "learner"

    def __init__(self, run: RunDir, settings: Settings, client: reverb.Client, key: bytes) -> None:
        super().__init__(run, settings, client, key)
        self._learner, checkpoint = builder.start_learner(run, settings, checkpoints.latest(run))
        self._guidance: Guidance | None = None
        self._published: Arrays = {}  # its arrays
        self._unevaluated: list[Arrays] = []  # checkpoints hold these, so that no row goes missing
        self._receiver = Receiver(self.replay)
        self._trajectories = MemoryQueue(self._learner.read_steps)  # of blocks that are counted
        if checkpoint:
            self._unevaluated = checkpoint.unevaluated()
            self._trajectories.restore(unnest("trajectories", checkpoint.arrays))
        self._log = LearnerLog(run, self._learner.env_steps)
        seconds = settings.supervision.checkpoint_seconds
        self._checkpointer = checkpoints.Checkpointer(run, seconds, self._state)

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
        learner = self._learner
        self._publish()
        for arrays in self._unevaluated:
            self._send(arrays)
        self._record(learner.start())
        while not learner.finished:
            while self._trajectories:
                learner.learn_options(self._trajectories.popleft())
            self._publish()
            self._checkpointer.save_if_due()
            self._log.tick(learner.env_steps)
            block, fresh, trajectories = self._receiver.receive()
            self._trajectories.extend(map(learner.read_steps, trajectories))
            self._record(learner.learn(learner.core.read(block), fresh))
        self.replay.wait(SNAPSHOTS, lambda info: info.current_size == 0)
        self._unevaluated = []

    def _publish(self) -> None:
        if (guidance := self._learner.core.guidance()) is not self._guidance:
            last, self._guidance, self._published = self._published, guidance, guidance.arrays()
            if not _same(self._published, last):
                self.replay.publish(self._published)

    def _record(self, snapshots: Iterable[tuple[Snapshot, Row]]) -> None:
        for snapshot, row in snapshots:
            self._log.write(row)
            self._unevaluated.append(arrays := snapshot.arrays())
            waiting = self._send(arrays)
            self._unevaluated = self._unevaluated[-waiting:]  # the evaluator is done with the rest

    def _send(self, snapshot: Arrays) -> int:
        """Waits for room, and returns how many snapshots are in the table, this one included."""
        room = SNAPSHOT_BACKLOG
        if self.settings.acting.in_episodes:  # slow episodes of the evaluator hold up nobody
            room = max(room, BACKLOG_BYTES // sum(array.nbytes for array in snapshot.values()))
        info = self.replay.wait(SNAPSHOTS, lambda info: info.current_size < room)
        self.replay.put(SNAPSHOTS, snapshot)
        return info.current_size + 1

    def _state(self) -> checkpoints.Checkpoint:
        arrays = nest("learner", self._learner.save())
        arrays |= nest("trajectories", self._trajectories.save())
        for index, snapshot in enumerate(self._unevaluated):
            arrays |= nest(f"snapshot-{index}", snapshot)
        return checkpoints.Checkpoint(self._learner.env_steps, arrays)


def _same(one: Arrays, other: Arrays) -> bool:
    return one.keys() == other.keys() and all(np.array_equal(one[key], other[key]) for key in one)
