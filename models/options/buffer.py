"""The replay buffer of single steps. It keeps each observation once, in its own dtype."""

from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import Any, NamedTuple

import jax
import numpy as np

from ...envs.simulators.labels import COMPLETED
from ...envs.simulators.trajectory import Trajectory
from ...store.arrays import Arrays, nest, unnest
from ...store.checkpoints import rows_in, segment_name
from .inputs import Observed

StepValues = Callable[[np.ndarray, np.ndarray], tuple[np.ndarray, np.ndarray]]
"""From the rewards of steps, and which of them were terminal, to their rewards and discounts."""

SEGMENT_BYTES = 2**23  # of the rows that checkpoints share as one file


class LabelledSteps(NamedTuple):
    """Steps, and what each did to each intent: `COMPLETED`, `UNDONE` or 0, as [N, intents]."""

    steps: Trajectory
    completed: np.ndarray


class Returns(NamedTuple):
    """An n-step target: Q(s, a) should be `reward` + `discount` × the value of the row `last`."""

    reward: np.ndarray
    discount: np.ndarray
    last: np.ndarray


class StepBuffer:
    """Keeps the newest steps in a ring, and draws the rows that the options train on.

    A row is an observation, with the action taken there, if any. The next row holds what followed.
    Rows are numbered from the oldest that is kept.
    """

    def __init__(self, capacity: int, frames: int) -> None:
        self._capacity, self._frames = max(capacity, frames + 1), frames
        self._ring: Any = None
        self._dropped = self.size = 0
        self._candidates: tuple[np.ndarray, ...] = ()  # for `sample`, until the rows change

    def add(self, new: LabelledSteps) -> None:
        """Appends rows, which displace the oldest once the ring is full."""
        new = jax.tree.map(lambda column: column[-self._capacity :], new)
        if self._ring is None:  # untouched pages take no memory
            self._ring = jax.tree.map(
                lambda x: np.zeros((self._capacity, *x.shape[1:]), x.dtype), new
            )
        places = self._places(self.size + np.arange(new.steps.size))
        for column, rows in zip(jax.tree.leaves(self._ring), jax.tree.leaves(new), strict=True):
            column[places] = rows
        self.size += new.steps.size
        self.drop(max(self.size - self._capacity, 0))

    def drop(self, count: int) -> None:
        """Forgets this many of the oldest rows."""
        self._dropped, self.size = self._dropped + count, self.size - count
        self._candidates = ()

    def save(self) -> Arrays:
        """All rows: the newest few under their columns' names, and the others in segments.

        A segment is a view of the ring, so it is valid until its rows are dropped. The labels
        belong to no segment, as they can change.
        """
        if not self.size:
            return {}
        first, end, length = self._dropped, self._dropped + self.size, self._fitting(SEGMENT_BYTES)
        bounds = [first, *range((first // length + 1) * length, end, length)]
        arrays = jax.tree.map(np.array, self._span(range(bounds[-1], end)).arrays())
        for start, stop in pairwise(bounds):
            rows = range(start, stop)
            arrays |= nest(segment_name(rows), self._span(rows).arrays())
        return arrays | {
            "completed": self._in_order(self._ring.completed),
            "dropped": np.array(first),
        }

    def restore(self, arrays: Arrays) -> None:
        """Replaces the rows by those that `save` gave, if it gave any."""
        if arrays:
            self._dropped, self.size = int(arrays.get("dropped", 0)), 0
            for part in _saved_parts(arrays):
                self.add(part)

    def newest(self, most_bytes: int) -> LabelledSteps:
        """As many of the newest rows as fit into `most_bytes`."""
        return self._rows(np.arange(max(self.size - self._fitting(most_bytes), 0), self.size))

    def relabel(self, label: Callable[[Trajectory], np.ndarray], chunk_bytes: int) -> np.ndarray:
        """Labels all rows anew, some at a time, and returns their labels."""
        count = self._fitting(chunk_bytes)
        for start in range(0, self.size, count):
            rows = np.arange(start, min(start + count + 1, self.size))  # with the last's successor
            self._ring.completed[self._places(rows[:count])] = label(self._rows(rows).steps)[:count]
        self._candidates = ()
        return self._in_order(self._ring.completed)

    def sample(
        self, count: int, near_share: float, lead: float, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        """Draws `count` rows in which an action was taken, and says which were drawn uniformly.

        Completions are too rare to be learned from uniform rows alone. So `near_share` of the rows
        lie shortly before a completion, by `lead` steps on average. A rare intent gets as many of
        them as a common one. Of several completions in a row, only the first counts.
        """
        acted, ends, chances = self._candidates = self._candidates or self._find_candidates()
        rows, near = rng.choice(acted, count), np.zeros(count, bool)
        if len(ends):
            near = rng.random(count) < near_share
            ends = rng.choice(ends, near.sum(), p=chances)
            ahead = rng.geometric(1 / (1 + lead), len(ends)) - 1
            starts = ends - np.minimum(ahead, self._earlier(ends))
            rows[near] = np.where(self.column("acted", starts), starts, ends)
        return rows, ~near

    def observed(self, rows: np.ndarray) -> Observed:
        """What the agent saw in these rows, with the earlier frames that the network takes.

        The first observation of an episode stands in for those before it.
        """
        ago = np.minimum(np.arange(self._frames)[::-1], self._earlier(rows)[..., None])
        places, steps = self._places(rows[..., None] - ago), self._ring.steps
        frames = tuple(part.take(places, axis=0) for part in steps.observation)
        memory = None if steps.memory is None else self.column("memory", rows)
        return Observed(frames, self.column("features", rows), memory)

    def column(self, name: str, rows: np.ndarray) -> np.ndarray:
        """These rows of the labels (`completed`), or of a field of `Trajectory`."""
        holder = self._ring if name == "completed" else self._ring.steps
        return getattr(holder, name).take(self._places(rows), axis=0)

    def returns(self, rows: np.ndarray, steps: int, of_steps: StepValues) -> Returns:
        """The discounted returns from these rows over the next `steps`, or until the record ends.

        A return stops before a random action (Watkins, 1989), as what that loses is not the loss of
        the action before it.
        """
        total, weight, last = np.zeros(rows.shape), np.ones(rows.shape), rows
        for step in range(steps):
            going = self.column("acted", last) & ~(self.column("diverted", last) & (step > 0))
            reward, discount = of_steps(self.column("reward", last), self.column("terminal", last))
            total += going * weight * reward
            weight *= np.where(going, discount, 1)
            last = last + going
        return Returns(total.astype(np.float32), weight.astype(np.float32), last)

    def first_labels(self, rows: np.ndarray, steps: int) -> tuple[np.ndarray, np.ndarray]:
        """For each row and intent, what first happens to the intent within the next `steps`.

        It returns the label, which is 0 if nothing does, and the number of steps before it.
        """
        labels = self.column("completed", rows)
        delays = np.zeros(labels.shape, np.float32)
        for _ in range(1, steps):
            rows, is_open = rows + self.column("acted", rows), labels == 0
            labels, delays = (
                np.where(is_open, self.column("completed", rows), labels),
                delays + is_open,
            )
        return labels, delays

    def _find_candidates(self) -> tuple[np.ndarray, ...]:
        """The rows with an action, those with a first completion, and the latter's chances."""
        completed = self._in_order(self._ring.completed) == COMPLETED
        completed[1:] &= ~completed[:-1]
        ends, intent = np.divmod(np.flatnonzero(completed), max(completed.shape[1], 1))
        weights = 1 / np.bincount(intent)[intent]
        return np.flatnonzero(self._in_order(self._ring.steps.acted)), ends, weights / weights.sum()

    def _rows(self, rows: np.ndarray) -> LabelledSteps:
        places = self._places(rows)
        return jax.tree.map(lambda column: column[places], self._ring)

    def _span(self, numbers: range) -> Trajectory:
        """Rows by their numbers among all that were ever added, without a copy if possible."""
        start = numbers.start % self._capacity
        if start + len(numbers) <= self._capacity:
            return self._ring.steps.rows(slice(start, start + len(numbers)))
        return self._ring.steps.rows(np.array(numbers) % self._capacity)

    def _fitting(self, most_bytes: int) -> int:
        """How many rows fit into these bytes."""
        return max(most_bytes // sum(x[0].nbytes for x in jax.tree.leaves(self._ring)), 1)

    def _earlier(self, rows: np.ndarray) -> np.ndarray:
        """For each row, how many rows of its episode are kept before it."""
        return np.minimum(self.column("earlier", rows), rows)

    def _places(self, rows: np.ndarray) -> np.ndarray:
        """Where these rows lie in the ring."""
        return (self._dropped + rows) % self._capacity

    def _in_order(self, column: np.ndarray) -> np.ndarray:
        """A column of the ring, from the oldest row to the newest."""
        start = self._dropped % self._capacity
        end = start + self.size
        return np.concatenate([column[start:end], column[: max(end - self._capacity, 0)]])


def saved_steps(arrays: Arrays, most: int | None = None) -> Trajectory:
    """The steps in what `StepBuffer.save` gave, or the `most` newest of them."""
    parts = [part.steps for part in _saved_parts(arrays)]
    steps = jax.tree.map(lambda *columns: np.concatenate(columns), *parts)
    return _from_the_start(steps.rows(slice(-most if most else None, None)))


def _saved_parts(arrays: Arrays) -> Iterator[LabelledSteps]:
    """The segments in their order, and then the newest rows.

    Where a segment is missing, the rows on either side no longer refer to it.
    """
    first, labels = int(arrays.get("dropped", 0)), arrays["completed"].astype(np.int8)
    names = {name.partition("/")[0] for name in arrays}
    parts = {rows: Trajectory.of(unnest(x, arrays)) for x in names if (rows := rows_in(x))}
    end = first + len(labels)
    parts[range(end - len(arrays["acted"]), end)] = Trajectory.of(arrays)
    starts, stops = {x.start for x in parts} | {end}, {x.stop for x in parts} | {first}
    for rows in sorted(parts, key=lambda rows: rows.start):
        steps, completed = parts[rows], labels[rows.start - first : rows.stop - first]
        if rows.start not in stops:
            steps = _from_the_start(steps)
        if rows.stop not in starts:
            steps = steps._replace(acted=np.append(steps.acted[:-1], False))
            completed[-1] = 0
        yield LabelledSteps(steps, completed)


def _from_the_start(steps: Trajectory) -> Trajectory:
    """The same steps, of which none refers to a row before the first."""
    return steps._replace(earlier=np.minimum(steps.earlier, np.arange(steps.size, dtype=np.int32)))
