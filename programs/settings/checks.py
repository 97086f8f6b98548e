"""Refusing settings that cannot work."""

import numpy as np

from ...envs import Affordances, Domain, Simulator, UsageError
from ...envs.inputs import unknown
from ...envs.references import is_object
from ...models.registry import (
    BUILT_IN,
    FACTORED,
    FITTED,
    FOR_SIMULATORS,
    Q_LEARNING,
    classifier_class,
    is_network,
    model_class,
    planner_class,
)
from ...models.sets import LEARNED, RANDOM_LIKE_LEARNED
from ...models.truth.named_sets import named_set
from ...store.domain import CODE
from ..machine import launchpad_obstacle
from .config import CLUSTER_FIELDS, FIELDS, Config
from .domains import domain_of, trial
from .footprint import check_buffer, check_memory
from .resolved import Replaying, Settings

MAX_SNAPSHOTS = 100_000
MOST_VALUES = 2048  # of all features together, for a factored model


def check_no_cluster_settings(config: Config) -> None:
    """Or a forgotten `--runtime slurm` would put the work on a login host."""
    for name in CLUSTER_FIELDS:
        if name != "cpus" and getattr(config, name) != FIELDS[name].default:
            raise UsageError(f"{name} is a setting for Slurm. Add --runtime slurm.")


def check(settings: Settings) -> None:
    _check_runtime(settings)
    _check_learning(settings)
    _check_pairing(settings)
    _check_replay(settings.replaying)
    _check_episodes(settings)
    domain = domain_of(settings.source)
    if isinstance(domain, Simulator):
        _check_simulator(settings, domain)
    else:
        _check_table(settings, domain)


def _check_episodes(settings: Settings) -> None:
    acting = settings.acting
    if acting.in_episodes and (acting.intra_option or not acting.least_tried):
        raise UsageError(
            "intra_option and uniform sampling are for --starts anywhere. In episodes, actors go "
            "by the plan, and toward what is least tried."
        )


def _check_simulator(settings: Settings, simulator: Simulator) -> None:
    learning, env = settings.learning, settings.source.env
    if not settings.acting.in_episodes:
        raise UsageError(
            f"{env} has no table, so actors cannot start anywhere. Leave out --starts."
        )
    for kind, name in (("model", learning.model), ("classifier", learning.classifier)):
        if name not in FOR_SIMULATORS:
            raise UsageError(
                f"The {kind} {name} needs the numbered states of a table, and {env} has none. "
                f"Use {' or '.join(FOR_SIMULATORS)}."
            )
    known = [LEARNED, "everything", *simulator.affordance_sets]
    for name in {learning.affordances, *settings.planning.plan_affordances} - set(known):
        raise unknown("affordance set of a simulator:", name, known)
    if learning.model == FACTORED:
        _check_factored(settings, simulator)
    if simulator.learned:
        check_buffer(settings, simulator.step_task)
    trial(simulator)


def _check_factored(settings: Settings, simulator: Simulator) -> None:
    if (total := sum(simulator.task.sizes)) > MOST_VALUES:
        raise UsageError(
            f"The features' sizes sum to {total:,}, and a factored model takes {MOST_VALUES:,}. "
            "Make them coarser, or use --model tabular."
        )
    if settings.planning.plan_affordances != (settings.learning.affordances,):
        raise UsageError(
            "A factored model's values are learned for one set. Leave out --plan-affordances, "
            "and make a run for each --affordances."
        )


def _check_pairing(settings: Settings) -> None:
    """Which model, classifier and planner go together."""
    model, classifier = settings.learning.model, settings.learning.classifier
    planner, env = settings.planning.planner, settings.source.env
    over_features = FACTORED in (model, classifier) or planner == FITTED
    if over_features and isinstance(domain_of(settings.source), Domain):
        raise UsageError(
            f"factored and fitted work on a simulator's features, and {env} is a table. Its "
            "networks are --model linear and --model mlp."
        )
    if over_features and not (model == classifier == FACTORED and planner in (FITTED, Q_LEARNING)):
        raise UsageError(
            f"The model {model}, the classifier {classifier} and the planner {planner} do not go "
            "together. Networks over features need --model factored, with --planner fitted or "
            "q-learning and no other --classifier."
        )
    if planner == Q_LEARNING and model not in FOR_SIMULATORS:
        raise UsageError(f"q-learning has no model, so it cannot use {model}. Leave out --model.")


def _check_table(settings: Settings, domain: Domain) -> None:
    planning = settings.planning.plan_affordances
    names = {settings.learning.affordances, *set(planning) - {RANDOM_LIKE_LEARNED}}
    sets = {name: named_set(name, domain, settings.seed) for name in sorted(names - {LEARNED})}
    check_memory(settings, domain, sets)
    _check_plannable(settings, domain, sets)


def objects_in(config: Config) -> list[str]:
    """The settings that hold something which only this process has."""
    return [name for name in CODE if is_object(getattr(config, name) or "")]


def _check_runtime(settings: Settings) -> None:
    if settings.runtime != "inline" and (names := objects_in(settings.config)):
        raise UsageError(
            f"The {names[0]} was defined in a notebook or script, and the {settings.runtime} "
            'runtime starts new processes, which do not have it. Write runtime="inline", or define '
            f'it in a file and write {names[0]}="FILE.py:NAME".'
        )
    if settings.runtime != "inline" and (obstacle := launchpad_obstacle()):
        raise UsageError(
            f"The {settings.runtime} runtime is not available: {obstacle}. Use --runtime inline, "
            "or run `python3 launch.py` in a clone on Linux x86-64, which sets up Python 3.10."
        )
    if settings.supervision.external_nodes and settings.runtime != "launchpad":
        raise UsageError("external_nodes goes with the launchpad runtime only.")


def _check_learning(settings: Settings) -> None:
    learning, schedule = settings.learning, settings.schedule
    for name, find in ((learning.model, model_class), (learning.classifier, classifier_class)):
        if name not in BUILT_IN:
            find(name)
    planner_class(settings.planning.planner)
    if schedule.steps / schedule.eval_every > MAX_SNAPSHOTS:
        raise UsageError(
            f"{schedule.steps:,} steps with eval_every = {schedule.eval_every:,} make more than "
            f"{MAX_SNAPSHOTS:,} snapshots. Raise --eval-every."
        )
    if settings.acting.exploration and learning.affordances != LEARNED:
        raise UsageError("exploration lets a learned set recover. With a fixed set, leave it at 0.")


def _check_replay(replaying: Replaying) -> None:
    ratio, tolerance = replaying.samples_per_insert, replaying.replay_tolerance
    least = max(1.0, ratio)
    if ratio <= 0 or tolerance < least:
        raise UsageError(
            f"samples_per_insert = {ratio:g} with replay_tolerance = {tolerance:g} would deadlock "
            f"actors and learner. Use a ratio above 0 and a tolerance of at least {least:g}."
        )


def _check_plannable(settings: Settings, domain: Domain, sets: dict[str, Affordances]) -> None:
    step = domain.dynamics
    visited = step.reachable(domain.episode_starts)
    for name in sets.keys() & set(settings.planning.plan_affordances):
        if (mask := sets[name].mask).strides[0] and len(bare := visited[~mask[visited].any(1)]):
            raise UsageError(
                f"The set {name} affords nothing in {len(bare):,} of the states that an episode "
                f"can be in, such as {bare[0]}. To plan with it, give each of them an option."
            )
    endings = step.next_state[visited][step.terminal[visited]]
    model = settings.learning.model
    if is_network(model) and len(both := np.intersect1d(endings, visited)):
        raise UsageError(
            f"An episode can both end in state {both[0]} and go on from it, and the {model} "
            "model tells an ending by its final state alone. Use --model tabular."
        )
