"""The newest options that were executed, to be learned from again and again."""

from typing import NamedTuple

import numpy as np

from ...envs.simulators.experience import Experience, FeatureTask
from ..interface import Arrays, nest, unnest

MOST_ROWS, MOST_NUMBERS = 200_000, 2**24


class Units(NamedTuple):
    """The networks count in these, so that one learning rate suits any world."""

    duration: float
    reward: float


class History:
    """A ring of rows. Of their intents it keeps only whether any was completed."""

    def __init__(self, task: FeatureTask) -> None:
        self._options, self.added = task.num_options, 0
        self._capacity = min(MOST_ROWS, MOST_NUMBERS // len(task.sizes))
        self._small = np.min_scalar_type(max(task.sizes))
        blank = task.sizes, 0, 0, 0.0, 0.0, task.sizes, False, False, False, [False]
        columns = self._packed(Experience.of([blank]))
        self._ring = Experience(
            *(np.zeros((self._capacity, *x.shape[1:]), x.dtype) for x in columns)
        )
        self._weights = np.ones(self._capacity)  # rows are drawn in this proportion

    @property
    def rows(self) -> Experience:
        return self._ring.rows(slice(self.added))

    def add(self, batch: Experience) -> None:
        places = (self.added + np.arange(batch.size)) % self._capacity
        for column, new in zip(self._ring, self._packed(batch), strict=True):
            column[places] = new
        self._weights[places] = 1
        self.added += batch.size

    def forget(self, keep: np.ndarray) -> None:
        """From now on, each row so far is drawn `keep` [O] times as often as it was."""
        self._weights[: self.added] *= keep[self.rows.option]

    def take(self, index: np.ndarray) -> Experience:
        rows = self._ring.rows(index)
        return _with_features_as(rows, np.int32)

    def uniform(self, size: int, rng: np.random.Generator) -> Experience:
        weights = self._weights[: self.added]
        if np.all(weights == 1):
            return self.take(rng.integers(len(weights), size=size))
        return self.take(rng.choice(len(weights), size, p=weights / weights.sum()))

    def balanced(self, size: int, rng: np.random.Generator) -> tuple[Experience, np.ndarray]:
        """Draws each option's successes and failures by the square root of their numbers.

        The weights undo half of that within an option, which leaves a rare success a little
        overrated: better tried once too often than pruned.
        """
        case, kept = self._cases(), self._weights[: self.added]
        roots = np.sqrt(np.bincount(case, kept, 2 * self._options)).reshape(-1, 2)
        chances = kept / roots.take(case)
        index = rng.choice(len(case), size, p=chances / chances.sum())
        weights = np.sqrt(roots / np.maximum(roots.max(axis=1, keepdims=True), 1))
        return self.take(index), weights.take(case[index]).astype(np.float32)

    def spread(self, size: int) -> Experience:
        """At most `size` rows, evenly spaced."""
        return self.take(np.arange(0, self.rows.size, self.rows.size // size + 1))

    def of_each_case(self, most: int) -> Experience:
        """Each option's last successes, and its last failures."""
        case = self._cases()
        kept = [np.flatnonzero(case == each)[-most:] for each in range(2 * self._options)]
        return self.take(np.concatenate(kept))

    def newest(self, size: int) -> Experience:
        return self.take(np.arange(max(self.added - size, 0), self.added) % self._capacity)

    def units(self) -> Units:
        """Root mean squares; a reward's over the rows that have one, as they may be rare."""
        rows = self.rows
        columns = rows.duration, rows.discounted_reward
        sizes = [np.sum(np.square(x, dtype=float)) / max(np.count_nonzero(x), 1) for x in columns]
        return Units(*(float(size) ** 0.5 or 1.0 for size in sizes))

    def effects(self) -> Arrays:
        """Each option's mean `change` [O, F], `duration` and `reward` where it has succeeded."""
        rows = self.take(np.flatnonzero(self.rows.completed))
        table = np.column_stack([rows.duration, rows.reward, rows.next_features - rows.features])
        means = np.full((self._options, table.shape[1]), np.nan)
        for option in np.unique(rows.option):
            means[option] = table[rows.option == option].mean(axis=0)
        return {"duration": means[:, 0], "reward": means[:, 1], "change": means[:, 2:]}

    def _cases(self) -> np.ndarray:
        return 2 * self.rows.option + self.rows.completed[:, 0]

    def _packed(self, batch: Experience) -> Experience:
        completed = batch.completed.any(axis=1, keepdims=True)
        return _with_features_as(batch, self._small)._replace(completed=completed)

    def save(self) -> Arrays:
        rows = {name: column.copy() for name, column in self.rows._asdict().items()}
        weights = self._weights[: self.added].copy()
        return {"added": np.array(self.added), "weights": weights, **nest("rows", rows)}

    def restore(self, arrays: Arrays) -> None:
        self.added = 0
        self.add(Experience(**unnest("rows", arrays)))
        self._weights[: self.added] = arrays.get("weights", 1)
        self.added = int(arrays["added"])


def _with_features_as(rows: Experience, dtype: np.dtype | type) -> Experience:
    before, after = rows.features.astype(dtype), rows.next_features.astype(dtype)
    return rows._replace(features=before, next_features=after)
