"""Learning from a log of tries, by the parts that serve a simulator."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ...envs import Simulator, UsageError
from ...envs.logs.domain import Log
from ...envs.logs.tries import Tries
from ...envs.simulators.faults import Pulse
from ...models.discovery.abstraction import FIXED
from ...models.sets import LEARNED
from ...store.arrays import Arrays
from ..actor import Collector
from ..collectors.logged import LogCollector
from ..evaluation.held_out import HeldOutEvaluation
from ..evaluation.rollouts import names_in
from ..evaluator import PolicyEvaluation
from ..messages import Knowledge, Snapshot
from ..settings import AgentSettings, Given
from .interface import Unread
from .simulator import OnSimulator

BLOCKS, SMALLEST_BLOCK, LARGEST_BLOCK = 16, 200, 200_000  # of a log; their steps
SNAPSHOTS, FEW_TRIES = 4, 20_000  # a longer log is evaluated only at its end


class FromLog(OnSimulator):
    """The actor reads where it would play, and the evaluator predicts tries that were held out.

    Nothing can be tried out, so plans keep to what the log supports. The domain may also be a
    simulator, to which a log's tries have been carried over for its policy to act there.
    """

    def __init__(
        self, settings: AgentSettings, domain: Simulator, rebuild: Callable[[], Any]
    ) -> None:
        super().__init__(settings, domain, rebuild)
        self._model.is_cautious = True

    def collector(self, pulse: Pulse) -> Collector:
        return LogCollector(_tries_of(self.domain), self.settings.acting.block_size)

    def evaluation(self, pulse: Pulse) -> PolicyEvaluation:
        assert isinstance(self.domain, Log)
        seed = self.settings.training.seed
        return HeldOutEvaluation(self.domain, lambda: self._model.learner(FIXED), seed)

    def policy_by(self, learned: Arrays, env_steps: int) -> Arrays:
        """The policy of a learner's state, in the form in which a run stores one."""
        solution = next(self._solve(Snapshot(env_steps, Knowledge(learned))))[1]
        about = names_in(self.domain) | {"env_steps": env_steps}
        return solution.arrays() | {key: np.array(value) for key, value in about.items()}

    @classmethod
    def defaults(cls, given: Given, domain: Simulator) -> dict[str, Any]:
        rows = _tries_of(domain).rows
        steps = given.steps or int(rows.duration.sum())
        return super().defaults(given, domain) | {
            "steps": steps,
            "eval_every": -(-steps // SNAPSHOTS) if rows.size <= FEW_TRIES else steps,
            "block_size": min(max(steps // BLOCKS, SMALLEST_BLOCK), LARGEST_BLOCK),
            "replan_growth": 3.0,  # no actor waits for a plan
            "runtime": "inline",
            "actors": 1,
        }

    def check(self, env: str) -> None:
        super().check(env)
        settings, steps = self.settings, int(_tries_of(self.domain).rows.duration.sum())
        if settings.schedule.steps > steps:
            raise UsageError(f"The log has only {steps:,} steps. Leave out --steps.")
        if {settings.learning.affordances, *settings.planning.plan_affordances} != {LEARNED}:
            raise UsageError("A log's affordances are always learned. Leave out --affordances.")
        if not self.has_model(settings) or self._model.has_own_parts:
            raise UsageError(
                "A log is learned by rules. Leave out --model, --classifier and --planner."
            )
        if settings.learning.start_from or settings.acting.write_tries:
            raise UsageError(
                "--start-from and --write-tries are for simulators. To learn from several logs, "
                "join them in one file."
            )

    def unread(self) -> Unread:
        yield from super().unread()
        yield ("explorer",), "on a log"


def _tries_of(domain: Simulator) -> Tries:
    assert isinstance(domain, Log) and domain.tries
    return domain.tries
