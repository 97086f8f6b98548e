"""Writing `learner.csv` and `evaluator.csv`, their TensorBoard mirrors, and the latest policy."""

import csv
import io
import math
import shutil
import time
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ..agents import evaluator, learner
from ..agents.messages import Row, Snapshot
from ..agents.policy import POLICY_FILE, policy_arrays
from ..programs.settings.config import Config
from ..programs.settings.validation import domain_of
from .checkpoints import write_arrays
from .rundir import RunDir, write_atomically

COLUMNS = {
    "learner": (*learner.COLUMNS, "steps_per_second", "seconds"),
    "evaluator": evaluator.COLUMNS,
}


def rewind(run: RunDir, env_steps: int) -> None:
    """Drops the rows after a checkpoint: they describe weights that are lost."""
    for name in COLUMNS:
        rows = [row for row in _whole_rows(run, name) if int(row["env_steps"]) <= env_steps]
        _rewrite(run, name, rows)


class Log:
    """A CSV file and its event file. Opening it mends whatever a killed writer left."""

    def __init__(self, run: RunDir, name: str, rows_per_step: int = 1) -> None:
        from tensorboardX.record_writer import RecordWriter

        rows = _whole_rows(run, name)
        del rows[len(rows) - len(rows) % rows_per_step :]
        _rewrite(run, name, rows)
        self._name, self._path = name, run / f"{name}.csv"
        self.last: Row = rows[-1] if rows else {"env_steps": -1}
        events = run / "tensorboard" / name
        shutil.rmtree(events, ignore_errors=True)
        events.mkdir(parents=True)
        self._events = RecordWriter(str(events / f"events.out.tfevents.{int(time.time())}.tapm"))
        self._mirror(rows)

    def has(self, env_steps: int) -> bool:
        return env_steps <= int(self.last["env_steps"])

    def write(self, rows: Sequence[Row]) -> None:
        with self._path.open("a", encoding="utf-8", newline="") as file:
            file.write(_format(self._name, rows))
        self.last = rows[-1]
        self._mirror(rows)

    def _mirror(self, rows: Iterable[Row]) -> None:
        from tensorboardX.proto import event_pb2

        for row in rows:
            event: Any = event_pb2.Event()
            event.wall_time, event.step = time.time(), int(row["env_steps"])
            group = Path(str(row.get("plan_affordances", self._name))).name
            for column, value in row.items():
                if column not in ("env_steps", "plan_affordances") and value != "":
                    event.summary.value.add(tag=f"{column}/{group}", simple_value=float(value))
            self._events.write(event.SerializeToString())
        self._events.flush()


class LearnerLog:
    """Adds the clock to the learner's rows."""

    def __init__(self, run: RunDir, env_steps: int) -> None:
        self._log, self._time, self._steps = Log(run, "learner"), time.monotonic(), env_steps

    def write(self, row: Row) -> None:
        now, steps = time.monotonic(), int(row["env_steps"])
        elapsed = now - self._time
        clock = {
            "steps_per_second": round((steps - self._steps) / elapsed),
            "seconds": round(float(self._log.last.get("seconds", 0)) + elapsed, 3),
        }
        self._log.write([{**row, **clock}])
        self._time, self._steps = now, steps


class EvaluatorLog:
    """Evaluates each snapshot once, however often it is delivered."""

    def __init__(self, run: RunDir, config: Config, evaluator: evaluator.Evaluator) -> None:
        self._run, self._domain, self._evaluator = run, domain_of(config), evaluator
        self._log = Log(run, "evaluator", len(config.plan_affordances or ()))

    def evaluate(self, snapshot: Snapshot) -> None:
        if self._log.has(snapshot.env_steps):
            return
        evaluations = self._evaluator.evaluate(snapshot)
        policy = policy_arrays(self._domain, evaluations[0].policy, evaluations[0].affordances)
        write_arrays(self._run / POLICY_FILE, {**policy, "env_steps": np.array(snapshot.env_steps)})
        self._log.write([evaluation.row for evaluation in evaluations])


def _whole_rows(run: RunDir, name: str) -> list[dict[str, str]]:
    path = run / f"{name}.csv"
    whole = path.read_bytes().rpartition(b"\n")[0] if path.exists() else b""
    return list(csv.DictReader(io.StringIO(whole.decode("utf-8-sig"))))


def _rewrite(run: RunDir, name: str, rows: Iterable[Row]) -> None:
    write_atomically(run / f"{name}.csv", ",".join(COLUMNS[name]) + "\n" + _format(name, rows))


def _format(name: str, rows: Iterable[Row]) -> str:
    text = io.StringIO()
    csv.DictWriter(text, COLUMNS[name], lineterminator="\n").writerows(rows)
    return text.getvalue()


def last_row(run: RunDir, name: str) -> dict[str, Any] | None:
    """The first row of the latest snapshot, with numbers as numbers and gaps as None."""
    rows = _whole_rows(run, name)
    for row in rows:
        if row["env_steps"] == rows[-1]["env_steps"]:
            return {key: x if key == "plan_affordances" else _number(x) for key, x in row.items()}
    return None


def _number(text: str) -> float | None:
    if text.isdecimal():
        return int(text)
    return float(text) if math.isfinite(float(text or "nan")) else None
