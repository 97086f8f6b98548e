"""Judging by a domain's true table, with no sampling noise."""

from ...envs import Domain
from ...models.interface import Arrays
from ...models.truth.accuracy import Reference
from ...models.truth.exact import exact_model_is_cheap
from ...models.truth.performance import measure_policy
from ...store.logs import Row
from ..planners.table import TableSolution
from ..policy import policy_arrays


class ExactJudge:
    def __init__(self, domain: Domain) -> None:
        self._domain = domain
        self._reference = Reference(domain) if exact_model_is_cheap(domain) else None

    def measure(self, solution: TableSolution) -> Row:
        row = measure_policy(self._domain, solution.policy)._asdict()
        if self._reference is not None:
            row["value_loss"] = self._reference.value_loss(solution.policy)
            row |= self._reference.model_errors(solution.prediction)
            row |= self._reference.set_quality(solution.affordances)
        return row

    def policy(self, solution: TableSolution) -> Arrays:
        return policy_arrays(self._domain, solution.policy, solution.affordances)
