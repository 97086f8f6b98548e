"""Writing what the learner and the evaluator find into a run's directory."""

import time

from ..store.logs import Log, Row
from ..store.rundir import RunDir
from . import evaluator, metrics
from .messages import Snapshot

COLUMNS = {
    "learner": metrics.COLUMNS,
    "evaluator": evaluator.COLUMNS,
    "options": (
        *("env_steps", "plan_affordances", "option"),
        *("affordable", "chosen", "successful", "duration"),
    ),
}


class LearnerLog:
    """Adds the clock to the learner's rows."""

    def __init__(self, run: RunDir, env_steps: int) -> None:
        self._log = Log(run, "learner", COLUMNS["learner"])
        self._time, self._steps = time.monotonic(), env_steps

    def write(self, row: Row) -> None:
        now, steps = time.monotonic(), row["env_steps"]
        elapsed = now - self._time
        clock = {
            "steps_per_second": round((steps - self._steps) / elapsed),
            "seconds": round((self._log.last.get("seconds") or 0) + elapsed, 3),
        }
        self._log.write([{**row, **clock}])
        self._time, self._steps = now, steps


class EvaluatorLog:
    """Evaluates each snapshot once, however often it is delivered."""

    def __init__(self, run: RunDir, evaluator: evaluator.Evaluator, planning_sets: int) -> None:
        self._run, self._evaluator = run, evaluator
        self._log = Log(run, "evaluator", COLUMNS["evaluator"], planning_sets)
        self._options: Log | None = None

    def evaluate(self, snapshot: Snapshot) -> None:
        if not self._log.has(snapshot.env_steps):
            evaluation = self._evaluator.evaluate(snapshot)
            self._run.write_policy(evaluation.policy)
            if evaluation.options:
                self._write_options(evaluation.options)
            self._log.write(evaluation.rows)

    def close(self) -> None:
        self._evaluator.close()

    def _write_options(self, rows: list[Row]) -> None:
        self._options = self._options or Log(self._run, "options", COLUMNS["options"], len(rows))
        if not self._options.has(rows[0]["env_steps"]):
            self._options.write(rows)
