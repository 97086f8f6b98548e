"""The evaluator: plans with each snapshot, and measures the policy in the true environment."""

from collections.abc import Iterable
from typing import Any, NamedTuple, Protocol

import numpy as np

from ..models.interface import Arrays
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


class Planner(Protocol):
    def solve(self, knowledge: Arrays) -> Iterable[tuple[str, Any, Row]]:
        """For each planning set: its name, a solution for the judge, and what planning cost."""
        ...


class Judge(Protocol):
    def measure(self, solution: Any) -> Row:
        """How the solution does in the true environment."""
        ...

    def policy(self, solution: Any) -> Arrays:
        """What `load_policy` needs to do the same."""
        ...


class Evaluation(NamedTuple):
    rows: list[Row]  # one for each planning set
    policy: Arrays  # of the first


class Evaluator:
    def __init__(self, planner: Planner, judge: Judge) -> None:
        self._planner, self._judge = planner, judge

    def evaluate(self, snapshot: Snapshot) -> Evaluation:
        rows, policy = [], {}
        knowledge = {**snapshot.knowledge, "env_steps": np.array(snapshot.env_steps)}
        for name, solution, costs in self._planner.solve(knowledge):
            label = {"env_steps": snapshot.env_steps, "plan_affordances": name}
            rows.append({**label, **costs, **self._judge.measure(solution)})
            policy = policy or self._judge.policy(solution)
        return Evaluation(rows, {**policy, "env_steps": np.array(snapshot.env_steps)})
