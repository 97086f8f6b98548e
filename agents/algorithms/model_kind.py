"""What the algorithm on simulators asks of the kind of model that `--model` names."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Any, ClassVar, NamedTuple

from ...envs import Simulator, UsageError
from ...models.discovery.abstraction import Abstraction
from ...models.planning.q_function import EpisodePlan
from ...models.registry import FACTORED, FITTED
from ...models.stored.interface import LearnedModel
from ...models.totals import Evidence, Totals
from ...store.arrays import Arrays
from ...store.logs import Row
from ..cores.simulator import OnlineModel
from ..evaluation.players import Players
from ..evaluator import PolicyEvaluation
from ..messages import Knowledge
from ..settings import AgentSettings, Given
from .interface import Unread


class Planned(NamedTuple):
    """What a model gives the evaluator for one planning set."""

    set_name: str
    plan: EpisodePlan
    evidence: Evidence
    costs: Row  # of planning, by column of the log


class ModelKind(ABC):
    """Checks a kind of model's settings, and makes it for the learner, the evaluator and the user.

    Attributes:
        CAN_DISCOVER: Whether the model can be learned anew when features and intents change.
        domain: The simulator as it was given.
    """

    CAN_DISCOVER: ClassVar[bool]

    def __init__(self, settings: AgentSettings, domain: Simulator) -> None:
        self.settings, self.domain = settings, domain

    @staticmethod
    def defaults(given: Given) -> dict[str, Any]:
        """Where this model's defaults differ from those of episodes."""
        return {}

    @staticmethod
    def stored_form(settings: AgentSettings) -> dict[str, Any]:
        """The settings that shape this model's arrays, by their flags."""
        return {}

    @abstractmethod
    def check(self) -> None:
        """Raises `UsageError` for settings that this model cannot work with."""

    @abstractmethod
    def unread(self) -> Unread:
        """The settings that only other models read."""

    @abstractmethod
    def memory(self, actors: int) -> dict[str, float]:
        """The bytes that the model will need, keyed by how a user can shrink it."""

    @property
    @abstractmethod
    def trains_networks(self) -> bool: ...

    @abstractmethod
    def online(self, abstraction: Abstraction) -> OnlineModel:
        """An empty model for the learner, over the features and options of this abstraction."""

    @abstractmethod
    def plans(self, knowledge: Knowledge) -> Iterator[Planned]:
        """For the evaluator: a plan for each planning set."""

    @abstractmethod
    def evaluation(self, players: Players, episodes: int) -> PolicyEvaluation:
        """For the evaluator, which measures those plans with it."""

    @abstractmethod
    def stored_model(self, learned: Arrays, policy: Arrays) -> LearnedModel:
        """What `load_model` gives, from the learner's checkpoint and the stored policy."""

    def mismatch(self) -> UsageError:
        """The error for a model, a classifier and a planner that are of different kinds."""
        learning = self.settings.learning
        return UsageError(
            f"The model {learning.model}, the classifier {learning.classifier} and the planner "
            f"{self.settings.planning.planner} do not go together. Networks over features need "
            f"--model {FACTORED}, with --planner {FITTED} or q-learning and no other --classifier."
        )


def new_totals(simulator: Simulator) -> Totals:
    return Totals(simulator.task, [option.max_steps for option in simulator.options])
