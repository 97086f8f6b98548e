"""What a value learner over counts must do."""

from typing import NamedTuple, Protocol, runtime_checkable

import numpy as np

from ...envs import Transitions
from ..counts.features import FeatureCounts, Outcomes
from ..interface import Learnable
from ..planning.iteration import Plan


class Values(NamedTuple):
    q: np.ndarray  # [N], of the tried pairs; NaN where there is none
    floor: float  # the value of a state in which nothing is known
    plan: Plan  # V, and what it cost


class ValueLearner(Protocol):
    def values(self, counts: FeatureCounts, outcomes: Outcomes, usable: np.ndarray) -> Values:
        """Q of all tried pairs, under a policy that takes only those that are `usable` [N]."""
        ...


@runtime_checkable
class ModelFree(ValueLearner, Learnable, Protocol):
    """A value learner that keeps its values from plan to plan, and updates them by transitions."""

    def update(self, rows: Transitions) -> None:
        """Sees new transitions, between the counts' state ids."""
        ...

    def replay(self, counts: FeatureCounts, outcomes: Outcomes, usable: np.ndarray) -> None:
        """Learns from old transitions. The learner calls it before each new plan."""
        ...

    def clear(self) -> None:
        """Drops all values, since the states have been numbered anew."""
        ...

    def forget(self, keep: np.ndarray) -> None:
        """Each option's tries so far are to count for `keep` [O] of what they did."""
        ...
