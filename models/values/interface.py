"""What a value learner over counts must do."""

from typing import NamedTuple, Protocol

import numpy as np

from ...envs import Transitions
from ..counts.features import FeatureCounts, Outcomes
from ..interface import Learnable
from ..planning.iteration import Plan


class Values(NamedTuple):
    q: np.ndarray  # [N], of the tried pairs; NaN where there is none
    floor: float  # the value of a state in which nothing is known
    plan: Plan  # V, and what it cost


class ValueLearner(Learnable, Protocol):
    uses_model: bool

    def update(self, rows: Transitions) -> None:
        """Sees new transitions, between the counts' state ids."""
        ...

    def replay(self, counts: FeatureCounts, outcomes: Outcomes, usable: np.ndarray) -> None:
        """Learns from old transitions. The learner calls it before each new plan."""
        ...

    def values(self, counts: FeatureCounts, outcomes: Outcomes, usable: np.ndarray) -> Values:
        """For a policy that takes only the `usable` [N] of the tried pairs. All pairs get a Q."""
        ...

    def forget(self, keep: np.ndarray) -> None:
        """Each option's tries so far are to count for `keep` [O] of what they did."""
        ...
