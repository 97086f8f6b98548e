"""The tries that rules are learned from: a sample of bounded size for each option."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from ...envs.simulators.experience import Experience
from ...store.arrays import Arrays, flatten, unnest

MOST_ROWS = 1200  # of one option; at this many, half of them make way


class Sample(NamedTuple):
    """Tries, each of which may stand for others that were like it.

    Attributes:
        rows: The tries, oldest first.
        weight: [N]: how many tries each row stands for. It is below 1 where a try has faded.
        is_first: [N]: whether each was its option's first since the features last changed.
        step: [N]: the environment steps of the run at the time of each.
    """

    rows: Experience
    weight: np.ndarray
    is_first: np.ndarray
    step: np.ndarray

    def where(self, index: slice | np.ndarray) -> "Sample":
        return Sample(self.rows.rows(index), *(column[index] for column in self[1:]))

    @classmethod
    def joined(cls, samples: Iterable["Sample"]) -> "Sample":
        rows, *columns = zip(*samples, strict=True)
        return cls(Experience.joined(rows), *map(np.concatenate, columns))

    @classmethod
    def of(cls, arrays: Arrays) -> "Sample":
        return cls(Experience(**unnest("rows", arrays)), *(arrays[x] for x in cls._fields[1:]))


class Renaming(NamedTuple):
    """How one version of the features, options and intents follows from another.

    Attributes:
        features: For each new one, its old index, or −1 if it has none.
        usual: For each new feature, the value that it is taken to have had if it has no old index.
        options: As `features`.
        intents: As `features`.
    """

    features: np.ndarray
    usual: np.ndarray
    options: np.ndarray
    intents: np.ndarray

    def of_sample(self, sample: Sample) -> Sample:
        """In the new terms, and without the tries of options that have gone."""
        sample = sample.where(np.isin(sample.rows.option, self.options))
        rows = sample.rows
        renamed = rows._replace(
            features=renamed_columns(rows.features, self.features, self.usual),
            next_features=renamed_columns(rows.next_features, self.features, self.usual),
            option=(rows.option[:, None] == self.options).argmax(axis=1).astype(np.int32),
            completed=renamed_columns(rows.completed, self.intents),
            recall=renamed_columns(rows.recall, self.intents),
        )
        return sample._replace(rows=renamed)


def renamed_columns(
    table: np.ndarray, old: np.ndarray, otherwise: np.ndarray | int = 0
) -> np.ndarray:
    """The entries of the last axis at the indices `old`, and `otherwise` where an index is −1."""
    return np.where(old >= 0, table[..., old], otherwise).astype(table.dtype)


class History:
    """Keeps each option's tries, and thins out the common kinds once there are many.

    So the time that it takes to learn an option's rules does not grow with the run, and a rare
    success or a rare reward is never lost among the failures.
    """

    def __init__(self, empty: Experience) -> None:
        """`empty` is a block with no rows, which gives the columns their shapes."""
        self._empty = Sample(empty, np.zeros(0), np.zeros(0, bool), np.zeros(0, np.int64))
        self._samples: dict[int, Sample] = {}

    def add(self, new: Sample) -> None:
        for option in np.unique(new.rows.option).tolist():
            sample = Sample.joined([self.of(option), new.where(new.rows.option == option)])
            self._samples[option] = _thinned(sample) if len(sample.weight) >= MOST_ROWS else sample

    def of(self, option: int) -> Sample:
        return self._samples.get(option, self._empty)

    def everything(self) -> Sample:
        """The tries of all options, one option after another."""
        return Sample.joined([self._empty, *map(self.of, sorted(self._samples))])

    def keep_since(self, option: int, step: float) -> None:
        """Drops an option's tries from before this step."""
        self._samples[option] = (sample := self.of(option)).where(sample.step >= step)

    def widen(self, terms: int) -> None:
        """Gives the features further columns of zeros, so that there are this many."""

        def widened(sample: Sample) -> Sample:
            rows, more = sample.rows, [(0, 0), (0, terms - sample.rows.features.shape[1])]
            before, after = np.pad(rows.features, more), np.pad(rows.next_features, more)
            return sample._replace(rows=rows._replace(features=before, next_features=after))

        self._empty = widened(self._empty)
        self._samples = {option: widened(x) for option, x in self._samples.items()}

    def forget(self, keep: np.ndarray) -> None:
        """Makes each option's tries so far count for the share `keep` [O] of what they did."""
        for option, sample in self._samples.items():
            self._samples[option] = sample._replace(weight=sample.weight * keep[option])

    def save(self) -> Arrays:
        return flatten(self.everything()._asdict())

    def restore(self, arrays: Arrays) -> None:
        self._samples = {}
        self._empty = (sample := Sample.of(arrays)).where(slice(0))
        self.add(sample)


def _thinned(sample: Sample) -> Sample:
    """At most half as many rows. Within each of the commonest kinds of try, neighbours in time are
    pooled into one of them, which is drawn by their weights and takes their sum."""
    rows, rng = sample.rows, np.random.default_rng(abs(int(sample.step[-1])))
    rate = rows.reward / np.maximum(rows.duration, 1)
    changed = (rows.features != rows.next_features).any(axis=1)
    marks = changed, rows.completed.any(axis=1), rows.terminal, np.sign(rate - np.median(rate))
    kind = np.unique(np.column_stack(marks), axis=0, return_inverse=True)[1].ravel()
    counts, weight = np.bincount(kind), np.zeros(len(kind))
    caps = np.arange(1, MOST_ROWS)
    cap = caps[np.minimum(counts, caps[:, None]).sum(axis=1) <= MOST_ROWS // 2].max()
    for members in (np.flatnonzero(kind == x) for x in range(len(counts))):
        for pool in _pools(members, sample.weight[members], cap):
            so_far = sample.weight[pool].cumsum()
            weight[pool[so_far.searchsorted(rng.random() * so_far[-1])]] = so_far[-1]
    return sample._replace(weight=weight).where(weight > 0)


def _pools(members: np.ndarray, weight: np.ndarray, most: int) -> list[np.ndarray]:
    """Runs of neighbours, measured half by their number and half by their weight. By number alone,
    the oldest rows would be pooled again and again, until one stood for much of the run."""
    if len(members) <= most:
        return np.split(members, len(members))
    size = (weight / weight.sum() + 1 / len(members)) / 2
    pool = ((size.cumsum() - size / 2) * most).astype(int)
    return np.split(members, np.flatnonzero(np.diff(pool)) + 1)
