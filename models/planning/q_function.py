"""A plan in the form in which episodes are played by it: a few numbers for each option."""

from typing import Any, NamedTuple, Protocol

import numpy as np

from ...envs.simulators.experience import Features, FeatureTask
from ...store.arrays import Arrays
from ..affordances.interface import Affords


class ActionValues(NamedTuple):
    """For one state. Each array is [O]."""

    affordable: np.ndarray  # with the pairs that have come back
    value: np.ndarray  # Q; −∞ for an option of which nothing is known, outside the set
    chance: np.ndarray  # of completing an intent; ties are drawn in this proportion
    patience: np.ndarray  # how many tries in a row may change nothing by chance alone
    stuck: np.ndarray  # the value of repeating the option for ever, if it never changed anything
    bonus: np.ndarray  # for exploring it here
    onward: np.ndarray | None  # the discounted bonus that it leads to, if the plan can tell
    informed: bool  # whether the values say anything here
    detour: float = 1.0  # the chance that a curious actor goes by the bonus here


class QFunction(Protocol):
    def at(self, features: Features) -> ActionValues: ...

    def affordable(self, states: np.ndarray) -> np.ndarray:
        """[N, O], for states [N, F]."""
        ...


class EpisodePlan(Protocol):
    """What a model has planned, in a form that stands alone: actors and stored policies act by it
    without the model."""

    def q_function(self, task: FeatureTask, fixed: Affords | None) -> QFunction:
        """Its values in any state. `fixed` is the affordance set, or None for the plan's own."""
        ...

    def arrays(self) -> Arrays:
        """To be sent or stored. They state the plan's `kind`."""
        ...

    @classmethod
    def of(cls, arrays: Arrays) -> Any:
        """The inverse of `arrays`."""
        ...


class SoleOption:
    """Keeps a plan's affordances, but overrules its values: one option is always the best."""

    def __init__(self, plan: QFunction, option: int) -> None:
        self._plan, self._option = plan, option

    def affordable(self, states: np.ndarray) -> np.ndarray:
        return self._plan.affordable(states)

    def at(self, features: Features) -> ActionValues:
        values = self._plan.at(features)
        is_sole = np.arange(len(values.value)) == self._option
        endless = np.full(len(is_sole), np.inf)
        return values._replace(
            affordable=values.affordable | is_sole, value=1.0 * is_sole, patience=endless
        )


def patience_for(stays: np.ndarray, significance: float) -> np.ndarray:
    """The length from which a run of tries that change nothing is less likely than `significance`.

    Args:
        stays: The chance that one try leaves the features as they are.
        significance: The accepted chance of a false alarm.
    """
    with np.errstate(divide="ignore"):
        return np.log(significance) / -np.abs(np.log(stays))
