"""A run's logs, which have rows for each snapshot.

Each log is a CSV file that can be read while it grows, and is safe to open in a spreadsheet. An
event file mirrors it for TensorBoard.
"""

import csv
import io
import math
import os
import shutil
import time
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path, PurePath
from typing import Any, NamedTuple

from ..envs.inputs import UsageError, cell_of, text_of
from .checkpoints import Checkpoint
from .files import write_atomically
from .rundir import RunDir

Row = Mapping[str, Any]

TEXT_COLUMNS = ("plan_affordances", "option")  # they tell the rows of one snapshot apart
REQUIRED = {
    "learner": ("env_steps",),
    "evaluator": (
        *("env_steps", "plan_affordances", "success_rate", "mean_return"),
        *("affordance_set_size", "planning_iterations"),
    ),
    "options": ("env_steps", "option"),
}
ACHIEVED = "achieved_"  # begins the name of each column that holds an achievement's rate
TAIL_BYTES = 2**14


class Entry(NamedTuple):
    row: Row
    cells: list[str]  # as they stand in the file, so that a rewrite changes none


def read_log(run: RunDir, name: str) -> list[Row]:
    """The complete rows of a log, with None in empty cells. A missing file has no rows."""
    return [entry.row for entry in _read(run, name)[1]]


def last_row(run: RunDir, name: str) -> Row | None:
    """The first row of a log's latest snapshot, fit for JSON. Only the file's end is read."""
    rows = _tail(run, name) or read_log(run, name)
    return next((finite(row) for row in rows if row["env_steps"] == rows[-1]["env_steps"]), None)


def finite(row: Row) -> Row:
    """The row with None for NaN and infinity, which a diverged model logs and JSON lacks."""
    return {k: None if isinstance(x, float) and not math.isfinite(x) else x for k, x in row.items()}


def kept_rows(run: RunDir, name: str, checkpoint: Checkpoint | None) -> list[Row]:
    """The rows of a log that `rewind` would keep for this checkpoint."""
    return [entry.row for entry in _up_to(run, name, checkpoint)[1]]


def rewind(run: RunDir, checkpoint: Checkpoint | None) -> None:
    """Drops the rows after a checkpoint: they describe weights that are lost."""
    for name in REQUIRED:
        if run.log_file(name).exists():
            _rewrite(run, name, *_up_to(run, name, checkpoint))


class Log:
    """Writes one log, as a CSV file and an event file.

    Opening it mends whatever a killed writer left. It keeps the columns that it finds, and adds
    `columns` and any that a row brings.
    """

    def __init__(
        self, run: RunDir, name: str, columns: Sequence[str], rows_per_step: int = 1
    ) -> None:
        self._run, self._name = run, name
        header, entries = _read(run, name)
        steps = [entry.row["env_steps"] for entry in entries]
        if steps and steps.count(steps[-1]) < rows_per_step:
            del entries[steps.index(steps[-1]) :]
        self._header = _joined(header if entries else [], columns)
        _rewrite(run, name, self._header, entries)
        self.last: Row = entries[-1].row if entries else {"env_steps": -1}
        self._events = Mirror(run.events(name))
        self._mirror([entry.row for entry in entries])

    def has(self, env_steps: int) -> bool:
        """Whether the log already has the snapshot of this step."""
        return env_steps <= self.last["env_steps"]

    def write(self, rows: Sequence[Row]) -> None:
        brought = [column for row in rows for column in row]
        if not set(brought) <= set(self._header):
            self._header = _joined(self._header, brought)
            _rewrite(self._run, self._name, self._header, _read(self._run, self._name)[1])
        lines = ([cell_of(row.get(column)) for column in self._header] for row in rows)
        with self._run.log_file(self._name).open("a", encoding="utf-8", newline="") as file:
            file.write(format_lines(lines))
        self.last = rows[-1]
        self._mirror(rows)

    def _mirror(self, rows: Sequence[Row]) -> None:
        groups = ["/".join(row[x] for x in TEXT_COLUMNS if x in row) or self._name for row in rows]
        self._events.write(rows, groups)


def _joined(header: list[str], columns: Iterable[str]) -> list[str]:
    return [*header, *(column for column in dict.fromkeys(columns) if column not in header)]


def _up_to(run: RunDir, name: str, checkpoint: Checkpoint | None) -> tuple[list[str], list[Entry]]:
    if checkpoint is None:
        return _read(run, name)[0], []
    # An editor may drop the last line's end. The checkpoint knows whether that row was finished.
    header, entries = _read(run, name, lambda steps: steps not in checkpoint.unevaluated_steps())
    return header, [entry for entry in entries if entry.row["env_steps"] <= checkpoint.env_steps]


def _read(
    run: RunDir, name: str, is_finished: Callable[[int], bool] | None = None
) -> tuple[list[str], list[Entry]]:
    path = run.log_file(name)
    try:
        content = path.read_bytes()
        header, entries = _parse(name, content)
    except FileNotFoundError:
        return list(REQUIRED[name]), []
    except OSError as error:
        raise UsageError(f"Cannot read the log {path}: {error.strerror}.") from error
    except ValueError as error:
        raise UsageError(f"Cannot read the log {path}: {error}.") from error
    if is_finished and not content.endswith(b"\n"):
        with suppress(ValueError):
            more = _parse(name, content + b"\n")[1]
            if more and is_finished(more[-1].row["env_steps"]):
                entries = more
    return header, sorted(entries, key=lambda entry: entry.row["env_steps"])


def _tail(run: RunDir, name: str) -> list[Row] | None:
    """The rows at the end of a log, or None unless they hold all of the latest snapshot's."""
    with suppress(OSError, ValueError), run.log_file(name).open("rb") as file:
        header = file.readline()
        if (start := os.fstat(file.fileno()).st_size - TAIL_BYTES) > len(header):
            file.seek(start)
            file.readline()
            rows = [entry.row for entry in _parse(name, header + file.read())[1]]
            if rows and rows[0]["env_steps"] < rows[-1]["env_steps"]:
                return rows
    return None


def _parse(name: str, content: bytes) -> tuple[list[str], list[Entry]]:
    header, lines = parse_sheet(content)
    header = header or list(REQUIRED[name])
    if missing := [column for column in REQUIRED[name] if column not in header]:
        hint = "; save it with commas between cells, and points in numbers" * (len(header) == 1)
        raise ValueError(f"it has no column {missing[0]}{hint}")
    for line, cells in lines:
        if len(cells) != len(header):
            raise ValueError(f"line {line} has {len(cells)} cells, and the header {len(header)}")
    columns = [
        _values(column, [(line, cells[index]) for line, cells in lines], column in REQUIRED[name])
        for index, column in enumerate(header)
    ]
    rows = (dict(zip(header, values, strict=True)) for values in zip(*columns, strict=True))
    return header, [Entry(row, cells) for row, (_, cells) in zip(rows, lines, strict=True)]


def _values(column: str, cells: list[tuple[int, str]], required: bool) -> list[Any]:
    """Reads the cells of one column, which holds numbers or text, but never both."""
    if column in TEXT_COLUMNS:
        return [text_of(cell) for _, cell in cells]
    values = [_value(cell) for _, cell in cells]
    if required or any(isinstance(value, int | float) for value in values):
        for (line, cell), value in zip(cells, values, strict=True):
            if isinstance(value, str):
                raise ValueError(f"line {line} has {cell!r} where {column} needs a number")
            if column == "env_steps" and (value is None or value % 1):
                raise ValueError(f"line {line} has {cell!r} where {column} needs a whole number")
    return [int(x or 0) for x in values] if column == "env_steps" else values


def _value(cell: str) -> float | str | None:
    try:
        return int(cell) if cell.isdecimal() else float(cell)
    except ValueError:
        return text_of(cell) or None


def _rewrite(run: RunDir, name: str, header: Sequence[str], entries: Iterable[Entry]) -> None:
    lines = ([*cells, *[""] * (len(header) - len(cells))] for _, cells in entries)
    text = format_lines([[cell_of(column) for column in header], *lines])
    write_atomically(run.log_file(name), text)


class Sheet(NamedTuple):
    header: list[str]
    lines: list[tuple[int, list[str]]]  # each row's line number and cells


def parse_sheet(content: bytes) -> Sheet:
    """Reads a CSV file, or raises `ValueError`.

    Empty rows are left out, and so is a last row that has no line end yet.
    """
    complete = content[: max(content.rfind(b"\n"), content.rfind(b"\r")) + 1]
    try:
        text = complete.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise ValueError("it is not UTF-8 text") from error
    reader = csv.reader(io.StringIO(text, newline=""), strict=True)
    try:
        lines = [(reader.line_num, cells) for cells in reader if "".join(cells).strip()]
    except csv.Error as error:
        raise ValueError(f"line {reader.line_num} is no CSV ({error})") from error
    return Sheet([text_of(cell) for cell in lines[0][1]] if lines else [], lines[1:])


def format_lines(lines: Iterable[Sequence[object]]) -> str:
    return "".join(map(_line, lines))


def _line(cells: Sequence[object]) -> str:
    text = io.StringIO()
    csv.writer(text).writerow(cells)  # quotes a carriage return only if that is in its line end
    return text.getvalue().removesuffix("\r\n") + "\n"


class Mirror:
    """Writes a log's rows as TensorBoard events, with tags COLUMN/GROUP.

    It replaces any events that are in `folder`.
    """

    def __init__(self, folder: Path) -> None:
        from tensorboardX.proto import event_pb2
        from tensorboardX.record_writer import RecordWriter

        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        self._file = RecordWriter(str(folder / f"events.out.tfevents.{time.time():.6f}.tapm"))
        # These make a TensorBoard that is running forget the points that it has from before.
        # It takes the first start that it reads for no restart.
        protocol: Any = event_pb2
        start = protocol.SessionLog(status=protocol.SessionLog.START)
        for field in ({"file_version": "brain.Event:2"}, *2 * [{"session_log": start}]):
            self._file.write(protocol.Event(wall_time=time.time(), **field).SerializeToString())
        self._file.flush()

    def write(self, rows: Sequence[Mapping[str, Any]], groups: Sequence[str]) -> None:
        from tensorboardX.proto import event_pb2

        # A group that is a path goes by its last part, unless another one shares that.
        sharing = Counter(PurePath(group).name for group in set(groups))
        for row, group in zip(rows, groups, strict=True):
            name = PurePath(group).name if sharing[PurePath(group).name] == 1 else group
            event: Any = event_pb2.Event()
            event.wall_time, event.step = time.time(), row["env_steps"]
            for column, value in row.items():
                if column != "env_steps" and value is not None and not isinstance(value, str):
                    event.summary.value.add(tag=f"{column}/{name}", simple_value=float(value))
            self._file.write(event.SerializeToString())
        self._file.flush()
