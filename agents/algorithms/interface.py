"""What an algorithm must say and make, and what both share where actors play episodes."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from typing import Any, Generic, TypeVar

from ...envs.inputs import UsageError
from ...envs.references import is_reference
from ...envs.registry import AnyDomain
from ...envs.simulators.faults import Pulse
from ...envs.simulators.trajectory import StepTask
from ...models.registry import Q_LEARNING
from ...models.sets import LEARNED
from ...models.stored.interface import LearnedModel
from ...store.arrays import Arrays
from ..actor import Acting, Collector
from ..collectors.episodes import own_explorer
from ..evaluator import PolicyEvaluation, Solver
from ..explorer import BONUS
from ..learner import LearnerCore, Statistics
from ..settings import AgentSettings, Given

World = TypeVar("World", bound=AnyDomain)
Unread = Iterator[tuple[tuple[str, ...], str]]
"""Names of settings, with the words that follow "has no effect"."""


class Algorithm(ABC, Generic[World]):
    """Owns its defaults, its checks and its stored form, and makes the agents' parts.

    Making one is cheap and needs no JAX. Parts that step an environment get a `Pulse`, by which
    the node notices if that environment hangs.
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
        """The bytes that each large part of a run will need, keyed by how to shrink that part."""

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
        """Does work that all nodes need before they are forked, so that it is done once. No JAX."""

    def statistics(self) -> Statistics | None:
        """What the learner logs of the actors' episodes, beside its losses."""
        return None

    @abstractmethod
    def collector(self, pulse: Pulse) -> Collector:
        """What gathers an actor's blocks."""

    @abstractmethod
    def core(self) -> LearnerCore:
        """What the learner hands each block to."""

    @abstractmethod
    def solver(self) -> Solver:
        """What turns a snapshot into policies for the evaluator."""

    @abstractmethod
    def evaluation(self, pulse: Pulse) -> PolicyEvaluation:
        """What measures those policies in the true environment."""

    @abstractmethod
    def stored_model(self, learned: Arrays, policy: Arrays) -> LearnedModel:
        """What `load_model` gives, from the learner's checkpoint and the stored policy."""


def episode_defaults(given: Given, usual_steps: int) -> dict[str, Any]:
    """The defaults where actors play episodes. `usual_steps` is the domain's budget."""
    steps = given.steps or usual_steps
    return {
        "starts": "episodes",
        "model": "tabular",
        "exploration": 0.1 if given.affordances == LEARNED else 0.0,
        "sampling": "least-tried",
        "intra_option": False,
        "steps": steps,
        "eval_every": max(steps // 20, 1),
        "block_size": min(max(steps // 1000, 50), 1000),
    }


def check_episodes(acting: Acting) -> None:
    """Refuses settings that actors cannot follow in episodes."""
    if acting.intra_option or not acting.least_tried:
        raise UsageError(
            "intra_option and uniform sampling are for --starts anywhere. In episodes, actors go "
            "by the plan, and toward what is least tried."
        )
    if acting.explorer != BONUS:
        own_explorer(acting.explorer)
