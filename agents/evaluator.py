"""The evaluator: plans with each snapshot, and measures the policy in the true environment."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple, Protocol

import numpy as np

from ..store.arrays import Arrays
from ..store.logs import Row
from .messages import Snapshot

COLUMNS = (
    "env_steps",
    "plan_affordances",
    "success_rate",
    "mean_return",
    "episode_length",
    "illegal_actions",
    "affordance_set_size",
    "planning_iterations",
    "planning_backups",
    "planning_converged",
    "planning_seconds",
    "value_loss",
    "transition_error",
    "duration_error",
    "reward_error",
    "affordance_precision",
    "affordance_recall",
)


Solver = Callable[[Snapshot], Iterable[tuple[str, Any, Row]]]
"""From a snapshot to a solution for each planning set, with its name and what planning cost."""


class PolicyEvaluation(Protocol):
    """One way to measure a `Solver`'s solutions."""

    def measure(self, solution: Any, env_steps: int) -> tuple[Row, list[Row]]:
        """How the solution of this step does in the true environment, and maybe each option."""
        ...

    def policy(self, solution: Any) -> Arrays:
        """What `load_policy` needs to do the same. `measure` has just had this solution."""
        ...

    def final_choice(self, last: Arrays, best: Arrays) -> Arrays:
        """What to store with a run's last policy, to say which policy the run hands over."""
        ...

    def close(self) -> None: ...


class Evaluation(NamedTuple):
    rows: list[Row]  # one for each planning set
    options: list[Row]  # and for each of those and option, if the evaluation has any
    policy: Arrays  # of the first set


class Evaluator:
    """Has its solver plan with a snapshot, and its evaluation measure each plan."""

    def __init__(self, solver: Solver, evaluation: PolicyEvaluation) -> None:
        self._solver, self._evaluation = solver, evaluation

    def evaluate(self, snapshot: Snapshot) -> Evaluation:
        rows, options, policy = [], [], {}
        for name, solution, costs in self._solver(snapshot):
            label = {"env_steps": snapshot.env_steps, "plan_affordances": name}
            figures, by_option = self._evaluation.measure(solution, snapshot.env_steps)
            rows.append({**label, **costs, **figures})
            options += [{**label, **row} for row in by_option]
            policy = policy or self._evaluation.policy(solution)
        logged = {"env_steps": np.array(snapshot.env_steps)}
        logged["mean_return"] = np.array(rows[0]["mean_return"], float)  # NaN for a log's None
        return Evaluation(rows, options, policy | logged)

    def final_choice(self, last: Arrays, best: Arrays) -> Arrays:
        return self._evaluation.final_choice(last, best)

    def close(self) -> None:
        self._evaluation.close()
