"""Which intents need which others, by the order in which episodes completed them."""

from typing import NamedTuple

import numpy as np

FEW = 5  # episodes, from which nothing follows
CHANCE = 0.01  # an order that chance would give more often than this is only a "maybe"


class Need(NamedTuple):
    earlier: int
    later: int
    is_sure: bool


def needs_in(first: np.ndarray, lengths: np.ndarray, may_lead: np.ndarray) -> list[Need]:
    """An intent needs another if no episode completed it without having completed that one.

    What follows from two other needs is left out. Twins that always come together do not need each
    other, and nothing is said of an intent that few episodes completed.

    Args:
        first: [episodes, intents]: the step that first completed each, or infinity.
        lengths: [episodes], in steps.
        may_lead: [intents]: those that others can need.
    """
    precedes = np.array([(x[:, None] <= first).all(axis=0) for x in first.T])
    precedes &= may_lead[:, None] & (np.isfinite(first).sum(axis=0) >= FEW)
    precedes &= ~precedes.T
    return [
        Need(earlier, later, _chance(first[:, earlier], first[:, later], lengths) < CHANCE)
        for earlier, later in np.argwhere(precedes & ~(precedes @ precedes)).tolist()
    ]


def _chance(earlier: np.ndarray, later: np.ndarray, lengths: np.ndarray) -> float:
    """That `earlier` is always there in time, if it comes as in any episode that lasts so long."""
    steps = later[np.isfinite(later), None]
    lasted = lengths > steps
    return float(np.prod((lasted & (earlier <= steps)).sum(axis=1) / lasted.sum(axis=1)))
