"""Findings in the logs: whether the policy got better, and stayed so."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from ...store.logs import Row
from ..wording import percent, short

RETURN, SUCCESS = "mean_return", "success_rate"
SOLVED = 0.9  # a success rate
FAILING = 0.6  # a success rate that has risen above this may be the best that chance allows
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

    def unsolved(self) -> Iterator[str]:
        """Noise can hide a gain, so the intervals must show that the task is not solved or, where
        it has no success, rule out a large gain."""
        first, last = self._first, self._last
        after = f"after {short(last['env_steps'])} steps"
        remedy = "go on with `tapm resume RUN --steps TWICE`, and watch it with `tapm play RUN`"
        if self.is_solved or first["env_steps"]:
            return
        if last[SUCCESS] is not None:
            has_risen = self._change(first, last, SUCCESS).is_rise
            if _end(last, SUCCESS, "high") < (FAILING if has_risen else SOLVED):
                then, now = (percent(x[SUCCESS] or 0, 0) for x in (first, last))
                earlier = f", against {then} at step 0" * (then != now)
                yield f"the policy succeeds in {now} of episodes {after}{earlier}: {remedy}"
            return
        gain, size = self._change(first, last, RETURN), max(abs(first[RETURN]), abs(last[RETURN]))
        if gain.size + gain.margin <= LITTLE * size and not (gain.is_rise or self._inherited):
            yield (
                f"the policy is no better than at step 0, with {_figures(last)} {after} against "
                f"{_figures(first)}: {remedy}"
            )

    def fallen(self, kept: bool) -> Iterator[str]:
        """`kept` says whether the run holds its best policy."""
        best, last = max(reversed(self._rows), key=lambda row: row[RETURN]), self._last
        fall = self._change(last, best, RETURN)
        if best["env_steps"] and fall.size > max(
            SELECTED * fall.margin, self._material, self._rounding
        ):
            remedy = "measure that one with `tapm evaluate RUN --best`, or " * kept
            yield (
                f"the last policy is well below the best, with {_figures(last)} against "
                f"{_figures(best)} at step {short(best['env_steps'])}: {remedy}see whether it "
                "recovers with `tapm resume RUN --steps TWICE`"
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
                "`tapm resume RUN --steps TWICE`"
            )

    def unconverged(self) -> Iterator[str]:
        if self._last.get("planning_converged") == 0:
            yield (
                f"planning did not converge in {self._last['planning_iterations']:,} sweeps: look "
                "at the losses, or try `tapm run --config RUN/config.toml --max-iterations "
                f"{10 * self._last['planning_iterations']}`"
            )

    def _change(self, old: Row, new: Row, column: str) -> Change:
        if not (is_number(old[column]) and is_number(new[column])):
            return Change(0, math.inf)
        margins = _end(old, column, "high") - old[column], new[column] - _end(new, column, "low")
        rounding = self._rounding if column == RETURN else ROUNDING
        return Change(new[column] - old[column], math.hypot(*margins), rounding)


def diverged(learned: Sequence[Row], rate: float) -> Iterator[str]:
    """`learned` are the rows of the learner's log, and `rate` is its learning rate."""
    if any(x != x for last in learned[-1:] for x in last.values()):
        yield (
            "the losses are not numbers: try "
            f"`tapm run --config RUN/config.toml --learning-rate {rate / 10:g}`"
        )


def _end(row: Row, column: str, end: str) -> float:
    """Of the interval. An exact figure has none."""
    return row[key] if is_number(row.get(key := f"{column}_{end}")) else row[column]


def _figures(row: Row) -> str:
    success = "" if row[SUCCESS] is None else f" ({percent(row[SUCCESS], 0)} success)"
    return f"a return of {row[RETURN]:.4g}{success}"


def is_number(value: object) -> bool:
    return isinstance(value, int | float) and math.isfinite(value)
