"""The settings that agents are built from, sorted by the part that declares them."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any

from ..models.discovery.settings import Discovering
from ..models.interface import Training
from ..models.options.settings import OptionLearning
from ..models.sets import LEARNED, RANDOM_LIKE_LEARNED
from ..models.settings import Learning, Planning
from ..store.settings import stored_part
from .actor import Acting
from .learner import Schedule


@dataclass(frozen=True)
class Given(Schedule, Learning, Planning, Acting, Training, OptionLearning, Discovering):
    """All of them side by side, as they were typed: some still wait for their defaults."""


@dataclass(frozen=True)
class AgentSettings:
    """With every default filled in."""

    schedule: Schedule
    learning: Learning
    planning: Planning
    acting: Acting
    training: Training
    options: OptionLearning
    discovering: Discovering

    @property
    def classifies(self) -> bool:
        """Whether any of its sets needs a classifier."""
        sets = {self.learning.affordances, *self.planning.plan_affordances}
        return bool(sets & {LEARNED, RANDOM_LIKE_LEARNED})


def stored_agent_settings(stored: Mapping[str, Any]) -> AgentSettings:
    """From a run's config.toml."""
    parts: list[Any] = [field.type for field in fields(AgentSettings)]
    return AgentSettings(*(stored_part(part, stored) for part in parts))
