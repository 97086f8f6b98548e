"""Evaluating by a domain's true table, with no sampling noise."""

from collections.abc import Iterator

import numpy as np

from ...envs import Domain
from ...envs.tables.gym import RESETS
from ...models.stored.choices import policy_arrays
from ...models.truth.accuracy import Reference
from ...models.truth.exact import exact_model_is_cheap
from ...models.truth.performance import measure_policy
from ...store.arrays import Arrays
from ...store.logs import Row
from ..solvers import TableSolution
from .loops import NOTABLE, loops_in_table


class ExactEvaluation:
    """Also holds the model and the set against the true ones, where those are cheap to get."""

    def __init__(self, domain: Domain) -> None:
        self._domain = domain
        self._reference = Reference(domain) if exact_model_is_cheap(domain) else None
        self._fails = False  # the solution that was measured last

    def measure(self, solution: TableSolution, env_steps: int) -> tuple[Row, list[Row]]:
        row = measure_policy(self._domain, solution.policy, solution.tied)._asdict()
        # Where there is no success, going round may be the best there is.
        self._fails = row["success_rate"] is not None and row["success_rate"] < 1 - NOTABLE
        if self._reference is not None:
            row["value_loss"] = self._reference.value_loss(solution.policy, solution.tied)
            if solution.prediction:
                row |= self._reference.model_errors(solution.prediction)
            row |= self._reference.set_quality(solution.affordances)
        return row, []

    def final_choice(self, last: Arrays, best: Arrays) -> Arrays:
        """A table's run hands over its last policy, which is the one that its figures are of."""
        return {}

    def close(self) -> None:
        pass

    def policy(self, solution: TableSolution) -> Arrays:
        arrays = policy_arrays(self._domain, solution.policy, solution.affordances, solution.tied)
        loops = loops_in_table(self._domain, solution.policy, solution.tied) if self._fails else []
        notes = list(self._notes(solution))
        return arrays | {"notes": np.array(notes, str), "loops": np.array(loops, str)}

    def _notes(self, solution: TableSolution) -> Iterator[str]:
        """What somebody who quotes the figures should know."""
        if self._reference and (loss := self._reference.set_loss(solution.affordances)):
            yield (
                f"the set holds no optimal policy, which costs up to {loss:.4g} of discounted "
                "value from a start: compare "
                "`tapm run --config RUN/config.toml --affordances everything`"
            )
        if self._domain.starts_estimated:
            yield (
                f"the start distribution is estimated from {RESETS:,} resets, and so are these "
                "figures: state it as initial_state_distrib to make them exact"
            )
