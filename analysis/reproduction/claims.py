"""Each claim of Section 5 as a figure per seed, and a range in which the claim puts that figure."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from ...models.intervals import Range, mean_interval
from .study import ALL, GOAL, HEURISTIC, Arm, Results

HOLDS, FAILS, INCONCLUSIVE = "holds", "does not hold", "inconclusive"
MARGIN = 1.1  # a ratio nearer to 1 than this counts as no difference
GAIN, NO_GAIN, SAME = (MARGIN, math.inf), (0.0, MARGIN), (1 / MARGIN, MARGIN)
ORDERED = (1.0, math.inf)
PAPER_THRESHOLD, PAPER_SIZE = 0.5, 2000
CONVERGED, SIZE = "planning_converged", "affordance_set_size"


class Measured(NamedTuple):
    """The figure by which a claim is judged, for each seed."""

    values: np.ndarray  # [seeds]
    converged: Sequence[np.ndarray]  # whether each plan that they rest on did
    possible: Range = (0, math.inf)
    undefined: str = "a seed's figure is zero or infinite"  # why, if a value is no number


Measure = Callable[[Results], Measured]


class Claim(NamedTuple):
    """A claim of the paper, how to measure its figure, and the range in which it puts that."""

    where: str
    text: str
    figure: str
    measure: Measure
    range: Range
    ratio: bool = True


class Judgement(NamedTuple):
    """A claim's figure with its interval over seeds, and the verdict that follows."""

    measured: float
    low: float
    high: float
    verdict: str
    plans: int  # that the verdict rests on
    unconverged_plans: int
    undefined: str = ""  # why there is no figure, if there is none


def judge(claim: Claim, results: Results) -> Judgement:
    """Judges a claim by the mean over seeds and its 95% t interval.

    For a ratio, both are taken of its logarithm.
    """
    with np.errstate(divide="ignore", invalid="ignore"):
        values, converged, possible, undefined = claim.measure(results)
        if claim.ratio:
            values, possible = np.log(values), (np.log(possible[0]), np.log(possible[1]))
    plans = sum(each.size for each in converged), sum(int((each == 0).sum()) for each in converged)
    if not np.isfinite(values).all():  # leaving out such seeds would favour the others
        return Judgement(math.nan, math.nan, math.nan, INCONCLUSIVE, *plans, undefined)
    estimate = np.array(mean_interval(values, possible))
    measured, low, high = map(float, np.exp(estimate) if claim.ratio else estimate)
    return Judgement(measured, low, high, verdict(low, high, claim.range), *plans)


def verdict(low: float, high: float, claimed: Range) -> str:
    """Whether the interval lies wholly inside the claimed range, wholly outside it, or neither."""
    if claimed[0] < low and high < claimed[1]:
        return HOLDS
    return FAILS if high <= claimed[0] or low >= claimed[1] else INCONCLUSIVE


def _fewer_steps(without: Arm, using: Arm) -> tuple[str, Measure]:
    figure = f"steps to learn, {without} over {using}"
    return figure, lambda results: _falling_steps(results, [without, using])


def _fewer_sweeps(using: Arm) -> tuple[str, Measure]:
    def measure(results: Results) -> Measured:
        arms, column = (_PLAIN, using), "planning_iterations"
        sweeps = [results.late(arm, column).mean(axis=1) for arm in arms]
        converged = [results.late(arm, CONVERGED) for arm in arms]
        both_capped = np.all([(each == 0).any(axis=1) for each in converged], axis=0)
        values = np.where(both_capped, np.nan, _least_ratio(sweeps))  # a ratio of two lower bounds
        possible = _ratios_within(results.possible(column))
        return Measured(values, converged, possible, "both sides hit the cap on sweeps")

    return f"planning iterations, {_PLAIN} over {using}", measure


def _higher_rate(name: str) -> tuple[str, Measure]:
    def measure(results: Results) -> Measured:
        base, rates = results.highest_rate(ALL), results.study.rates
        no_limit_found = base == max(rates)
        values = np.where(no_limit_found, np.nan, results.highest_rate(name) / base)
        converged = [results.by_rate(each, CONVERGED) for each in (ALL, name)]
        why = f"{ALL} works at every rate tried" if no_limit_found.any() else "no rate works"
        return Measured(values, converged, _ratios_within((min(rates), max(rates))), why)

    return f"highest learning rate that works, {name} over {ALL}", measure


def _final(what: str, column: str) -> tuple[str, Measure]:
    def measure(results: Results) -> Measured:
        converged = [] if column == SIZE else [results.curves(_LEARNED, CONVERGED)[:, -1]]
        return Measured(
            results.curves(_LEARNED, column)[:, -1], converged, results.possible(column)
        )

    return f"final {what} at {_LEARNED}", measure


def _falls_with_k(what: str, of: Callable[[Results, list[Arm]], Measured]) -> tuple[str, Measure]:
    figure = f"{what}, the least ratio of one threshold over the next"
    return figure, lambda results: of(results, results.learned_arms)


def _falling_steps(results: Results, arms: list[Arm]) -> Measured:
    steps = [results.steps_to_learn(arm) for arm in arms]
    return Measured(_least_ratio(steps), [results.curves(arm, CONVERGED) for arm in arms])


def _falling_size(results: Results, arms: list[Arm]) -> Measured:
    """Measures whether each arm has a smaller set than the last.

    The figure rests on no plan, as the learner gets none.
    """
    sizes = [results.curves(arm, SIZE).mean(axis=1) for arm in arms]
    return Measured(_least_ratio(sizes), [], _ratios_within(results.possible(SIZE)))


def _least_ratio(figures: list[np.ndarray]) -> np.ndarray:
    """[seeds]: the least ratio of any figure to the next one."""
    return np.divide(figures[:-1], figures[1:]).min(axis=0)


def _ratios_within(possible: Range) -> Range:
    low, high = possible
    return low / high, high / low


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
          *_falls_with_k("mean set size", _falling_size), ORDERED),
    Claim("Fig. 5(a)", f"The learned set has {PAPER_SIZE:,} pairs",
          *_final("set size", SIZE), (PAPER_SIZE / MARGIN, PAPER_SIZE * MARGIN), ratio=False),
    Claim("Fig. 5(b)", "Learned affordances solve the task",
          *_final("success", "success_rate"), (0.95, math.inf), ratio=False),
    Claim("Fig. 5(b)", "Learned affordances save samples",
          *_fewer_steps(Arm.learned(0), _LEARNED), GAIN),
    Claim("Fig. 5(b)", "Each higher threshold saves more samples",
          *_falls_with_k("steps to learn", _falling_steps), ORDERED),
    Claim("Sec. 5.1", f"{HEURISTIC} allows a higher learning rate", *_higher_rate(HEURISTIC), GAIN),
    Claim("Sec. 5.1", f"{GOAL} allows a higher learning rate", *_higher_rate(GOAL), GAIN),
)
# fmt: on
