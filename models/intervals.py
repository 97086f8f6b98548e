"""95% intervals, over seeds or over episodes."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtri, stdtrit

CONFIDENCE = 0.95

Range = tuple[float, float]


def mean_interval(
    values: ArrayLike, possible: Range = (-np.inf, np.inf)
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The mean of `values` [N, ...] and the ends of its 95% Student t interval.

    The interval is cut to what is `possible`, which holds the true mean and so costs no coverage.
    A bootstrap would need no cut, but with few values it misses far more often than one time in 20.
    A NaN is a missing value. With fewer than two values the ends are NaN.
    """
    samples = np.asarray(values, dtype=float)
    present = ~np.isnan(samples)
    count = present.sum(axis=0)
    with np.errstate(invalid="ignore", divide="ignore"):
        mean = np.sum(samples, axis=0, where=present) / count
        variance = np.sum((samples - mean) ** 2, axis=0, where=present) / (count - 1)
        margin = stdtrit(count - 1.0, (1 + CONFIDENCE) / 2) * np.sqrt(variance / count)
        low, high = np.clip([mean - margin, mean + margin], *possible)
        return mean, low, high


def share_interval(count: int, total: int) -> tuple[float, float, float]:
    """A share and Wilson's interval, which is no point even where all or none succeed."""
    share, spread = count / total, float(ndtri((1 + CONFIDENCE) / 2)) ** 2 / total
    margin = np.sqrt(spread * share * (1 - share) + spread**2 / 4)
    low, high = np.clip((share + spread / 2 + np.array([-margin, margin])) / (1 + spread), 0, 1)
    return share, float(low), float(high)
