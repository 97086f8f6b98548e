"""The settings that agents are built from, sorted by the part that declares them."""

from dataclasses import dataclass

from ..models.discovery.settings import Discovering
from ..models.interface import Training
from ..models.options.settings import OptionLearning
from ..models.sets import LEARNED, RANDOM_LIKE_LEARNED
from ..models.settings import Counting, Factoring, Learning, Planning
from .actor import Acting
from .learner import Schedule


@dataclass(frozen=True)
class Given(
    Schedule, Learning, Planning, Acting, Training, Counting, Factoring, OptionLearning, Discovering
):
    """All of them side by side, as they were typed: some still wait for their defaults."""


@dataclass(frozen=True)
class AgentSettings:
    """With every default filled in."""

    schedule: Schedule
    learning: Learning
    planning: Planning
    acting: Acting
    training: Training
    counting: Counting
    factoring: Factoring
    options: OptionLearning
    discovering: Discovering

    @property
    def classifies(self) -> bool:
        """Whether any of its sets needs a classifier."""
        sets = {self.learning.affordances, *self.planning.plan_affordances}
        return bool(sets & {LEARNED, RANDOM_LIKE_LEARNED})
