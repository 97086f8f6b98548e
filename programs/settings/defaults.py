"""From settings as they were typed to settings with every default filled in."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from ...agents.algorithms import algorithm_class
from ...envs.references import absolute_arguments, absolute_reference
from ...envs.registry import AnyDomain
from ...models.options.settings import NETWORK
from ...models.registry import BUILT_IN, VALUE_ITERATION
from ...store.code import CODE
from ...store.rundir import RunDir
from ...store.settings import is_unset
from ..machine import launchpad_obstacle
from .checks import check, check_no_cluster_settings, objects_in
from .config import Config
from .domains import domain_of, episode_cap_of, quantities_of
from .parts import Source
from .resolved import Settings, part_of

_BUDGET = "steps", "block_size"
_PROBED = "episode_cap", "counts", "quantities"
FOLLOWERS = {  # the settings whose defaults depend on another
    "env": ("model", "planner", "starts", *_BUDGET, *_PROBED, "discover_more"),
    "starts": ("model", "exploration", "intra_option", *_BUDGET),
    "model": (
        "classifier",
        "planner",
        "exploration",
        "sampling",
        "intra_option",
        *_BUDGET,
        "discover_more",
    ),
    "eval_episodes": ("eval_share",),
    "affordances": ("plan_affordances", "exploration"),
}
_USUAL = {name: x.real for name, x in vars(Config()).items() if x is not None and is_unset(x)}
_MAY_BE_FILES = (*CODE, "affordances")


def resolve(config: Config) -> Settings:
    """Fills in the defaults, makes every file's path absolute, and checks the result."""
    if config.runtime is None:
        check_no_cluster_settings(config)
    config = _like_its_start(_with_absolute_paths(config))
    config = replace(config, episode_cap=episode_cap_of(part_of(config, Source)))
    config = replace(config, quantities=quantities_of(part_of(config, Source)))
    defaults = _defaults(config, domain_of(part_of(config, Source)))
    unset = {name: value for name, value in defaults.items() if is_unset(getattr(config, name))}
    settings = part_of(replace(config, **unset), Settings)
    check(settings)
    return settings


def _with_absolute_paths(config: Config) -> Config:
    named = {name: getattr(config, name) for name in _MAY_BE_FILES}
    absolute: dict[str, Any] = {
        name: absolute_reference(value) for name, value in named.items() if value
    }
    planning = map(absolute_reference, config.plan_affordances or [config.affordances])
    if config.env_args:
        absolute["env_args"] = absolute_arguments(config.env, config.env_args)
    if config.start_from:
        absolute["start_from"] = str(Path(config.start_from).expanduser().absolute())
    return replace(config, plan_affordances=tuple(dict.fromkeys(planning)), **absolute)


def _like_its_start(config: Config) -> Config:
    """Fills in the settings that must agree with the run of `--start-from` from that run.

    A stored run already has all its settings, so it needs nothing more of the run that it started
    from.
    """
    is_complete = config.model and config.classifier and config.as_declared is not None
    if not config.start_from or is_complete:
        return config
    stored = RunDir.open(config.start_from).settings()
    alike = "model", "classifier", "counts", "bins", "quantities", "as_declared"
    alike += "discover_more", "jump_ratio"
    names = [x for x in (*alike, *NETWORK) if is_unset(getattr(config, x))]
    return replace(config, **{name: stored.get(name) for name in names})


def _defaults(config: Config, domain: AnyDomain) -> dict[str, Any]:
    own = algorithm_class(domain).defaults(config, domain)
    model, starts = config.model or own["model"], config.starts or own["starts"]
    queued = max(config.actors, 2) if starts == "episodes" else 2  # so no actor waits to insert
    return {
        **_USUAL,
        "classifier": model if model in BUILT_IN else "tabular",
        "planner": VALUE_ITERATION,
        "discover_more": False,
        "as_declared": False,
        "replay_capacity": 64 if config.replay == "uniform" else queued,
        "replay_tolerance": 2 * max(1.0, config.samples_per_insert),
        "runtime": "inline" if launchpad_obstacle() or objects_in(config) else "launchpad",
        **own,
    }
