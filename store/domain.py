"""The domain of a stored run, and its other code."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ..envs.arguments import from_stored
from ..envs.fingerprint import check_unchanged
from ..envs.inputs import UsageError, unknown
from ..envs.references import bind, is_object
from ..envs.registry import AnyDomain, build_domain
from .rundir import RunDir

CODE = ("env", "model", "classifier", "planner")  # the settings that may name users' code


def open_with(directory: str | Path, objects: Mapping[str, Any]) -> RunDir:
    """A run, and for each setting that was an object of a notebook, that object again."""
    run = RunDir.open(directory)
    for name, given in objects.items():
        if name not in CODE:
            raise unknown("argument", name, CODE)
        if not is_object(stored := run.settings()[name]):
            raise UsageError(f"This run's {name} is {stored}, and stays so. Leave out {name}=.")
        bind(stored, given)
    return run


def stored_domain(run: RunDir) -> AnyDomain:
    """Built again from the run's settings, and refused if it has changed since."""
    settings = run.settings()
    arguments = from_stored(settings.get("env_args", {}))
    shaping = settings.get("bins", 0), settings.get("episode_cap")
    domain = build_domain(settings["env"], arguments, *shaping)
    check_unchanged(domain, settings["env"], run.summary()["domain_fingerprint"])
    return domain
