"""A run's CSV logs and their TensorBoard mirrors. Both can be read while they are written."""

import csv
import io
import math
import shutil
import time
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from ..envs.inputs import UsageError
from .checkpoints import Checkpoint
from .files import write_atomically
from .rundir import RunDir

Row = Mapping[str, Any]

TEXT_COLUMN = "plan_affordances"  # every other column of a log holds numbers
REQUIRED = {
    "learner": ("env_steps",),
    "evaluator": (
        *("env_steps", TEXT_COLUMN, "success_rate", "mean_return"),
        *("affordance_set_size", "planning_iterations"),
    ),
}


def read_log(run: RunDir, name: str) -> list[Row]:
    """The complete rows, with None in empty cells. No file means no rows."""
    return _read(run, name)[1]


def last_row(run: RunDir, name: str) -> Row | None:
    """The first row of the latest snapshot, fit for JSON."""
    rows = read_log(run, name)
    return next((finite(row) for row in rows if row["env_steps"] == rows[-1]["env_steps"]), None)


def finite(row: Row) -> Row:
    """JSON has no word for the numbers of a model that has diverged."""
    return {k: None if isinstance(x, float) and not math.isfinite(x) else x for k, x in row.items()}


def rewind(run: RunDir, checkpoint: Checkpoint | None) -> None:
    """Drops the rows after a checkpoint: they describe weights that are lost."""
    env_steps = checkpoint.env_steps if checkpoint else -1
    for name in REQUIRED:
        if run.log_file(name).exists():
            columns, rows = _read(run, name)
            _rewrite(run, name, columns, [row for row in rows if row["env_steps"] <= env_steps])


class Log:
    """A CSV file and its event file. Opening it mends whatever a killed writer left."""

    def __init__(
        self, run: RunDir, name: str, columns: Sequence[str], rows_per_step: int = 1
    ) -> None:
        from tensorboardX.record_writer import RecordWriter

        rows = read_log(run, name)
        del rows[len(rows) - len(rows) % rows_per_step :]
        _rewrite(run, name, columns, rows)
        self._run, self._name, self._columns = run, name, columns
        self.last: Row = rows[-1] if rows else {"env_steps": -1}
        events = run.events(name)
        shutil.rmtree(events, ignore_errors=True)
        events.mkdir(parents=True)
        self._events = RecordWriter(str(events / f"events.out.tfevents.{int(time.time())}.tapm"))
        self._mirror(rows)

    def has(self, env_steps: int) -> bool:
        return env_steps <= self.last["env_steps"]

    def write(self, rows: Sequence[Row]) -> None:
        with self._run.log_file(self._name).open("a", encoding="utf-8", newline="") as file:
            file.write(_format(self._columns, rows))
        self.last = rows[-1]
        self._mirror(rows)

    def _mirror(self, rows: Iterable[Row]) -> None:
        from tensorboardX.proto import event_pb2

        for row in rows:
            event: Any = event_pb2.Event()
            event.wall_time, event.step = time.time(), row["env_steps"]
            group = Path(row.get(TEXT_COLUMN, self._name)).name
            for column, value in row.items():
                if column not in ("env_steps", TEXT_COLUMN) and value is not None:
                    event.summary.value.add(tag=f"{column}/{group}", simple_value=float(value))
            self._events.write(event.SerializeToString())
        self._events.flush()


def _read(run: RunDir, name: str) -> tuple[list[str], list[Row]]:
    path, required = run.log_file(name), list(REQUIRED[name])
    try:
        content = path.read_bytes()
        complete = content[: content.rfind(b"\n") + 1].decode("utf-8-sig")
        lines = filter(None, csv.reader(io.StringIO(complete, newline="")))
        header = next(lines, required)
        if missing := [column for column in required if column not in header]:
            raise ValueError(f"it has no column {missing[0]}")
        return header, [_row(header, cells) for cells in lines if len(cells) == len(header)]
    except FileNotFoundError:
        return required, []
    except (OSError, ValueError, csv.Error) as error:
        raise UsageError(f"Cannot read the log {path}: {error}.") from error


def _row(header: list[str], cells: list[str]) -> Row:
    pairs = zip(header, cells, strict=True)
    return {column: cell if column == TEXT_COLUMN else _number(cell) for column, cell in pairs}


def _number(cell: str) -> float | None:
    if not cell:
        return None
    return int(cell) if cell.isdigit() else float(cell)


def _rewrite(run: RunDir, name: str, columns: Sequence[str], rows: Iterable[Row]) -> None:
    header = dict(zip(columns, columns, strict=True))
    write_atomically(run.log_file(name), _format(columns, [header, *rows]))


def _format(columns: Sequence[str], rows: Iterable[Row]) -> str:
    text = io.StringIO()
    csv.DictWriter(text, columns, lineterminator="\n").writerows(rows)
    return text.getvalue()
