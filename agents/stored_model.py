"""From a run's directory to its model, which the run's own algorithm restores."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ..envs import UsageError
from ..envs.logs.domain import Log
from ..envs.registry import AnyDomain
from ..models.stored.interface import LearnedModel
from ..store.arrays import Arrays
from ..store.checkpoints import learned_by
from ..store.domain import is_from_log, open_in
from ..store.migrations.checkpoints import current_learner
from ..store.rundir import RunDir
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
    if is_carried_over(run, domain):
        algorithm, learned, policy = _carried_over(run, domain)
        return algorithm.stored_model(learned, policy)
    algorithm = make_algorithm(settings, domain, lambda: domain)
    if not algorithm.has_model(settings):
        planner = settings.planning.planner
        raise UsageError(f"{run.path} has no model: {planner} learns only values.")
    learned = current_learner(learned_by(run), domain.task)
    return algorithm.stored_model(learned, run.policy())


def is_carried_over(run: RunDir, domain: AnyDomain) -> bool:
    """Whether a run that has learned from a log is to be used in another domain."""
    return is_from_log(run) and not isinstance(domain, Log)


def carried_policy(run: RunDir, domain: AnyDomain) -> Arrays:
    """The policy of a log's run, in the terms of a simulator."""
    return _carried_over(run, domain)[2]


def _carried_over(run: RunDir, domain: Any) -> tuple[Any, Arrays, Arrays]:
    """An algorithm for the simulator, its learner's state, and its policy."""
    from .algorithms.logged import FromLog
    from .carrying import carried_over

    settings = stored_agent_settings(run.settings())
    learned = carried_over(run, domain, settings)
    algorithm = FromLog(settings, domain, lambda: domain)
    return algorithm, learned, algorithm.policy_by(learned, int(run.policy()["env_steps"]))
