"""Many runs as one tidy data frame."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..envs.inputs import UsageError, unknown
from ..store.sweeps import runs_in
from .groups import flat_settings
from .runs import load_run

if TYPE_CHECKING:
    import pandas as pd

LOGS = ("evaluator", "learner")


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
    """pandas can group by a tuple, but not by a list or a dictionary."""
    if isinstance(value, dict):
        return tuple((key, _hashable(each)) for key, each in value.items())
    return tuple(map(_hashable, value)) if isinstance(value, list) else value
