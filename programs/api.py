"""Running from Python."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from ..analysis.status import LIVE, state_of
from ..envs import UsageError
from ..store.rundir import RunDir
from . import session
from .machine import find_libpython, tune
from .runtimes.slurm import submission as slurm
from .settings.config import Config, make_config
from .settings.validation import forget_domains, resolve

__all__ = ["Config", "make_config", "make_program", "resume", "run"]


def run(config: Config | None = None) -> Path:
    """Runs to the end and returns the run's directory.

    Raises `UsageError` for bad settings, `RuntimeError` if the run fails, and `KeyboardInterrupt`
    if it is stopped.
    """
    forget_domains()
    return _finish(prepare(config or Config()))


def resume(directory: str | Path, steps: int | None = None) -> Path:
    """Continues a run from its last checkpoint, up to a new total of `steps` if given."""
    forget_domains()
    opened = reopen(directory, {} if steps is None else {"steps": steps})
    return opened.path if state_of(opened) == "completed" else _finish(opened)


def make_program(config: Config | None = None) -> Any:
    """Makes the run's directory, and returns an `lp.Program` for the stock `lp.launch`."""
    forget_domains()
    directory = session.create(replace(config or Config(), runtime="launchpad"))
    tune()
    find_libpython()
    from absl import flags

    from .program import UnsupervisedLearner, build

    if not flags.FLAGS.is_parsed():  # or Launchpad would take the script's arguments for its own
        flags.FLAGS(["tapm"])
    return build(directory, session.stored_config(directory), UnsupervisedLearner)


def prepare(config: Config) -> RunDir:
    config = resolve(config)
    if config.runtime == "slurm":
        config = session.with_directory(config)
        slurm.check(config)
    return session.create(config)


def reopen(directory: str | Path, changes: dict[str, Any]) -> RunDir:
    opened = RunDir.open(directory)
    if (state := state_of(opened)) in LIVE:
        raise UsageError(f"{opened.path} is still {state}. `tapm stop` ends it.")
    if changes or state != "completed":
        session.check_domain(opened, session.stored_config(opened))
    if changes:
        session.amend(opened, changes)
    return opened


def _finish(directory: RunDir) -> Path:
    config = session.stored_config(directory)
    if config.runtime == "slurm":
        slurm.submit(directory, config)
        summary = slurm.follow(directory)
    else:
        summary = session.execute(directory)
    if summary["status"] == "interrupted":
        raise KeyboardInterrupt
    if summary["status"] != "completed":
        raise RuntimeError(summary["error"])
    return directory.path
