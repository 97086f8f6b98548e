"""Policies for the evaluator, from what was learned over the state ids of a table."""

import time
from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

import numpy as np

from ..envs import Affordances, Domain
from ..models.interface import Prediction
from ..models.planning.iteration import Plan
from ..models.stored.choices import complete
from ..models.values.table import TableValues
from ..store.arrays import unnest
from ..store.logs import Row
from .messages import Snapshot

PlanningSet = Callable[[Affordances], Affordances]  # from the learner's set


class TableSolution(NamedTuple):
    policy: np.ndarray  # [S]
    tied: Affordances | None  # the pairs among which some states draw instead
    affordances: Affordances
    prediction: Prediction | None


def solve_table(
    domain: Domain, values: TableValues, sets: Mapping[str, PlanningSet], snapshot: Snapshot
) -> Iterator[tuple[str, TableSolution, Row]]:
    """Restores `values` from a snapshot, and gives a policy for each of the sets."""
    values.restore(unnest("model", snapshot.knowledge.model))
    learned = snapshot.knowledge.affordances
    assert learned
    for name, planning_set in sets.items():
        affordances, start = planning_set(learned), time.perf_counter()
        solved = values.solve(affordances)
        costs = planning_costs(solved.plan, affordances.size, start)
        policy, tied = complete(domain, affordances, solved, snapshot.env_steps > 0)
        yield name, TableSolution(policy, tied, affordances, solved.prediction), costs


def planning_costs(plan: Plan, set_size: int, start: float) -> Row:
    """Of planning that began at `start`, by `time.perf_counter`."""
    return {
        "affordance_set_size": set_size,
        "planning_iterations": plan.iterations,
        "planning_backups": plan.backups,
        "planning_converged": int(plan.converged),
        "planning_seconds": round(time.perf_counter() - start, 5),
    }
