"""From a run's directory to its model, which the run's own algorithm restores."""

from collections.abc import Mapping
from dataclasses import fields
from pathlib import Path
from typing import Any

from ..envs import UsageError
from ..models.registry import Q_LEARNING
from ..models.stored.interface import LearnedModel
from ..store.checkpoints import learned_by
from ..store.domain import open_with, stored_domain
from ..store.settings import stored_part
from .algorithms import make_algorithm
from .settings import AgentSettings


def stored_model(directory: str | Path, objects: Mapping[str, Any]) -> LearnedModel:
    run = open_with(directory, objects)
    stored, parts = run.settings(), list[Any](x.type for x in fields(AgentSettings))
    if stored["planner"] == Q_LEARNING:
        raise UsageError(f"{run.path} has no model: q-learning learns only values.")
    learned, policy, domain = learned_by(run), run.policy(), stored_domain(run)
    settings = AgentSettings(*(stored_part(part, stored) for part in parts))
    return make_algorithm(settings, domain, lambda: domain).stored_model(learned, policy)
