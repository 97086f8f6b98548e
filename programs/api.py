"""Running from Python."""

import secrets
from dataclasses import replace
from pathlib import Path
from typing import Any

from ..envs import UsageError
from ..envs.references import registration_obstacle
from ..store import recovery
from ..store.code import told
from ..store.domain import check_in_place, open_with
from ..store.rundir import RunDir
from ..store.summary import LIVE, state_of
from . import session
from .machine import load_launchpad, tune
from .runtimes.slurm import submission as slurm
from .settings.config import Config, make_config
from .settings.defaults import resolve
from .settings.domains import check_domain, forget_domains
from .settings.ignored import tell_of_ignored, warn_of_slow_planning
from .settings.resolved import Settings, stored_settings

__all__ = ["Config", "make_config", "make_program", "resume", "run"]


def run(config: Config | None = None) -> Path:
    """Runs to the end and returns the run's directory.

    Raises `UsageError` for bad settings, `RuntimeError` if the run fails, and `KeyboardInterrupt`
    if it is stopped.

    Args:
        config: The settings. Default: `Config()`.
    """
    forget_domains()
    config = config or Config()
    if config.runtime != "inline" and (obstacle := registration_obstacle(config.env)):
        if config.runtime:
            raise UsageError(obstacle)
        config = replace(config, runtime="inline")
    settings = resolve(config)
    tell_of_ignored(settings)
    warn_of_slow_planning(settings)
    return _finish(prepare(settings, config.out))


def resume(directory: str | Path, steps: int | None = None, **objects: Any) -> Path:
    """Continues a run from its last checkpoint, as `run` does a new one.

    Args:
        directory: The run.
        steps: A new, larger total.
        objects: The `env`, `model`, `classifier`, `planner` or `explorer` that were passed to
            `run`, or the new places of their files.
    """
    forget_domains()
    opened = reopen(directory, {} if steps is None else {"steps": steps}, objects)
    return opened.path if state_of(opened) == "completed" else _finish(opened)


def make_program(config: Config | None = None) -> Any:
    """Makes the run's directory, and returns an `lp.Program` for the stock `lp.launch`.

    Args:
        config: The settings. Default: `Config()`.
    """
    forget_domains()
    config = replace(config or Config(), runtime="launchpad")
    directory = session.create(resolve(config), config.out)
    tune()
    load_launchpad()
    from absl import flags

    from .program import UnsupervisedLearner, build

    if not flags.FLAGS.is_parsed():  # or Launchpad would take the script's arguments for its own
        flags.FLAGS(["tapm"])
    return build(directory, stored_settings(directory), secrets.token_bytes(), UnsupervisedLearner)


def prepare(settings: Settings, out: str | None) -> RunDir:
    """Makes the directory of a new run, after asking Slurm if the run is to go there."""
    if settings.runtime == "slurm":
        unused = RunDir.unused(out)
        slurm.check(unused, settings)
        out = str(unused.path)
    return session.create(settings, out)


def reopen(
    directory: str | Path, changes: dict[str, Any], objects: dict[str, Any] | None = None
) -> RunDir:
    """Opens a run so that it can go on, and changes its settings. A refusal changes nothing."""
    opened = open_with(directory, objects or {})
    moved = told[opened.path]
    if (state := state_of(opened)) in LIVE:
        raise UsageError(f"{opened.path} is still {state}. `tapm stop` ends it.")
    if state == "completed" and not (changes or moved):
        return opened
    check_in_place(opened)
    old = stored_settings(opened)
    check_domain(opened, old.source)
    new = resolve(replace(old.config, **changes))
    if new.schedule.steps < old.schedule.steps:
        raise UsageError(
            f"--steps is the new total, and cannot be less than {old.schedule.steps:,}."
        )
    if state == "completed" and new.schedule.steps <= opened.summary()["steps"]:
        if moved:
            session.amend(opened, resolve(old.config))
        return opened
    warnings = recovery.inspect(opened)
    if new.runtime == "slurm":
        slurm.check(opened, new)
        session.warn(warnings)  # the job tells only its log
    if changes or moved:
        session.amend(opened, new)
    return opened


def _finish(directory: RunDir) -> Path:
    settings = stored_settings(directory)
    if settings.runtime == "slurm":
        slurm.submit(directory, settings)
        summary = slurm.follow(directory)
    else:
        summary = session.execute(directory)
    if summary["status"] == "interrupted":
        raise KeyboardInterrupt
    if summary["status"] != "completed":
        raise RuntimeError(summary["error"])
    return directory.path
