"""Refusing settings that cannot work."""

from ...envs import Simulator, UsageError
from ...envs.inputs import unknown
from ...envs.references import LOG, is_object, is_reference
from ...models.registry import BUILT_IN, PLANNERS, make_planner
from ...models.sets import LEARNED
from ...store.code import CODE
from .. import builder
from ..machine import launchpad_obstacle, tune
from .config import CLUSTER_FIELDS, FIELDS, Config
from .domains import trial
from .footprint import check_memory
from .parts import Replaying
from .resolved import Settings

MAX_SNAPSHOTS = 100_000


def check_no_cluster_settings(config: Config) -> None:
    """Refuses Slurm's settings where no runtime is given.

    A forgotten `--runtime slurm` would otherwise put the work on a login host.
    """
    for name in CLUSTER_FIELDS:
        if name != "cpus" and getattr(config, name) != FIELDS[name].default:
            raise UsageError(f"{name} is a setting for Slurm. Add --runtime slurm.")


def check(settings: Settings) -> None:
    _check_runtime(settings)
    _check_learning(settings)
    _check_replay(settings.replaying)
    algorithm = builder.algorithm(settings)
    algorithm.check(settings.source.env)
    check_memory(settings, algorithm)
    if isinstance(algorithm.domain, Simulator):
        trial(algorithm.domain)
        _check_torso(algorithm.domain, settings)


def objects_in(config: Config) -> list[str]:
    """The names of the settings that hold an object which only this process has."""
    return [name for name in CODE if is_object(getattr(config, name) or "")]


def _check_runtime(settings: Settings) -> None:
    reading = settings.runtime, settings.actors, settings.replaying.replay
    if settings.source.env.startswith(LOG) and reading != ("inline", 1, "queue"):
        raise UsageError(
            "A log is read once, by one process. Leave out --runtime, --actors and --replay."
        )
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
    for kind, name in (("model", learning.model), ("classifier", learning.classifier)):
        if name not in BUILT_IN and not is_reference(name):
            raise unknown(kind, name, [*BUILT_IN, "FILE.py:CLASS"])
    if settings.planning.planner not in PLANNERS:
        make_planner(settings.planning)
    if schedule.steps / schedule.eval_every > MAX_SNAPSHOTS:
        raise UsageError(
            f"{schedule.steps:,} steps with eval_every = {schedule.eval_every:,} make more than "
            f"{MAX_SNAPSHOTS:,} snapshots. Raise --eval-every."
        )
    if settings.acting.exploration and learning.affordances != LEARNED:
        raise UsageError("exploration lets a learned set recover. With a fixed set, leave it at 0.")


def _check_torso(simulator: Simulator, settings: Settings) -> None:
    if simulator.torso is not None:
        tune()  # before JAX reads its settings
        from .torso import try_torso  # it brings JAX, which other runs start without

        try_torso(simulator.step_task, settings.options)


def _check_replay(replaying: Replaying) -> None:
    ratio, tolerance = replaying.samples_per_insert, replaying.replay_tolerance
    least = max(1.0, ratio)
    if ratio <= 0 or tolerance < least:
        raise UsageError(
            f"samples_per_insert = {ratio:g} with replay_tolerance = {tolerance:g} would deadlock "
            f"actors and learner. Use a ratio above 0 and a tolerance of at least {least:g}."
        )
