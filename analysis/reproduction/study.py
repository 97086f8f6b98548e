"""The design of the study in Section 5, and its runs as arrays over seeds."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from ...envs.registry import DEFAULT_ENV, PAPER_ENV, make_domain
from ...models.intervals import Range
from ...models.sets import LEARNED
from ..runs import Run

DOMAINS = (PAPER_ENV, DEFAULT_ENV)
ALL, HEURISTIC, GOAL = SETS = ("everything", "pickup-drop", "pickup-drop-goal")
WORKING_SUCCESS = 0.9  # a learning rate works if its run ends with this much success


@dataclass(frozen=True)
class Study:
    """The design of the study. Its defaults are the paper's."""

    seeds: tuple[int, ...] = (0, 1, 2, 3)
    steps: int = 50_000_000
    eval_every: int = 1_000_000
    learning_rate: float = 1e-4
    thresholds: tuple[float, ...] = (0.0, 0.1, 0.25, 0.5, 0.75)
    rates: tuple[float, ...] = (3e-3, 1e-2, 3e-2, 0.1, 0.3, 1.0)
    rate_steps: int = 2_000_000  # the budget of each run that tries one of `rates`

    def is_like(self, other: "Study") -> bool:
        """Whether two studies differ in nothing but their seeds."""
        return replace(self, seeds=other.seeds) == other


class Arm(NamedTuple):
    """One curve of the paper's figures."""

    learning: str
    planning: str
    threshold: float | None = None

    @classmethod
    def learned(cls, threshold: float) -> "Arm":
        return cls(LEARNED, LEARNED, threshold)

    def __str__(self) -> str:
        if self.threshold is None:
            return f"{self.learning} → {self.planning}"
        return f"k = {self.threshold:g}"


@dataclass(frozen=True, eq=False)
class Results:
    """The completed runs of `study` on one domain. The first axis of each array is the seed."""

    study: Study
    env: str
    runs: Sequence[Run]

    @property
    def env_steps(self) -> np.ndarray:
        return self.curves(Arm(ALL, ALL), "env_steps")[0]

    @property
    def learned_arms(self) -> list[Arm]:
        return [Arm.learned(k) for k in self.study.thresholds]

    def curves(self, arm: Arm, column: str) -> np.ndarray:
        """[seeds, snapshots]: one column of the evaluator's log, for one arm."""
        wanted = {"steps": self.study.steps, "learning_rate": self.study.learning_rate}
        wanted |= {} if arm.threshold is None else {"threshold": arm.threshold}
        return self._column(arm, column, wanted)

    def steps_to_learn(self, arm: Arm) -> np.ndarray:
        """[seeds]: the area above the success curve, which for a jump from 0 to 1 is its step.

        Unlike the step at which success reaches 100%, it exists for every run, and one late dip
        barely moves it.
        """
        failure = 1 - self.curves(arm, "success_rate")
        return (failure[:, 1:] + failure[:, :-1]) / 2 @ np.diff(self.env_steps)

    def late(self, arm: Arm, column: str) -> np.ndarray:
        """[seeds, snapshots]: the second half of an arm's `curves`."""
        return self.curves(arm, column)[:, self.env_steps > self.study.steps / 2]

    def by_rate(self, name: str, column: str) -> np.ndarray:
        """[seeds, rates]: a column's final value, with one set for both learning and planning."""
        runs = [{"steps": self.study.rate_steps, "learning_rate": x} for x in self.study.rates]
        finals = [self._column(Arm(name, name), column, run)[:, -1] for run in runs]
        return np.column_stack(finals)

    def highest_rate(self, name: str) -> np.ndarray:
        """The highest learning rate that works; NaN if none does."""
        works = self.by_rate(name, "success_rate") >= WORKING_SUCCESS
        return np.fmax.reduce(np.where(works, self.study.rates, np.nan), axis=1)

    def possible(self, column: str) -> Range:
        """The least and the most that a run can log in a column."""
        if column == "affordance_set_size":
            return self._set_sizes
        if column == "planning_iterations":
            return 1, self.runs[0].config["max_iterations"]
        return {"success_rate": (0, 1)}[column]

    @cached_property
    def _set_sizes(self) -> Range:
        domain = make_domain(self.env)
        return domain.num_states, domain.num_states * domain.num_options

    def _column(self, arm: Arm, column: str, wanted: dict[str, Any]) -> np.ndarray:
        wanted = wanted | {"affordances": arm.learning}
        logs = {
            run.config["seed"]: run.evaluator[run.evaluator["plan_affordances"] == arm.planning]
            for run in self.runs
            if wanted.items() <= run.config.items()
        }
        return np.array([logs[seed][column] for seed in self.study.seeds], dtype=float)
