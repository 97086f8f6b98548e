"""The `inline` runtime: the agents take turns in one process, so a seed fixes every result."""

import os
import socket
from collections import deque
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from typing import Any

import numpy as np

from ...agents.messages import Block, Snapshot
from ...agents.records import LearnerLog
from ...envs.simulators.trial import sharing_if_needed
from ...store.arrays import Arrays, Stateful, flatten, numbered, unnest
from ...store.checkpoints import Checkpoint, Checkpointer
from ...store.logs import Row
from ...store.rundir import RunDir
from .. import builder
from ..settings.domains import domain_of
from ..settings.parts import Replaying
from ..settings.resolved import Settings

INSERTS, SAMPLES = 0, 1


class MemoryQueue(deque[Any]):
    """Blocks, or their single steps, on their way to the learner. Checkpoints hold them."""

    def __init__(self, read: Callable[[Arrays], Any], maxlen: int | None = None) -> None:
        """`read` makes an item of its arrays."""
        super().__init__(maxlen=maxlen)
        self._read = read

    def save(self) -> Arrays:
        return flatten({str(index): item for index, item in enumerate(self)})

    def restore(self, arrays: Arrays) -> None:
        self.extend(map(self._read, numbered("", arrays)))


class MemoryReplay(Stateful):
    """A replay in memory, which samples the newest blocks uniformly.

    As a queue it holds one block, which is sampled once.
    """

    STATE, MERGED = ("counters", "_fresh"), ("_blocks",)

    def __init__(self, replaying: Replaying, seed: int, read: Callable[[Arrays], Block]) -> None:
        queue = replaying.replay == "queue"
        self._ratio = 1 if queue else replaying.samples_per_insert
        self._seed = seed
        self._blocks = MemoryQueue(read, maxlen=1 if queue else replaying.replay_capacity)
        self._fresh: list[bool] = []  # for each block, whether it is unsampled
        self.counters = [0, 0]  # of inserts and of samples

    def wants_block(self) -> bool:
        return self.counters[SAMPLES] + 1 > self.counters[INSERTS] * self._ratio

    def insert(self, block: Block) -> None:
        self._blocks.append(block)
        self._fresh = [*self._fresh, True][-len(self._blocks) :]
        self.counters[INSERTS] += 1

    def sample(self) -> tuple[Block, bool]:
        rng = np.random.default_rng([self._seed, self.counters[SAMPLES]])
        index = rng.integers(len(self._blocks))
        fresh, self._fresh[index] = self._fresh[index], False
        self.counters[SAMPLES] += 1
        return self._blocks[index], fresh

    def restored(self) -> None:
        self._fresh = self._fresh[-len(self._blocks) :]


def run_inline(
    run: RunDir, settings: Settings, checkpoint: Checkpoint | None, stopping: Callable[[], bool]
) -> bool:
    """Runs until the budget is spent (True) or `stopping()` says so (False)."""
    actors = {f"actor-{n}": builder.make_actor(settings, n) for n in range(settings.actors)}
    learner, checkpoint = builder.start_learner(run, settings, checkpoint)
    replay = MemoryReplay(settings.replaying, settings.seed, learner.core.read)
    steps = MemoryQueue(learner.read_steps)
    nodes = {"learner": learner, "replay": replay, **actors}
    parts = nodes | {"trajectories": steps}
    if checkpoint:
        _restore({"replay": replay, "trajectories": steps, **actors}, checkpoint)
    here = {"host": socket.gethostname(), "pid": os.getpid()}
    run.write_nodes([{"name": name, **here} for name in [*nodes, "evaluator"]])
    evaluator = builder.make_evaluator_log(run, settings)
    log = LearnerLog(run, learner.env_steps)

    def state() -> Checkpoint:
        return Checkpoint(learner.env_steps, flatten(parts))

    def record(snapshots: Iterable[tuple[Snapshot, Row]]) -> None:
        for snapshot, row in snapshots:
            log.write(row)
            evaluator.evaluate(snapshot)

    checkpointer = Checkpointer(run, settings.supervision.checkpoint_seconds, state)
    with ExitStack() as stack:
        stack.enter_context(sharing_if_needed(domain_of(settings.source)))
        for agent in (*actors.values(), evaluator):
            stack.callback(agent.close)
        for arrays in checkpoint.unevaluated() if checkpoint else ():
            evaluator.evaluate(Snapshot.of(arrays))
        record(learner.start())
        while not (learner.finished or stopping()):
            while steps:
                learner.learn_options(steps.popleft())
            while replay.wants_block():
                actor = actors[f"actor-{replay.counters[INSERTS] % len(actors)}"]
                actor.use(learner.core.guidance())
                replay.insert(actor.collect())
                if single_steps := actor.single_steps():
                    steps.append(single_steps)
            record(learner.learn(*replay.sample()))
            checkpointer.save_if_due()
            log.tick(learner.env_steps)
        checkpointer.save()
    return learner.finished


def _restore(parts: dict[str, Any], checkpoint: Checkpoint) -> None:
    for name, part in parts.items():
        if saved := unnest(name, checkpoint.arrays):
            part.restore(saved)
        elif name.startswith("actor-"):  # other runtimes save only the learner
            part.skip(checkpoint.env_steps)
