"""Stored runs as data frames, one or many, and groups of runs that differ only in their seed."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from ..agents.settings import Given
from ..envs.inputs import UsageError, from_stored, unknown
from ..store.logs import REQUIRED, TEXT_COLUMNS, read_log
from ..store.rundir import RunDir
from ..store.sweeps import runs_in
from .wording import brief_names

if TYPE_CHECKING:
    import pandas as pd

LOGS = ("evaluator", "learner")

# These settings say where and how a run is kept going, and do not bear on its results.
INCIDENTAL = (
    *("out", "checkpoint_seconds", "max_restarts", "heartbeat_seconds"),
    *("partition", "account", "time", "hosts", "cpus", "memory", "gpus", "sbatch"),
)
# The defaults of these follow other settings, so a group's name has them only if it needs them.
DERIVED = (
    *("steps", "plan_affordances", "classifier", "exploration", "sampling", "intra_option"),
    *("eval_every", "block_size", "replay_capacity", "replay_tolerance", "step_capacity"),
)


@dataclass(frozen=True, eq=False)
class Run:
    """A stored run, as data.

    Attributes:
        path: Its directory.
        config: Its settings.
        summary: What `summary.json` holds.
        evaluator: A row for each snapshot and planning set.
        learner: A row for each snapshot.
    """

    path: Path
    config: dict[str, Any]
    summary: dict[str, Any]
    evaluator: "pd.DataFrame"
    learner: "pd.DataFrame"

    @cached_property
    def options(self) -> "pd.DataFrame":
        """How each option fared in a simulator's evaluations. Empty for a table."""
        return _frame(RunDir(self.path), "options")


def load_run(directory: str | Path) -> Run:
    """Reads a live, finished or dead run. A log with no complete row gives an empty frame.

    Args:
        directory: The run.
    """
    run = RunDir.open(directory)
    evaluator, learner = _frame(run, "evaluator"), _frame(run, "learner")
    return Run(run.path, run.settings(), run.summary(), evaluator, learner)


def _frame(run: RunDir, name: str) -> "pd.DataFrame":
    import pandas as pd  # `tapm status` uses this module, and must start quickly

    rows = read_log(run, name)
    frame = pd.DataFrame(rows) if rows else pd.DataFrame(columns=pd.Index(REQUIRED[name]))
    empty = [x for x in frame if x not in TEXT_COLUMNS and all(row[x] is None for row in rows)]
    return frame.astype(dict.fromkeys(empty, float))


def load_sweep(directory: str | Path, log: str = "evaluator") -> "pd.DataFrame":
    """Every row of one log of many runs.

    Before the log's columns come `run`, the run's folder within `directory`, and its settings.
    Where a setting and a column of the log have one name, the column is the log's.

    Args:
        directory: A sweep, or a folder of runs.
        log: "evaluator" or "learner".
    """
    import pandas as pd  # `tapm status` imports this package, and must start quickly

    if log not in LOGS:
        raise unknown("log", log, LOGS)
    runs = [load_run(run.path) for run in runs_in(directory) if run.exists()]
    if not runs:
        raise UsageError(f"No run of {directory} has started yet.")
    root, logs = Path(directory).expanduser().absolute(), [getattr(run, log) for run in runs]
    rows = pd.concat([each for each in logs if len(each)] or logs, ignore_index=True)
    settings = pd.DataFrame(
        {"run": os.path.relpath(run.path, root)}
        | {key: _hashable(value) for key, value in flat_settings(run).items() if key not in rows}
        for run in runs
    )
    repeated = settings.loc[settings.index.repeat([len(each) for each in logs])]
    return repeated.reset_index(drop=True).join(rows)


def _hashable(value: Any) -> Any:
    """Turns lists and dictionaries into tuples, so that pandas can group by them."""
    if isinstance(value, dict):
        return tuple((key, _hashable(each)) for key, each in value.items())
    return tuple(map(_hashable, value)) if isinstance(value, list) else value


@dataclass(frozen=True, eq=False)
class Group:
    """Runs that differ only in their seed."""

    name: str  # empty if there is no other group
    runs: list[Run]


def group_runs(runs: Sequence[Run]) -> list[Group]:
    """Sorts runs into groups, and names each by the settings that tell it from the others.

    The groups are in the order in which their first runs were given.
    """
    members: dict[frozenset, list[Run]] = {}
    for run in runs:
        members.setdefault(frozenset(_of_group(run).items()), []).append(run)
    settings = [_of_group(same[0]) for same in members.values()]
    keys = _telling_keys(settings)
    brief = {key: brief_names(each.get(key, "–") for each in settings) for key in keys}
    return [
        Group(", ".join(f"{key}={brief[key][each.get(key, '–')]}" for key in keys), same)
        for each, same in zip(settings, members.values(), strict=True)
    ]


def differing(settings: Sequence[dict[str, str]]) -> list[str]:
    """The names of the settings whose values are not the same in all of these."""
    keys = dict.fromkeys(key for each in settings for key in each)
    return [key for key in keys if len({each.get(key) for each in settings}) > 1]


def flat_settings(run: Run) -> dict[str, Any]:
    """A run's settings, with the arguments of its domain among them as `env_args.NAME`."""
    flat = {key: value for key, value in run.config.items() if key != "env_args"}
    # A run of an earlier format lacks the later settings, and does not differ by that.
    usual = {key: list(x) if isinstance(x, tuple) else x for key, x in vars(Given()).items()}
    flat |= {key: x for key, x in usual.items() if key not in flat and x is not None}
    arguments = from_stored(run.config.get("env_args", {}))
    return flat | {f"env_args.{key}": x for key, x in arguments.items()}


def settings_of(run: Run) -> dict[str, str]:
    """A run's `flat_settings`, each as text for a reader."""
    texts = {key: _text(value) for key, value in flat_settings(run).items() if value != []}
    return texts | {"seed": str(run.config["seed"])}


def _of_group(run: Run) -> dict[str, str]:
    return {key: x for key, x in settings_of(run).items() if key not in ("seed", *INCIDENTAL)}


def _text(value: Any) -> str:
    if isinstance(value, list):
        return " ".join(map(_text, value))
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float):
        return re.sub(r"\.0$", "", repr(value))
    return f"{value:,}" if isinstance(value, int) else str(value)


def _telling_keys(settings: Sequence[dict[str, str]]) -> list[str]:
    """The settings that a group's name needs, to tell it from the other groups."""

    def told_apart(keys: list[str]) -> int:
        return len({tuple(each.get(key) for key in keys) for each in settings})

    keys = [key for key in differing(settings) if key not in DERIVED]
    for key in DERIVED:
        if told_apart([*keys, key]) > told_apart(keys):
            keys.append(key)
    return keys


def steps_to_success(env_steps: ArrayLike, success: ArrayLike, level: float = 1.0) -> float:
    """The step from which success stays at `level` or above, or infinity if there is none."""
    reached = np.asarray(success, dtype=float) >= level - 1e-9  # rates are sums of probabilities
    stays = np.logical_and.accumulate(reached[::-1])[::-1]
    return float(np.asarray(env_steps, dtype=float)[stays].min(initial=np.inf))


def first_success(env_steps: ArrayLike, success: ArrayLike, level: float = 1.0) -> float:
    """The step at which success first reaches `level`, or infinity if it never does."""
    return steps_to_success(env_steps, np.fmax.accumulate(np.asarray(success, float)), level)
