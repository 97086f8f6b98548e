"""Each claim of Section 5 as a figure per seed, and a range in which the claim puts that figure."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ..statistics import mean_interval
from .study import ALL, GOAL, HEURISTIC, Arm, Results

HOLDS, FAILS, INCONCLUSIVE = "holds", "does not hold", "inconclusive"
MARGIN = 1.1  # a ratio nearer to 1 than this counts as no difference
GAIN, NO_GAIN, SAME = (MARGIN, math.inf), (0.0, MARGIN), (1 / MARGIN, MARGIN)
ORDERED = (1.0, math.inf)
PAPER_THRESHOLD, PAPER_SIZE = 0.5, 2000

Measure = Callable[[Results], np.ndarray]  # [seeds]


class Claim(NamedTuple):
    where: str
    text: str
    figure: str
    measure: Measure
    range: tuple[float, float]
    ratio: bool = True


class Finding(NamedTuple):
    measured: float
    low: float
    high: float
    verdict: str


def judge(claim: Claim, results: Results) -> Finding:
    """The mean over seeds with its 95% t interval; for a ratio, both are taken of its logarithm."""
    with np.errstate(divide="ignore", invalid="ignore"):
        values = claim.measure(results)
        values = np.log(values) if claim.ratio else values
    if not np.isfinite(values).all():  # leaving out such seeds would favour the others
        return Finding(math.nan, math.nan, math.nan, INCONCLUSIVE)
    estimate = np.array(mean_interval(values))
    measured, low, high = map(float, np.exp(estimate) if claim.ratio else estimate)
    return Finding(measured, low, high, verdict(low, high, claim.range))


def verdict(low: float, high: float, claimed: tuple[float, float]) -> str:
    """Whether the interval lies wholly inside the claimed range, wholly outside it, or neither."""
    if claimed[0] < low and high < claimed[1]:
        return HOLDS
    return FAILS if high <= claimed[0] or low >= claimed[1] else INCONCLUSIVE


def _fewer_steps(without: Arm, using: Arm) -> tuple[str, Measure]:
    figure = f"steps to learn, {without} over {using}"
    return figure, lambda results: results.steps_to_learn(without) / results.steps_to_learn(using)


def _fewer_sweeps(using: Arm) -> tuple[str, Measure]:
    def measure(results: Results) -> np.ndarray:
        column = "planning_iterations"
        return results.late(_PLAIN, column) / results.late(using, column)

    return f"planning iterations, {_PLAIN} over {using}", measure


def _higher_rate(name: str) -> tuple[str, Measure]:
    def measure(results: Results) -> np.ndarray:
        base = results.highest_rate(ALL)
        no_limit_found = base == max(results.study.rates)
        return np.where(no_limit_found, np.nan, results.highest_rate(name) / base)

    return f"highest learning rate that works, {name} over {ALL}", measure


def _falls_with_k(what: str, of: Callable[[Results, Arm], np.ndarray]) -> tuple[str, Measure]:
    def measure(results: Results) -> np.ndarray:
        values = np.array([of(results, Arm.learned(k)) for k in results.study.thresholds])
        return (values[:-1] / values[1:]).min(axis=0)

    return f"{what}, the least ratio of one threshold over the next", measure


def _final(what: str, column: str) -> tuple[str, Measure]:
    return f"final {what} at {_LEARNED}", lambda results: results.curves(_LEARNED, column)[:, -1]


def _mean_size(results: Results, arm: Arm) -> np.ndarray:
    return results.curves(arm, "affordance_set_size").mean(axis=1)


_PLAIN, _LEARNED = Arm(ALL, ALL), Arm.learned(PAPER_THRESHOLD)

# fmt: off
CLAIMS = (
    Claim("Fig. 3(a)", f"Learning with {GOAL} saves samples",
          *_fewer_steps(_PLAIN, Arm(GOAL, ALL)), GAIN),
    Claim("Fig. 3(a)", f"Learning with {HEURISTIC} makes no difference",
          *_fewer_steps(_PLAIN, Arm(HEURISTIC, ALL)), SAME),
    Claim("Fig. 3(b)", "Affordances in planning alone do not improve success",
          *_fewer_steps(_PLAIN, Arm(ALL, GOAL)), NO_GAIN),
    Claim("Fig. 3(c)", f"Planning with {GOAL} too saves further samples",
          *_fewer_steps(Arm(GOAL, ALL), Arm(GOAL, GOAL)), GAIN),
    Claim("Fig. 3(c)", "A partial model needs fewer samples than a full one",
          *_fewer_steps(_PLAIN, Arm(GOAL, GOAL)), GAIN),
    Claim("Fig. 4", "Affordances in planning alone save no iterations",
          *_fewer_sweeps(Arm(ALL, GOAL)), NO_GAIN),
    Claim("Fig. 4", "Affordances in learning alone save iterations",
          *_fewer_sweeps(Arm(GOAL, ALL)), GAIN),
    Claim("Fig. 4", "Affordances in both save iterations",
          *_fewer_sweeps(Arm(GOAL, GOAL)), GAIN),
    Claim("Fig. 5(a)", "Each higher threshold gives a smaller set",
          *_falls_with_k("mean set size", _mean_size), ORDERED),
    Claim("Fig. 5(a)", f"The learned set has {PAPER_SIZE:,} pairs",
          *_final("set size", "affordance_set_size"), (PAPER_SIZE / MARGIN, PAPER_SIZE * MARGIN),
          ratio=False),
    Claim("Fig. 5(b)", "Learned affordances solve the task",
          *_final("success", "success_rate"), (0.95, math.inf), ratio=False),
    Claim("Fig. 5(b)", "Learned affordances save samples",
          *_fewer_steps(Arm.learned(0), _LEARNED), GAIN),
    Claim("Fig. 5(b)", "Each higher threshold saves more samples",
          *_falls_with_k("steps to learn", Results.steps_to_learn), ORDERED),
    Claim("Sec. 5.1", f"{HEURISTIC} allows a higher learning rate", *_higher_rate(HEURISTIC), GAIN),
    Claim("Sec. 5.1", f"{GOAL} allows a higher learning rate", *_higher_rate(GOAL), GAIN),
)
# fmt: on
