"""Finding runs and reading their logs, also while they are being written."""

import csv
import io
import os
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..envs.inputs import UsageError
from ..store.rundir import RunDir, read_json

if TYPE_CHECKING:
    import pandas as pd

Row = dict[str, Any]
TEXT_COLUMN = "plan_affordances"  # every other column of a log holds numbers
ARRAYS_FILE = "slurm/jobs.json"
EVALUATOR_COLUMNS = (
    "env_steps",
    "plan_affordances",
    "success_rate",
    "mean_return",
    "affordance_set_size",
    "planning_iterations",
)


@dataclass(frozen=True, eq=False)
class Run:
    """A run's settings, its summary and its two logs."""

    path: Path
    config: dict[str, Any]
    summary: dict[str, Any]
    evaluator: "pd.DataFrame"
    learner: "pd.DataFrame"


def load_run(directory: str | Path) -> Run:
    """Reads a live, finished or dead run. A log with no complete row gives an empty frame."""
    run = RunDir.open(directory)
    evaluator = _frame(run / "evaluator.csv", EVALUATOR_COLUMNS)
    learner = _frame(run / "learner.csv", ("env_steps",))
    return Run(run.path, run.settings(), run.summary(), evaluator, learner)


def planned_runs(directory: str | Path) -> list[RunDir] | None:
    """Every run of the sweep in `directory`, started or not; None if it holds no sweep."""
    path = Path(directory).expanduser().absolute()
    if not (path / "sweep.json").is_file():
        return None
    match read_json(path / "sweep.json"):
        case {"runs": list(names)} if all(isinstance(name, str) for name in names):
            return [RunDir(path / name) for name in names]
    raise UsageError(f"{path / 'sweep.json'} is damaged: it has no list of runs.")


def submitted_arrays(directory: Path) -> list[str]:
    """The ids of the Slurm job arrays that a sweep submitted last."""
    record = directory / ARRAYS_FILE
    return read_json(record) if record.exists() else []


def runs_in(directory: str | Path) -> list[RunDir]:
    """A run, or the runs of a sweep, or those of the runs and sweeps that lie in a folder."""
    path = Path(directory).expanduser().absolute()
    if (planned := planned_runs(path)) is not None:
        return planned
    if path.is_dir() and not RunDir(path).exists():
        folders = sorted(child for child in path.iterdir() if os.access(child, os.X_OK))
        found = [run for child in folders for run in planned_runs(child) or [RunDir(child)]]
        if started := [run for run in found if run.exists()]:
            return started
    return [RunDir.open(directory)]


def read_log(path: Path, required: tuple[str, ...] = ("env_steps",)) -> list[Row]:
    """The complete rows of a CSV log, with None in empty cells. No file means no rows."""
    try:
        content = path.read_bytes()
        complete = content[: content.rfind(b"\n") + 1].decode("utf-8-sig")
        lines = filter(None, csv.reader(io.StringIO(complete, newline="")))
        header = next(lines, list(required))
        if missing := [column for column in required if column not in header]:
            raise ValueError(f"it has no column {missing[0]}")
        return [_row(header, cells) for cells in lines if len(cells) == len(header)]
    except FileNotFoundError:
        return []
    except (OSError, ValueError, csv.Error) as error:
        raise UsageError(f"Cannot read the log {path}: {error}.") from error


def _row(header: list[str], cells: list[str]) -> Row:
    pairs = zip(header, cells, strict=True)
    return {column: cell if column == TEXT_COLUMN else _number(cell) for column, cell in pairs}


def _number(cell: str) -> float | None:
    if not cell:
        return None
    return int(cell) if cell.isdigit() else float(cell)


def _frame(path: Path, required: tuple[str, ...]) -> "pd.DataFrame":
    import pandas as pd  # `tapm status` uses this module, and must start quickly

    rows = read_log(path, required)
    frame = pd.DataFrame(rows) if rows else pd.DataFrame(columns=pd.Index(required))
    untyped = [name for name in frame if name != TEXT_COLUMN and frame[name].dtype == object]
    return frame.astype(dict.fromkeys(untyped, float))
