"""From a run's directory to its model, which the run's own algorithm restores."""

from dataclasses import fields
from pathlib import Path
from typing import Any

from ..envs import UsageError
from ..models.registry import Q_LEARNING
from ..models.stored.interface import LearnedModel
from ..store.checkpoints import learned_by
from ..store.domain import open_with, stored_domain
from ..store.settings import stored_part
from .settings import AgentSettings


def load_model(directory: str | Path, **objects: Any) -> LearnedModel:
    """The model of a run's last checkpoint, with the affordances of its first planning set.

    Args:
        directory: The run.
        objects: The `env` or `model`, if another process passed them to `run` as objects, or the
            new place of their file.
    """
    from .algorithms import make_algorithm  # it loads JAX, which `load_policy` does without

    run = open_with(directory, objects)
    stored, parts = run.settings(), list[Any](x.type for x in fields(AgentSettings))
    if stored["planner"] == Q_LEARNING:
        raise UsageError(f"{run.path} has no model: q-learning learns only values.")
    learned, policy, domain = learned_by(run), run.policy(), stored_domain(run)
    settings = AgentSettings(*(stored_part(part, stored) for part in parts))
    return make_algorithm(settings, domain, lambda: domain).stored_model(learned, policy)
