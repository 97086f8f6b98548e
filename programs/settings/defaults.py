"""From settings as they were typed to settings with every default filled in."""

import math
from dataclasses import replace
from pathlib import Path
from typing import Any

from ...envs import Domain, Simulator
from ...envs.references import absolute_reference
from ...envs.registry import AnyDomain
from ...models.options.settings import NETWORK, usual_settings
from ...models.registry import BUILT_IN, FACTORED, FITTED, Q_LEARNING, VALUE_ITERATION, is_network
from ...models.sets import LEARNED
from ...store.domain import CODE
from ...store.rundir import RunDir
from ...store.settings import is_unset
from ..machine import launchpad_obstacle
from .checks import MOST_VALUES, check, check_no_cluster_settings, objects_in
from .config import Config
from .domains import domain_of, episode_cap_of
from .resolved import Settings, Source, part_of

FOLLOWERS = {  # the settings whose defaults depend on another
    "env": ("model", "planner", "starts", "steps", "block_size", "episode_cap"),
    "starts": ("model", "exploration", "intra_option", "steps", "block_size"),
    "model": (
        "classifier",
        "planner",
        "exploration",
        "sampling",
        "intra_option",
        "steps",
        "block_size",
    ),
    "affordances": ("plan_affordances", "exploration"),
}
COUNTABLE = 10**10  # feature tuples; of so many, a run often reaches only thousands
_USUAL = {name: x.real for name, x in vars(Config()).items() if x is not None and is_unset(x)}
_MAY_BE_FILES = (*CODE, "affordances")


def resolve(config: Config) -> Settings:
    """Fills in the defaults, makes every file's path absolute, and checks the result."""
    if config.runtime is None:
        check_no_cluster_settings(config)
    config = _like_its_start(_with_absolute_paths(config))
    config = replace(config, episode_cap=episode_cap_of(part_of(config, Source)))
    defaults = _USUAL | _defaults(config, domain_of(part_of(config, Source)))
    unset = {name: value for name, value in defaults.items() if is_unset(getattr(config, name))}
    settings = part_of(replace(config, **unset), Settings)
    check(settings)
    return settings


def _with_absolute_paths(config: Config) -> Config:
    named = {name: getattr(config, name) for name in _MAY_BE_FILES}
    absolute = {name: absolute_reference(value) for name, value in named.items() if value}
    planning = map(absolute_reference, config.plan_affordances or [config.affordances])
    if config.start_from:
        absolute["start_from"] = str(Path(config.start_from).expanduser().absolute())
    return replace(config, plan_affordances=tuple(dict.fromkeys(planning)), **absolute)


def _like_its_start(config: Config) -> Config:
    """A stored run has all its settings, and needs nothing more of the run that it started from."""
    if not config.start_from or (config.model and config.classifier):
        return config
    stored = RunDir.open(config.start_from).settings()
    names = [x for x in ("model", "classifier", "bins", *NETWORK) if is_unset(getattr(config, x))]
    return replace(config, **{name: stored.get(name) for name in names})


def _defaults(config: Config, domain: AnyDomain) -> dict[str, Any]:
    if isinstance(domain, Simulator):
        own = _for_episodes(config, domain.default_steps) | {
            "threshold": 0.1,
            "bins": domain.bins or None,
        }
        own |= (_for_networks(config) if _is_factored(config, domain) else {}) | dict(
            domain.defaults
        )
        if domain.learned:
            own = usual_settings(domain.step_task) | own
    elif config.starts == "episodes":
        own = _for_episodes(config, 2 * _counting_budget(config, domain)[0])
    else:
        own = _for_any_start(config, domain)
    model = config.model or own["model"]
    return {
        "option_discount": 1.0,
        "eval_episodes": 30,
        "classifier": model if model in BUILT_IN else "tabular",
        "planner": VALUE_ITERATION,
        "replay_tolerance": 2 * max(1.0, config.samples_per_insert),
        "runtime": "inline" if launchpad_obstacle() or objects_in(config) else "launchpad",
        **own,
        **({"replay_capacity": 64} if config.replay == "uniform" else {}),
    }


def _for_any_start(config: Config, domain: Domain) -> dict[str, Any]:
    model = config.model or ("tabular" if config.planner == Q_LEARNING else domain.default_model)
    counting = not is_network(model)
    steps, block_size = _counting_budget(config, domain) if counting else _network_budget(config)
    explores = config.affordances == LEARNED and model != "linear"
    return {
        "starts": "anywhere",
        "model": model,
        "exploration": 0.2 if explores else 0.0,
        "sampling": "least-tried" if counting else "uniform",
        "intra_option": counting,
        "steps": steps,
        "eval_every": max(steps // 50, 1),
        "block_size": block_size,
        "replay_capacity": 2,
    }


def _for_episodes(config: Config, usual_steps: int) -> dict[str, Any]:
    steps = config.steps or usual_steps
    return {
        "starts": "episodes",
        "model": "tabular",
        "exploration": 0.1 if config.affordances == LEARNED else 0.0,
        "sampling": "least-tried",
        "intra_option": False,
        "steps": steps,
        "eval_every": max(steps // 20, 1),
        "block_size": min(max(steps // 1000, 50), 1000),
        "replay_capacity": max(config.actors, 2),  # so that none waits while the learner plans
    }


def _is_factored(config: Config, simulator: Simulator) -> bool:
    if config.model or config.planner not in (None, Q_LEARNING):
        return config.model == FACTORED or (not config.model and config.planner == FITTED)
    sizes = simulator.task.sizes
    return math.prod(sizes) > COUNTABLE and sum(sizes) <= MOST_VALUES


def _for_networks(config: Config) -> dict[str, Any]:
    """Their classifier owes no tries, so more exploring goes outside the set."""
    exploration = 0.3 if config.affordances == LEARNED else 0.0
    return {"model": FACTORED, "planner": FITTED, "exploration": exploration}


def _counting_budget(config: Config, domain: Domain) -> tuple[int, int]:
    """Enough steps to run a few options from every start, and many times that for noise."""
    starts, repeats = len(domain.actor_starts), 1 if domain.dynamics.deterministic else 20
    need = max(repeats * starts * domain.max_steps / 2, domain.least_steps)
    steps = config.steps or _round_up(need, 10 ** math.floor(math.log10(need)))
    return steps, min(max(starts // 12, steps // 4000, 16), 4096)


def _network_budget(config: Config) -> tuple[int, int]:
    """The steps, and a block of whole batches."""
    steps = config.steps or 5_000_000
    return steps, _round_up(min(steps / 2500, 10_000), config.batch_size)


def _round_up(number: float, unit: int) -> int:
    return math.ceil(number / unit) * unit
