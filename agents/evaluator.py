"""The evaluator: plans with each snapshot, and measures the policy in the true environment."""

import time
from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np

from ..envs import Affordances, Domain
from ..models.interface import OptionModel
from ..models.planning.iteration import value_iteration
from ..models.truth.accuracy import Reference
from ..models.truth.exact import exact_model_is_cheap
from ..models.truth.performance import Performance, measure_policy
from .messages import Row, Snapshot

COLUMNS = (
    "env_steps",
    "plan_affordances",
    *Performance._fields,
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


class Evaluation(NamedTuple):
    row: Row
    policy: np.ndarray  # [S]
    affordances: Affordances


class Evaluator:
    def __init__(
        self,
        domain: Domain,
        model: OptionModel,
        planning_sets: Mapping[str, Callable[[Snapshot], Affordances]],
        tolerance: float,
        max_iterations: int,
    ) -> None:
        self._domain, self._model, self._sets = domain, model, planning_sets
        self._stopping = tolerance, max_iterations
        self._reference = Reference(domain) if exact_model_is_cheap(domain) else None

    def evaluate(self, snapshot: Snapshot) -> list[Evaluation]:
        """One evaluation for each planning set."""
        self._model.restore(snapshot.model)
        return [self._evaluate(name, snapshot) for name in self._sets]

    def _evaluate(self, name: str, snapshot: Snapshot) -> Evaluation:
        affordances = self._sets[name](snapshot)
        start = time.perf_counter()
        prediction = self._model.predict(affordances)
        plan = value_iteration(prediction.model, *self._stopping)
        seconds = time.perf_counter() - start
        first_affordable = affordances.options[affordances.mask.argmax(axis=1)]
        policy = np.where(plan.policy < 0, first_affordable, plan.policy)
        row = {
            "env_steps": snapshot.env_steps,
            "plan_affordances": name,
            **measure_policy(self._domain, policy)._asdict(),
            "affordance_set_size": affordances.size,
            "planning_iterations": plan.iterations,
            "planning_backups": plan.backups,
            "planning_converged": int(plan.converged),
            "planning_seconds": round(seconds, 5),
        }
        if self._reference is not None:
            row["value_loss"] = self._reference.value_loss(policy)
            row |= self._reference.model_errors(prediction)
            row |= self._reference.set_quality(affordances)
        return Evaluation(row, policy, affordances)
