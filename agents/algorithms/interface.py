"""What an algorithm must say and make."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from typing import Any, Generic, TypeVar

from ...envs.references import is_reference
from ...envs.registry import AnyDomain
from ...envs.simulators.pulse import Pulse
from ...envs.simulators.trajectory import StepTask
from ...models.registry import Q_LEARNING
from ...models.stored.interface import LearnedModel
from ...store.arrays import Arrays
from ..actor import Collector
from ..evaluator import PolicyEvaluation, Solver
from ..learner import LearnerCore, Statistics
from ..settings import AgentSettings, Given

World = TypeVar("World", bound=AnyDomain)
Unread = Iterator[tuple[tuple[str, ...], str]]
"""Names of settings, with the words that follow "has no effect"."""


class Algorithm(ABC, Generic[World]):
    """Owns its defaults, its checks and its stored form, and makes the agents' parts.

    Making one is cheap and needs no JAX. A `pulse` shows that a simulator hangs.
    """

    def __init__(self, settings: AgentSettings, domain: World, rebuild: Callable[[], Any]) -> None:
        self.settings, self.domain, self.rebuild = settings, domain, rebuild

    @classmethod
    @abstractmethod
    def defaults(cls, given: Given, domain: World) -> dict[str, Any]:
        """For the settings whose defaults depend on the algorithm or the domain."""

    @staticmethod
    def has_model(settings: AgentSettings) -> bool:
        """Whether a run learns a model. Q-learning learns only values."""
        return settings.planning.planner != Q_LEARNING

    def stored_form(self, settings: AgentSettings) -> dict[str, Any]:
        """What shapes its checkpoints, by the words for it. `--start-from` needs all of it alike.

        Users' classes may have moved, so only their arrays can tell them apart.
        """
        names = settings.learning.model, settings.learning.classifier
        classes = [None if is_reference(name) else name for name in names]
        return {"model or classifier": classes, "kind of planner": self.has_model(settings)}

    @abstractmethod
    def check(self, env: str) -> None:
        """Raises `UsageError` for settings that cannot work. `env` names the domain."""

    @abstractmethod
    def unread(self) -> Unread:
        """The settings that nothing in this run reads."""

    @abstractmethod
    def memory(self, actors: int) -> dict[str, float]:
        """The bytes that a run will need, under the change that would shrink them."""

    @property
    @abstractmethod
    def trains_networks(self) -> bool:
        """Whether the learner trains networks. Counts do not, but a user's own model may."""

    @property
    def options_task(self) -> StepTask | None:
        """What the network of the learned options is built for, if the run learns any."""
        return None

    def warning(self) -> str | None:
        """Why the run will be slow or do less than was asked, if that can be told in advance."""
        return None

    def prepare(self) -> None:
        """Does ahead, with no use of JAX, what each node would do."""

    def statistics(self) -> Statistics | None:
        """What the learner logs of the actors' episodes, beside its losses."""
        return None

    @abstractmethod
    def collector(self, pulse: Pulse) -> Collector:
        """For an actor."""

    @abstractmethod
    def core(self) -> LearnerCore:
        """For the learner."""

    @abstractmethod
    def solver(self) -> Solver:
        """For the evaluator, which gets policies from it."""

    @abstractmethod
    def evaluation(self, pulse: Pulse, episodes: int) -> PolicyEvaluation:
        """For the evaluator, which measures policies with it."""

    @abstractmethod
    def stored_model(self, learned: Arrays, policy: Arrays) -> LearnedModel:
        """What `load_model` gives, from the learner's checkpoint and the stored policy."""
