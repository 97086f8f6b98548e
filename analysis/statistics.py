"""Statistics over seeds. They take arrays and know nothing of plots."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import stdtrit

CONFIDENCE = 0.95

Range = tuple[float, float]


def mean_interval(
    values: ArrayLike, possible: Range = (-np.inf, np.inf)
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The mean of `values` [seeds, ...] and the ends of its 95% Student t interval.

    The interval is cut to what is `possible`, which holds the true mean and so costs no coverage.
    A bootstrap would need no cut, but with few seeds it misses far more often than one time in 20.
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


def steps_to_success(env_steps: ArrayLike, success: ArrayLike, level: float = 1.0) -> float:
    """The first snapshot from which success stays at `level` or above; infinite if none."""
    reached = np.asarray(success, dtype=float) >= level - 1e-9  # rates are sums of probabilities
    stays = np.logical_and.accumulate(reached[::-1])[::-1]
    return float(np.asarray(env_steps, dtype=float)[stays].min(initial=np.inf))


def first_success(env_steps: ArrayLike, success: ArrayLike, level: float = 1.0) -> float:
    """The first snapshot with success at `level` or above, whatever follows; infinite if none."""
    return steps_to_success(env_steps, np.fmax.accumulate(np.asarray(success, float)), level)
