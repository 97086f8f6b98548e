"""Filling in the defaults of a `Config`, and refusing one that cannot work."""

import functools
import json
import math
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ...envs import Affordances, Domain, UsageError, make_domain
from ...envs.fingerprint import fingerprint
from ...envs.inputs import absolute_reference
from ...envs.registry import is_built_in
from ...models.registry import BUILT_IN, classifier_class, is_network, model_class
from ...models.sets import LEARNED
from ...models.truth.named_sets import named_set
from ..machine import launchpad_obstacle
from .config import CLUSTER_FIELDS, FIELDS, Config
from .footprint import check_memory

RANDOM_LIKE_LEARNED = f"random:{LEARNED}"
MAX_SNAPSHOTS = 100_000
FOLLOWERS = {  # the settings whose defaults depend on another
    "env": ("model", "steps", "block_size"),
    "model": ("classifier", "exploration", "sampling", "intra_option", "steps", "block_size"),
    "affordances": ("plan_affordances", "exploration"),
}


def domain_of(config: Config) -> Domain:
    return _domain(*_domain_key(config))


def _domain_key(config: Config) -> tuple[str, str]:
    return config.env, json.dumps(config.env_args or {}, sort_keys=True, default=str)


@functools.lru_cache(maxsize=4)
def _domain(env: str, env_args: str) -> Domain:
    return make_domain(env, **json.loads(env_args))


def forget_domains() -> None:
    """For a process that lives on while the user edits a domain's file."""
    _domain.cache_clear()
    _repeatable_fingerprint.cache_clear()


def fingerprint_of(config: Config) -> str | None:
    """None for our own domains. Refuses one that would come out differently in each node."""
    return None if is_built_in(config.env) else _repeatable_fingerprint(*_domain_key(config))


@functools.cache
def _repeatable_fingerprint(env: str, env_args: str) -> str:
    first = fingerprint(_domain(env, env_args))
    if first != fingerprint(make_domain(env, **json.loads(env_args))):
        raise UsageError(f"{env} builds another domain each time. Seed whatever is random in it.")
    return first


def first_set(config: Config) -> Affordances:
    """What actors begin with. A learned set starts out as everything."""
    name = "everything" if config.affordances == LEARNED else config.affordances
    return named_set(name, domain_of(config), config.seed)


def resolve(config: Config) -> Config:
    """The config with every default filled in and every file's path absolute."""
    if config.runtime is None:
        check_no_cluster_settings(config)
    config = replace(
        config,
        env=absolute_reference(config.env),
        affordances=absolute_reference(config.affordances),
        model=config.model and absolute_reference(config.model),
        classifier=config.classifier and absolute_reference(config.classifier),
        out=config.out and str(Path(config.out).expanduser().absolute()),
        runtime=config.runtime or ("inline" if launchpad_obstacle() else "launchpad"),
    )
    planning = config.plan_affordances or [config.affordances]
    planning = tuple(dict.fromkeys(map(absolute_reference, planning)))
    domain = domain_of(config)
    defaults = _defaults(config, domain)
    unset = {name: value for name, value in defaults.items() if getattr(config, name) is None}
    config = replace(config, plan_affordances=planning, **unset)
    _check(config, domain)
    return config


def check_no_cluster_settings(config: Config) -> None:
    """Or a forgotten `--runtime slurm` would put the work on a login host."""
    for name in CLUSTER_FIELDS:
        if name != "cpus" and getattr(config, name) != FIELDS[name].default:
            raise UsageError(f"{name} is a setting for Slurm. Add --runtime slurm.")


def _defaults(config: Config, domain: Domain) -> dict[str, Any]:
    model = config.model or domain.default_model
    counting = not is_network(model)
    starts = len(domain.actor_starts)
    if counting:
        # Enough to run a few options from every start, and many times that to average out noise.
        repeats = 1 if domain.dynamics.deterministic else 20
        need = max(repeats * starts * domain.max_steps / 2, domain.least_steps)
        scale = 10 ** math.floor(math.log10(need))
        steps = config.steps or math.ceil(need / scale) * scale
        block_size = min(max(starts // 12, steps // 4000, 16), 4096)
    else:
        steps = config.steps or 5_000_000
        block_size = math.ceil(min(steps / 2500, 10_000) / config.batch_size) * config.batch_size
    explores = config.affordances == LEARNED and model != "linear"
    return {
        "model": model,
        "classifier": model if model in BUILT_IN else "tabular",
        "exploration": 0.2 if explores else 0.0,
        "sampling": "least-tried" if counting else "uniform",
        "intra_option": counting,
        "steps": steps,
        "eval_every": max(steps // 50, 1),
        "block_size": block_size,
        "replay_capacity": 2 if config.replay == "queue" else 64,
        "replay_tolerance": 2 * max(1.0, config.samples_per_insert),
    }


def _check(config: Config, domain: Domain) -> None:
    assert config.model and config.classifier and config.plan_affordances
    assert config.steps and config.eval_every and config.replay_tolerance is not None
    if config.runtime != "inline" and (obstacle := launchpad_obstacle()):
        raise UsageError(
            f"The {config.runtime} runtime is not available: {obstacle}. Use --runtime inline, or "
            "run `python3 launch.py` in a clone on Linux x86-64, which sets up Python 3.10."
        )
    if config.external_nodes and config.runtime != "launchpad":
        raise UsageError("external_nodes goes with the launchpad runtime only.")
    for name, find in ((config.model, model_class), (config.classifier, classifier_class)):
        if name not in BUILT_IN:
            find(name)
    if config.steps / config.eval_every > MAX_SNAPSHOTS:
        raise UsageError(
            f"{config.steps:,} steps with eval_every = {config.eval_every:,} make more than "
            f"{MAX_SNAPSHOTS:,} snapshots. Raise --eval-every."
        )
    if config.exploration and config.affordances != LEARNED:
        raise UsageError("exploration lets a learned set recover. With a fixed set, leave it at 0.")
    least = max(1.0, config.samples_per_insert)
    if config.samples_per_insert <= 0 or config.replay_tolerance < least:
        raise UsageError(
            f"samples_per_insert = {config.samples_per_insert:g} with replay_tolerance = "
            f"{config.replay_tolerance:g} would deadlock actors and learner. Use a ratio above 0 "
            f"and a tolerance of at least {least:g}."
        )
    names = {config.affordances, *set(config.plan_affordances) - {RANDOM_LIKE_LEARNED}}
    sets = {name: named_set(name, domain, config.seed) for name in sorted(names - {LEARNED})}
    check_memory(config, domain, sets)
    _check_plannable(config, domain, sets)


def _check_plannable(config: Config, domain: Domain, sets: dict[str, Affordances]) -> None:
    step = domain.dynamics
    visited = step.reachable(domain.episode_starts)
    for name in sets.keys() & set(config.plan_affordances or ()):
        if (mask := sets[name].mask).strides[0] and len(bare := visited[~mask[visited].any(1)]):
            raise UsageError(
                f"The set {name} affords nothing in {len(bare):,} of the states that an episode "
                f"can be in, such as {bare[0]}. To plan with it, give each of them an option."
            )
    endings = step.next_state[visited][step.terminal[visited]]
    if is_network(config.model or "") and len(both := np.intersect1d(endings, visited)):
        raise UsageError(
            f"An episode can both end in state {both[0]} and go on from it, and the {config.model} "
            "model tells an ending by its final state alone. Use --model tabular."
        )
