"""Running statistics of the numbers that the options' learner sees, which no outlier can spoil."""

from typing import Any, NamedTuple

import numpy as np

from ...store.arrays import Stateful

RECURRENCES = 5  # how often numbers must have gone so far, for that to be their usual range
REACH = 10  # how far beyond that range a number is still believed, in widths of the range


class Moments(NamedTuple):
    """The mean and variance of some numbers, or of each of some columns."""

    mean: Any
    variance: Any

    def merged(self, new: "Moments", share: Any) -> "Moments":
        """The moments of these rows and `new` ones together, where the new are `share` of all."""
        shift = new.mean - self.mean
        variance = (1 - share) * (self.variance + share * shift**2) + share * new.variance
        return Moments(self.mean + share * shift, variance)


class UsualRange(Stateful):
    """Tells outliers from the usual numbers in each of some columns.

    A sensor's glitch is far from all else and hardly recurs. A number that does recur widens the
    range, however rare it is. Where all else is constant, as among sparse rewards, there is no
    scale by which to call a number far, and it is believed at once.
    """

    STATE = ("_extremes",)

    def __init__(self, columns: int) -> None:
        # In rising order, the largest finite numbers so far, and the largest of their negatives.
        self._extremes = np.full((2, RECURRENCES, columns), -np.inf)

    def see(self, rows: np.ndarray) -> None:
        """Takes in [N, columns] numbers."""
        for largest, numbers in zip(self._extremes, (rows, -rows), strict=True):
            if (news := (numbers > largest[0]).any(axis=0)).any():
                finite = np.where(np.isfinite(numbers[:, news]), numbers[:, news], -np.inf)
                joined = np.concatenate([largest[:, news], finite])
                largest[:, news] = np.sort(joined, axis=0)[-RECURRENCES:]

    def clipped(self, rows: np.ndarray) -> np.ndarray:
        """The rows [..., columns] with their outliers drawn in to within `REACH` of the range.

        An infinity counts as the end of the range.
        """
        high, low = self._extremes[0, 0], -self._extremes[1, 0]
        if (infinite := ~np.isfinite(rows)).any():
            ends = np.nan_to_num(np.where(rows > 0, high, low), posinf=0, neginf=0)
            rows = np.where(infinite, ends, rows)
        reach = REACH * np.maximum(high - low, 0)
        return np.where(reach > 0, np.clip(rows, low - reach, high + reach), rows)
