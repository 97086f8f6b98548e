"""The newest options that were executed, to be learned from again and again."""

from typing import NamedTuple

import numpy as np

from ...envs.simulators.experience import Experience, FeatureTask
from ...store.arrays import Arrays, Stateful, unnest
from ..time_limits import at_horizon, censoring_weights

MOST_NUMBERS = 2**24


class Units(NamedTuple):
    """The networks count in these, so that one learning rate suits any world."""

    duration: float
    reward: float


class Balanced(NamedTuple):
    """Rows among which each option's rarer outcome is over-represented."""

    rows: Experience
    weights: np.ndarray  # these undo half of that, and their squares all of it
    log_ratio: np.ndarray  # by which the weighted log-odds of a completion are too high
    first: np.ndarray  # whether a row is a first try


class History(Stateful):
    """A ring of rows. Of their intents it keeps only whether any was completed."""

    STATE = ("added", "rows", "weights", "first")

    def __init__(self, task: FeatureTask, capacity: int, significance: float) -> None:
        self._options, self._significance, self.added = task.num_options, significance, 0
        self._capacity = min(capacity, MOST_NUMBERS // len(task.sizes))
        self._small = np.min_scalar_type(max(task.sizes))
        blank = task.sizes, 0, 0, 0.0, 0.0, task.sizes, False, False, False, [False]
        columns = self._packed(Experience.of([blank]))
        self._ring = Experience(
            *(np.zeros((self._capacity, *x.shape[1:]), x.dtype) for x in columns)
        )
        self._weights = np.ones(self._capacity)  # rows are drawn in this proportion
        self._first = np.ones(self._capacity, bool)

    @property
    def rows(self) -> Experience:
        return self._ring.rows(slice(self.added))

    @property
    def weights(self) -> np.ndarray:
        return self._weights[: self.added]

    @property
    def first(self) -> np.ndarray:
        return self._first[: self.added]

    def add(self, batch: Experience, first: np.ndarray) -> None:
        places = (self.added + np.arange(batch.size)) % self._capacity
        for column, new in zip(self._ring, self._packed(batch), strict=True):
            column[places] = new
        self._weights[places], self._first[places] = 1, first
        self.added += batch.size

    def forget(self, keep: np.ndarray) -> None:
        """From now on, each row so far is drawn `keep` [O] times as often as it was."""
        self._weights[: self.added] *= keep[self.rows.option]

    def tries(self) -> "Rows":
        """All rows, as evidence of where options work."""
        return Rows(self.rows, self.weights, self.first, self._options)

    def transitions(self) -> "Rows":
        """As evidence of what options do: corrected for the time limit, as `time_limits` says."""
        tries = self.tries()
        rows, late = tries.rows, np.flatnonzero(tries.rows.truncated)
        if not len(late):
            return tries
        stopped, ended = (rows.next_features[late], np.ones(len(late))), rows.terminal.copy()
        ended[late] = at_horizon(rows.features, *stopped, len(late) / rows.size, self._significance)
        kept = censoring_weights(rows.option, rows.duration, tries.weights, rows.cut & ~ended)
        return tries._replace(rows=rows._replace(terminal=ended), weights=tries.weights * kept)

    def newest(self, size: int) -> Experience:
        return self.tries().take(np.arange(max(self.added - size, 0), self.added) % self._capacity)

    def units(self) -> Units:
        """Root mean squares; a reward's over the rows that have one, as they may be rare."""
        rows = self.rows
        columns = rows.duration, rows.discounted_reward
        sizes = [np.sum(np.square(x, dtype=float)) / max(np.count_nonzero(x), 1) for x in columns]
        return Units(*(float(size) ** 0.5 or 1.0 for size in sizes))

    def _packed(self, batch: Experience) -> Experience:
        completed = batch.completed.any(axis=1, keepdims=True)
        return _with_features_as(batch, self._small)._replace(completed=completed)

    def restore(self, arrays: Arrays) -> None:
        """The stored ring may have had another capacity."""
        rows, added = Experience(**unnest("rows", arrays)), int(arrays["added"])
        kept = min(rows.size, self._capacity)
        oldest_first = np.arange(added - kept, added) % max(rows.size, 1)
        weights, first = arrays["weights"], arrays["first"]
        # Where all places are taken, each row goes back to its own.
        self.added = added - kept if kept == self._capacity else 0
        places = (self.added + np.arange(kept)) % self._capacity
        self.add(rows.rows(oldest_first), first[oldest_first])
        self._weights[places] = weights[oldest_first]


class Rows(NamedTuple):
    """Ways to draw from the history."""

    rows: Experience
    weights: np.ndarray
    first: np.ndarray
    options: int

    def take(self, index: np.ndarray) -> Experience:
        return _with_features_as(self.rows.rows(index), np.int32)

    def uniform(self, size: int, rng: np.random.Generator) -> Experience:
        return self.take(rng.choice(self.rows.size, size, p=self.weights / self.weights.sum()))

    def balanced(self, size: int, rng: np.random.Generator) -> Balanced:
        """Draws each option's successes and failures by the square root of their numbers."""
        case = self._cases()
        roots = np.sqrt(np.bincount(case, self.weights, 2 * self.options)).reshape(-1, 2)
        chances = self.weights / np.maximum(roots, 1e-9).take(case)
        index = rng.choice(len(case), size, p=chances / chances.sum())
        roots, rows = np.maximum(roots, 1), self.take(index)
        weights = np.sqrt(roots / roots.max(axis=1, keepdims=True)).astype(np.float32)
        log_ratio = np.log(weights[:, 0] / weights[:, 1])[rows.option]
        return Balanced(rows, weights.take(case[index]), log_ratio, self.first[index])

    def spread(self, size: int) -> Experience:
        """At most `size` rows, evenly spaced."""
        return self.take(np.arange(0, self.rows.size, self.rows.size // size + 1))

    def of_each_case(self, most: int) -> tuple[np.ndarray, np.ndarray]:
        """Evenly spread places of each option's successes and failures, and how many each stands
        for. The last of each would come from different times, and differ by that alone."""
        case = self._cases()
        places = [np.flatnonzero(case == x) for x in range(2 * self.options)]
        spread = [x[np.linspace(0, len(x) - 1, min(len(x), most), dtype=int)] for x in places]
        index = np.concatenate(spread)
        return index, np.maximum(np.bincount(case, minlength=1)[case[index]] / most, 1)

    def _cases(self) -> np.ndarray:
        return 2 * self.rows.option + self.rows.completed[:, 0]


def _with_features_as(rows: Experience, dtype: np.dtype | type) -> Experience:
    before, after = rows.features.astype(dtype), rows.next_features.astype(dtype)
    return rows._replace(features=before, next_features=after)
