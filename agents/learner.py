"""The learner: fits what comes in, keeps the budget, and takes snapshots."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Protocol, runtime_checkable

import numpy as np

from ..envs.simulators.trajectory import Trajectory
from ..models.interface import Learnable
from ..store.arrays import Arrays, Stateful
from ..store.logs import Row
from ..store.settings import FRACTION, Usual, UsualCount, count, setting
from .messages import Block, Guidance, Knowledge, SingleSteps, Snapshot
from .metrics import Means

ONE_BY_ONE = 3  # episodes of an evaluation, after which it knows how many more will fit
FIRST_STEPS, FINAL_STEPS = 1000, 20_000  # that those two may take in any run


@dataclass(frozen=True)
class Schedule:
    """The budget"""

    # fmt: off
    steps: int = setting(None, count(1), "N",
        "the budget of environment steps (default: follows domain and model)")
    eval_every: int = setting(None, count(1), "N",
        "environment steps between snapshots (default: follows the budget and the domain)")
    eval_episodes: int = setting(UsualCount(30), count(1, 1_000_000), "N",
        "episodes that evaluate each snapshot of a simulator (default: up to 30, as they fit)")
    eval_share: float = setting(Usual(0), FRACTION, "X",
        "the steps of those episodes for each of training, or 0 for no limit")
    # fmt: on

    def next_snapshot(self, last: int) -> int:
        return min((last // self.eval_every + 1) * self.eval_every, self.steps)

    def more_episodes(self, env_steps: int, lengths: Sequence[int]) -> int:
        """How many more an evaluation at this step is to play, after some of these lengths.

        It goes by steps and not by seconds, so that a seed fixes the result. The first evaluation
        is the run's baseline and the last its result, so they get more.
        """
        left, spent = self.eval_episodes - len(lengths), sum(lengths)
        allowed = self.eval_share * self.eval_every
        if not env_steps:
            allowed = max(allowed, FIRST_STEPS)
        if env_steps >= self.steps:
            allowed = max(2 * self.eval_share * self.steps, FINAL_STEPS)
        if not self.eval_share:
            return left
        if len(lengths) < ONE_BY_ONE:
            return min(left, int(spent < allowed))
        return int(np.clip((allowed - spent) * len(lengths) // max(spent, 1), 0, left))


class LearnerCore(Learnable, Protocol):
    """All that an algorithm learns. The `Learner` around it keeps the budget and the log."""

    @property
    def set_size(self) -> int:
        """Pairs in the set that is used to collect and learn."""
        ...

    def read(self, arrays: Arrays) -> Block:
        """A block from arrays that came over the network. Raises `MalformedBlock`."""
        ...

    def update(self, batch: Any) -> dict[str, float]:
        """Learns from the rows of a block, and returns means over them by column of the log."""
        ...

    def guidance(self) -> Guidance:
        """What actors go by. It is the same object for as long as there is no news."""
        ...

    def knowledge(self) -> Knowledge:
        """What the evaluator plans with."""
        ...

    def inherit(self, arrays: Arrays) -> None:
        """Begins with what another run has saved, but loosely: the world may have changed."""
        ...


@runtime_checkable
class LearnsOptions(Protocol):
    """A core that learns options too."""

    def read_steps(self, arrays: Arrays) -> SingleSteps:
        """Single steps from arrays that came over the network. Raises `MalformedBlock`."""
        ...

    def update_options(self, trajectory: Trajectory) -> list[dict[str, float]]:
        """Learns from single steps, and returns each round's losses."""
        ...


class Statistics(Learnable, Protocol):
    """Figures of the actors' episodes, such as a benchmark's score."""

    def add(self, rows: Any) -> None: ...

    def count(self, achieved: np.ndarray) -> None: ...

    def figures(self) -> dict[str, float]: ...


class TriesWriter(Learnable, Protocol):
    """Writes down the tries that the learner gets."""

    def add(self, block: Any) -> None: ...


class Learner(Stateful):
    """Counts the steps of the blocks that come in, and has its `core` learn from them.

    Attributes:
        tries_file: Where it writes each try, if it is to.
    """

    STATE, MERGED = ("_counters", "_rest", "tries_file"), ("_means", "_statistics", "core")

    tries_file: TriesWriter | None = None

    def __init__(
        self, core: LearnerCore, schedule: Schedule, statistics: Statistics | None = None
    ) -> None:
        self._statistics = statistics
        self.core, self._schedule = core, schedule
        self._steps = self._transitions = 0
        self._last_snapshot = -1
        self._rest: Arrays = {}  # of the block in which the budget ran out
        self._means = Means()

    @property
    def _counters(self) -> list[int]:
        return [self._steps, self._transitions, self._last_snapshot]

    @_counters.setter
    def _counters(self, counters: list[int]) -> None:
        self._steps, self._transitions, self._last_snapshot = counters

    @property
    def env_steps(self) -> int:
        return max(self._steps, self._last_snapshot)

    @property
    def finished(self) -> bool:
        return self._last_snapshot >= self._schedule.steps

    def start(self) -> Iterator[tuple[Snapshot, Row]]:
        """The snapshot at step 0, or what an extended budget has left to do."""
        if self._last_snapshot < 0:
            for name, array in self.save().items():  # better now than at the first checkpoint
                if np.asarray(array).dtype.hasobject:
                    raise TypeError(f"save() must give arrays of numbers, and {name!r} is none.")
            yield self._snapshot(0)
        if not self.finished:
            rest, self._rest = self._rest, {}
            if any(map(len, rest.values())):
                yield from self.learn(self.core.read(rest), fresh=True)

    def learn(self, block: Block, fresh: bool) -> Iterator[tuple[Snapshot, Row]]:
        """Trains on a block, pausing for each snapshot that falls due inside it.

        The snapshot at step N has seen exactly the options that were over by then, so the curves
        of all runs line up. A block that is not `fresh` is a replay, and costs no steps.
        """
        while not self.finished:
            due = self._schedule.next_snapshot(self._last_snapshot)
            clock = self._steps + np.cumsum(block.steps) * fresh
            cut = int(np.searchsorted(clock, due, side="right"))
            if cut:
                self._update(block.rows(slice(cut)), fresh)
                self._steps = int(clock[cut - 1])
            if cut == block.size and self._steps < due:
                return
            block = block.rows(slice(cut, None))
            yield self._snapshot(due)
        self._rest = block._asdict()

    def read_steps(self, arrays: Arrays) -> SingleSteps:
        assert isinstance(self.core, LearnsOptions)
        return self.core.read_steps(arrays)

    def learn_options(self, steps: SingleSteps) -> None:
        """Trains the options. These steps have been counted with their blocks."""
        assert isinstance(self.core, LearnsOptions)
        if self._statistics and steps.achieved is not None:
            self._statistics.count(steps.achieved)
        for losses in self.core.update_options(steps.trajectory):
            self._means.add(losses, 1)

    def _update(self, batch: Any, fresh: bool) -> None:
        if fresh and self._statistics:
            self._statistics.add(batch)
        if fresh and self.tries_file:
            self.tries_file.add(batch)
        self._means.add(self.core.update(batch), batch.size)
        self._transitions += batch.size

    def _snapshot(self, env_steps: int) -> tuple[Snapshot, Row]:
        row = {
            "env_steps": env_steps,
            "transitions": self._transitions,
            "affordance_set_size": self.core.set_size,
            **self._means.result(),
            **(self._statistics.figures() if self._statistics else {}),
        }
        self._last_snapshot, self._means = env_steps, Means()
        return Snapshot(env_steps, self.core.knowledge()), row
