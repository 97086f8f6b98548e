"""The `inline` runtime: the agents take turns in one process, so a seed fixes every result."""

import os
import socket
from collections import deque
from collections.abc import Callable, Iterable
from contextlib import ExitStack

import numpy as np

from ...agents.messages import Block, Snapshot
from ...agents.records import LearnerLog
from ...envs.simulators.interference import sharing_if_needed
from ...models.interface import Arrays, nest, unnest
from ...store.arrays import flatten
from ...store.checkpoints import Checkpoint, Checkpointer
from ...store.logs import Row
from ...store.rundir import RunDir
from .. import builder
from ..settings.domains import domain_of
from ..settings.resolved import Replaying, Settings


class MemoryReplay:
    """The newest blocks, sampled uniformly. A queue is the case of one block, sampled once."""

    def __init__(self, replaying: Replaying, seed: int, read: Callable[[Arrays], Block]) -> None:
        queue = replaying.replay == "queue"
        self._capacity = 1 if queue else replaying.replay_capacity
        self._ratio = 1 if queue else replaying.samples_per_insert
        self._seed, self._read = seed, read
        self._blocks: list[tuple[Block, bool]] = []  # each with whether it is unsampled
        self.inserts = self._samples = 0

    def wants_block(self) -> bool:
        return self._samples + 1 > self.inserts * self._ratio

    def insert(self, block: Block) -> None:
        self._blocks = [*self._blocks, (block, True)][-self._capacity :]
        self.inserts += 1

    def sample(self) -> tuple[Block, bool]:
        index = np.random.default_rng([self._seed, self._samples]).integers(len(self._blocks))
        block, fresh = self._blocks[index]
        self._blocks[index] = block, False
        self._samples += 1
        return block, fresh

    def save(self) -> Arrays:
        arrays = {
            "counters": np.array([self.inserts, self._samples]),
            "fresh": np.array([fresh for _, fresh in self._blocks], bool),
        }
        for index, (block, _) in enumerate(self._blocks):
            arrays |= nest(str(index), block._asdict())
        return arrays

    def restore(self, arrays: Arrays) -> None:
        self.inserts, self._samples = arrays["counters"].tolist()
        self._blocks = [
            (self._read(unnest(str(index), arrays)), bool(fresh))
            for index, fresh in enumerate(arrays["fresh"])
        ]


class MemoryQueue(deque[Arrays]):
    """Trajectories on their way to the learner of options."""

    def save(self) -> Arrays:
        return flatten({str(index): arrays for index, arrays in enumerate(self)})

    def restore(self, arrays: Arrays) -> None:
        while trajectory := unnest(str(len(self)), arrays):
            self.append(trajectory)


def run_inline(
    run: RunDir, settings: Settings, checkpoint: Checkpoint | None, stopping: Callable[[], bool]
) -> bool:
    """Runs until the budget is spent (True) or `stopping()` says so (False)."""
    actors = {f"actor-{n}": builder.make_actor(settings, n) for n in range(settings.actors)}
    learner = builder.make_learner(settings)
    replay = MemoryReplay(settings.replaying, settings.seed, learner.core.read)
    steps = MemoryQueue()
    nodes = {"learner": learner, "replay": replay, **actors}
    parts = nodes | {"trajectories": steps}
    if checkpoint is not None:
        for name, part in parts.items():
            if saved := unnest(name, checkpoint.arrays):
                part.restore(saved)
            elif name in actors:  # other runtimes save only the learner
                actors[name].skip(checkpoint.env_steps)
    elif inherited := run.start():
        learner.core.inherit(inherited)
    here = {"host": socket.gethostname(), "pid": os.getpid()}
    run.write_nodes([{"name": name, **here} for name in [*nodes, "evaluator"]])
    evaluator = builder.make_evaluator_log(run, settings)
    log = LearnerLog(run, learner.env_steps)

    def state() -> Checkpoint:
        saved = (nest(name, part.save()) for name, part in parts.items())
        return Checkpoint(learner.env_steps, {k: v for arrays in saved for k, v in arrays.items()})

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
            evaluator.evaluate(Snapshot.from_arrays(arrays))
        record(learner.start())
        while not (learner.finished or stopping()):
            while steps:
                learner.learn_options(steps.popleft())
            while replay.wants_block():
                actor = actors[f"actor-{replay.inserts % len(actors)}"]
                actor.use(learner.core.guidance())
                replay.insert(actor.collect())
                if trajectory := actor.trajectory():
                    steps.append(trajectory)
            record(learner.learn(*replay.sample()))
            checkpointer.save_if_due()
        checkpointer.save()
    return learner.finished
