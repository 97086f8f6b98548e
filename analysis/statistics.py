"""Statistics over seeds. They take arrays and know nothing of plots."""

import numpy as np
from numpy.typing import ArrayLike

from ..models.intervals import Range, mean_interval

__all__ = ["Range", "first_success", "mean_interval", "steps_to_success"]


def steps_to_success(env_steps: ArrayLike, success: ArrayLike, level: float = 1.0) -> float:
    """The first snapshot from which success stays at `level` or above; infinite if none."""
    reached = np.asarray(success, dtype=float) >= level - 1e-9  # rates are sums of probabilities
    stays = np.logical_and.accumulate(reached[::-1])[::-1]
    return float(np.asarray(env_steps, dtype=float)[stays].min(initial=np.inf))


def first_success(env_steps: ArrayLike, success: ArrayLike, level: float = 1.0) -> float:
    """The first snapshot with success at `level` or above, whatever follows; infinite if none."""
    return steps_to_success(env_steps, np.fmax.accumulate(np.asarray(success, float)), level)
