"""From a run's directory to its model, which the run's own algorithm restores."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ..envs import UsageError
from ..models.stored.interface import LearnedModel
from ..store.checkpoints import learned_by
from ..store.domain import open_in
from ..store.migrations.checkpoints import current_learner
from .settings import stored_agent_settings


def load_model(
    directory: str | Path, *, env_args: Mapping[str, Any] | None = None, **objects: Any
) -> LearnedModel:
    """The model of a run's last checkpoint, with the affordances of its first planning set.

    Args:
        directory: The run.
        env_args: Arguments of the domain, on top of the run's own unless `env` is another.
        objects: `env`, as for `load_policy`. And the `model`, if another process passed it to `run`
            as an object, or the new place of its file.
    """
    from .algorithms import make_algorithm  # it loads JAX, which `load_policy` does without

    run, domain = open_in(directory, objects, env_args)
    settings = stored_agent_settings(run.settings())
    algorithm = make_algorithm(settings, domain, lambda: domain)
    if not algorithm.has_model(settings):
        planner = settings.planning.planner
        raise UsageError(f"{run.path} has no model: {planner} learns only values.")
    learned = current_learner(learned_by(run), domain.task)
    return algorithm.stored_model(learned, run.policy())
