"""Findings in the logs: whether the policy got better, and stayed so."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from ...store.logs import Row
from ..wording import percent, short

RETURN, SUCCESS = "mean_return", "success_rate"
SOLVED = 0.9  # a success rate
FAILING = 0.75  # a success rate that is surely below this has room to rise
LITTLE = 1 / 3  # of the return's size: a gain that is surely below this may pass for none
MATERIAL = 0.1  # of the span of a run's returns
ROUNDING = 1e-5  # of the log's figures, or a share of the largest return where that is below 1
SELECTED = 1.5  # widens the margin against the best of many evaluations, which was lucky
LATE = 0.75  # of a run's steps


class Change(NamedTuple):
    """From one evaluation to another. The margin is that of a 95% interval; 0 for exact figures."""

    size: float
    margin: float
    rounding: float = ROUNDING

    @property
    def is_rise(self) -> bool:
        return self.size > self.margin + self.rounding


class Curve:
    """The evaluations of one planning set, of which the last is after step 0."""

    def __init__(
        self, rows: Sequence[Row], limits: Mapping[str, Sequence[float]], inherited: bool
    ) -> None:
        """`limits` are the summary's. An `inherited` run began with another's knowledge."""
        self._rows = rows
        self._first, self._last, self._inherited = self._rows[0], self._rows[-1], inherited
        self._ceiling = limits.get(RETURN, (0, math.inf))[1]
        returns = [row[RETURN] for row in self._rows]
        self._material = MATERIAL * max(max(returns) - min(returns), abs(max(returns)) / 2)
        largest = max(abs(x) for x in (*returns, self._ceiling) if math.isfinite(x))
        self._rounding = ROUNDING * min(largest, 1)

    @property
    def is_solved(self) -> bool:
        reached = self._last[RETURN] >= self._ceiling - self._rounding
        return reached or (self._last[SUCCESS] or 0) >= SOLVED

    @property
    def has_improved(self) -> bool:
        return any(self._change(self._first, self._last, x).is_rise for x in (RETURN, SUCCESS))

    def no_better(self) -> Iterator[str]:
        """Noise can hide a gain, so the intervals must also rule out a large one, or show that the
        task is not solved."""
        first, last = self._first, self._last
        if first["env_steps"] or self.is_solved or self._change(first, last, SUCCESS).is_rise:
            return
        gain, size = self._change(first, last, RETURN), max(abs(first[RETURN]), abs(last[RETURN]))
        is_flat = gain.size + gain.margin <= LITTLE * size and not (gain.is_rise or self._inherited)
        if is_flat or (last[SUCCESS] is not None and _end(last, SUCCESS, "high") < FAILING):
            yield (
                f"the policy{' has a higher return, but its success' * gain.is_rise} is no better "
                f"than at step 0, with {_figures(last)} after "
                f"{short(last['env_steps'])} steps against {_figures(first)}: train for longer "
                "with `tapm resume --steps`, and watch it with `tapm play`"
            )

    def fallen(self, kept: bool) -> Iterator[str]:
        """`kept` says whether the run holds its best policy."""
        best, last = max(reversed(self._rows), key=lambda row: row[RETURN]), self._last
        fall = self._change(last, best, RETURN)
        if best["env_steps"] and fall.size > max(
            SELECTED * fall.margin, self._material, self._rounding
        ):
            remedy = "measure that one with `tapm evaluate --best`, or " * kept
            yield (
                f"the last policy is well below the best, with {_figures(last)} against "
                f"{_figures(best)} at step {short(best['env_steps'])}: {remedy}train for longer "
                "to see whether it recovers"
            )

    def still_improving(self) -> Iterator[str]:
        """If the last evaluation beats all before the run's last part, and has not levelled off."""
        last = self._last
        early = [row for row in self._rows if 0 < row["env_steps"] <= LATE * last["env_steps"]]
        if not early or self.is_solved or last[RETURN] <= self._rows[-2][RETURN] + self._rounding:
            return
        before = max([*reversed(early), self._first], key=lambda row: row[RETURN])
        if (rise := self._change(before, last, RETURN)).is_rise and rise.size > self._material:
            yield (
                f"the policy was still improving at the end, from {_figures(early[-1])} at step "
                f"{short(early[-1]['env_steps'])} to {_figures(last)}: go on with "
                f"`tapm resume --steps {2 * last['env_steps']}`"
            )

    def unconverged(self) -> Iterator[str]:
        if self._last.get("planning_converged") == 0:
            yield (
                f"planning did not converge in {self._last['planning_iterations']:,} sweeps: see "
                "--max-iterations, and the losses"
            )

    def _change(self, old: Row, new: Row, column: str) -> Change:
        if not (is_number(old[column]) and is_number(new[column])):
            return Change(0, math.inf)
        margins = _end(old, column, "high") - old[column], new[column] - _end(new, column, "low")
        rounding = self._rounding if column == RETURN else ROUNDING
        return Change(new[column] - old[column], math.hypot(*margins), rounding)


def diverged(learned: Sequence[Row]) -> Iterator[str]:
    """`learned` are the rows of the learner's log."""
    if any(x != x for last in learned[-1:] for x in last.values()):
        yield "the losses are not numbers: try a lower --learning-rate"


def _end(row: Row, column: str, end: str) -> float:
    """Of the interval. An exact figure has none."""
    return row[key] if is_number(row.get(key := f"{column}_{end}")) else row[column]


def _figures(row: Row) -> str:
    success = "" if row[SUCCESS] is None else f" ({percent(row[SUCCESS], 0)} success)"
    return f"a return of {row[RETURN]:.4g}{success}"


def is_number(value: object) -> bool:
    return isinstance(value, int | float) and math.isfinite(value)
