"""A plan in the form in which episodes are played by it: a few numbers for each option."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

import numpy as np

from ...envs.simulators.experience import Features, FeatureTask
from ...store.arrays import Arrays
from ..exploration.recent import RecentTries

if TYPE_CHECKING:
    from ..affordances import Affords


class ActionValues(NamedTuple):
    """What a plan says of one state. Each array is [O]."""

    affordable: np.ndarray  # with the pairs that have come back
    value: np.ndarray  # Q; −∞ for an option of which nothing is known, outside the set
    chance: np.ndarray  # of completing an intent; ties are drawn in this proportion
    patience: np.ndarray  # how many tries in a row may change nothing by chance alone
    stuck: np.ndarray  # the value of repeating the option for ever, if it never changed anything
    informed: float  # from 0 where the values say nothing, to 1 where they promise a whole prize


class Curiosity(NamedTuple):
    """What is worth exploring from one state. Each array is [O]."""

    affordable: np.ndarray
    bonus: np.ndarray  # for trying the option here
    onward: np.ndarray  # the discounted bonus that it leads to


class Effort(NamedTuple):
    """What searching has cost in an episode."""

    expansions: int = 0
    seconds: float = 0.0
    ran_out: int = 0  # decisions at which the budget ended before a way was found
    looks: int = 0  # states of a world of objects that were looked up
    possible: int = 0  # the calls that those states had in all
    affordable: int = 0  # and those of them that the rules allowed
    too_large: int = 0  # those states in which the rules allowed too many calls to plan with

    def plus(self, **more: float) -> "Effort":
        return self._replace(**{name: getattr(self, name) + x for name, x in more.items()})


class QFunction:
    """A plan's values in any state. One that searches has a memory, which lasts for an episode.

    Attributes:
        explores_all: Whether a curious actor is to try every pair in time, and not only those
            from which it expects to learn much.
        has_calls: Whether an option is a skill with many calls, of which one may act where another
            does not.
        errand: What an actor is on its way to, as text. The actor hands it on to its next plan.
    """

    explores_all, has_calls, errand = True, False, b""

    def anew(self, rng: np.random.Generator) -> "QFunction":
        """The same with an empty memory."""
        return self

    def state(self, features: Features, achieved: Sequence[bool]) -> Features:
        """The state, given the features and which intents the episode has completed so far."""
        return features

    def at(self, state: Features) -> ActionValues:
        raise NotImplementedError

    def curiosity(self, state: Features, recent: RecentTries, least: float) -> Curiosity:
        """For an actor, whose `recent` tries the plan may not know of yet. It need not look for a
        way to any bonus below `least`."""
        raise NotImplementedError

    def call(self, option: int, state: Features) -> int:
        """The option as it is to be executed. A skill gets the arguments of the last look-up."""
        return option

    def mark(self, state: Features, option: int) -> Features:
        """What `RecentTries` is to keep of the state in which an option is tried."""
        return state

    def note_failure(self, state: Features, option: int, times: float) -> None:
        """Is told that the option, as last looked up, has changed nothing so many times in a row.
        A search plans without it once chance does not explain that."""

    @property
    def effort(self) -> Effort:
        return Effort()


class EpisodePlan(Protocol):
    """What a model has planned, in a form that stands alone: actors and stored policies act by it
    without the model."""

    def q_function(self, task: FeatureTask, fixed: "Affords | None") -> QFunction:
        """Its values in any state. `fixed` is the affordance set, or None for the plan's own."""
        ...

    def arrays(self) -> Arrays:
        """To be sent or stored. They state the plan's `kind`."""
        ...

    @classmethod
    def of(cls, arrays: Arrays) -> Any:
        """The inverse of `arrays`."""
        ...


def patience_for(stays: np.ndarray, significance: float) -> np.ndarray:
    """The length from which a run of tries that change nothing is less likely than `significance`.

    Args:
        stays: The chance that one try leaves the features as they are.
        significance: The accepted chance of a false alarm.
    """
    with np.errstate(divide="ignore"):
        return np.log(significance) / -np.abs(np.log(stays))
