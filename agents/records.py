"""Writing what the learner and the evaluator find into a run's directory."""

import math
import time

import numpy as np

from ..store.arrays import Arrays
from ..store.logs import Log, Row, last_row, read_log
from ..store.rundir import RunDir
from . import evaluator, metrics
from .messages import Snapshot

TICK_SECONDS = 1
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
        self._note, self._ticked = run.live.steps(), self._time

    def tick(self, env_steps: int) -> None:
        """Tells the progress bar how far the learner is, since rows may be far apart."""
        if (now := time.monotonic()) - self._ticked >= TICK_SECONDS:
            self._ticked = now
            self._note.write(env_steps)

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
    """Evaluates each snapshot once, however often it is delivered.

    It keeps two policies: the last, and the latest of those with the highest mean return. Once the
    budget is spent, the last also says which policy the run hands over.
    """

    def __init__(
        self, run: RunDir, evaluator: evaluator.Evaluator, planning_sets: int, budget: int
    ) -> None:
        self._run, self._evaluator, self._budget = run, evaluator, budget
        self._log = Log(run, "evaluator", COLUMNS["evaluator"], planning_sets)
        self._options: Log | None = None
        self._best, self._returns = -math.inf, []
        if self._log.has(0):
            self._take_up_earlier_policies()

    def evaluate(self, snapshot: Snapshot) -> None:
        if not self._log.has(snapshot.env_steps):
            evaluation = self._evaluator.evaluate(snapshot)
            policy = self._with_earlier_returns(evaluation.policy)
            self._run.write_policy(policy)
            if (mean_return := float(policy["mean_return"])) >= self._best:
                self._best = mean_return
                self._run.write_policy(policy, best=True)
            if snapshot.env_steps >= self._budget:
                self._choose_final(policy)
            if evaluation.options:
                self._write_options(evaluation.options)
            self._log.write(evaluation.rows)

    def close(self) -> None:
        self._evaluator.close()

    def _take_up_earlier_policies(self) -> None:
        """If the best policy is lost, the log still says what another must reach to replace it."""
        run = self._run
        last = run.policy() if run.has_policy() else {}
        best = run.policy(best=True) if run.has_policy(best=True) else {}
        self._returns = list((last or best).get("return_range", ()))
        if best:
            self._best = float(best["mean_return"])
            return
        rows = read_log(run, "evaluator")
        first_set = [row for row in rows if row["plan_affordances"] == rows[0]["plan_affordances"]]
        returns = (row["mean_return"] for row in first_set)
        self._best = max((x for x in returns if x is not None), default=-math.inf)
        if last.get("mean_return", -math.inf) >= self._best:
            run.write_policy(last, best=True)

    def _choose_final(self, last: Arrays) -> None:
        best = self._run.policy(best=True) if self._run.has_policy(best=True) else last
        if choice := self._evaluator.final_choice(last, best):
            self._run.write_policy(last | choice)

    def _with_earlier_returns(self, policy: Arrays) -> Arrays:
        """Widens its `return_range`, if it has one, to the episodes of all evaluations."""
        if "return_range" not in policy:
            return policy
        returns = [*self._returns, *policy["return_range"]]
        self._returns = [min(returns), max(returns)]
        return policy | {"return_range": np.array(self._returns)}

    def _write_options(self, rows: list[Row]) -> None:
        if self._options is None:  # an earlier snapshot's rows are whole, however few they are
            last = last_row(self._run, "options")
            begun = last is not None and last["env_steps"] == rows[0]["env_steps"]
            self._options = Log(self._run, "options", COLUMNS["options"], len(rows) if begun else 1)
        if not self._options.has(rows[0]["env_steps"]):
            self._options.write(rows)
