"""A run's logs as data frames, also while they are being written."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..store.logs import REQUIRED, TEXT_COLUMNS, read_log
from ..store.rundir import RunDir

if TYPE_CHECKING:
    import pandas as pd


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
