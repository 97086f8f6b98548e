"""A report's curves, which show each logged quantity over steps, and the names that they get."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple, TypeVar

import numpy as np
import pandas as pd

from ...envs.inputs import UsageError
from ...models.intervals import Range, mean_interval
from ...store.rundir import RunDir
from ..runs import Group, Run
from ..wording import brief_names
from .charts import Chart

Series = dict[str, list[pd.DataFrame]]  # a line's name, and a log for each of its seeds

Value = TypeVar("Value")


class Quantity(NamedTuple):
    """A column of a log, and how a chart shows it."""

    column: str
    title: str
    unit: str
    bounds: Range = (0, np.inf)  # intervals are cut off at these
    log: bool = False
    joined: bool = False  # it is a mean since the value before, so an empty row is no gap

    def is_in(self, log: pd.DataFrame) -> bool:
        """Whether the log has any value of it. A log leaves empty what cannot be known."""
        return self.column in log and bool(log[self.column].notna().any())

    def possible(self, logs: Sequence[pd.DataFrame]) -> Range:
        """The range to which intervals are cut.

        It is `bounds`, or the narrower limits that the logs' runs know of, widened to hold every
        logged value.
        """
        known = [log.attrs.get("limits", {}).get(self.column) for log in logs]
        known = [each for each in known if each] or [self.bounds]
        ends = np.hstack([*known, *(self.logged(log)[0] for log in logs)])
        return np.nanmin(ends), np.nanmax(ends)

    def logged(self, log: pd.DataFrame) -> np.ndarray:
        """[3, rows]: the values and, where they are estimates, the ends of their intervals."""
        columns = [self.column + end for end in ("", "_low", "_high")]
        return log.reindex(columns=columns).to_numpy(float).T


SUCCESS = Quantity("success_rate", "Success", "share of episodes", (0, 1))
RETURN = Quantity("mean_return", "Return", "mean over episodes", (-np.inf, np.inf))
SCORE = Quantity("score", "Score", "over the evaluator's episodes", (0, 100))
SET_SIZE = Quantity("affordance_set_size", "Size of the affordance set", "state-option pairs")
SWEEPS = Quantity("planning_iterations", "Planning iterations", "sweeps of value iteration")
PREDICTED = Quantity("held_out_predicted", "Held-out tries predicted", "share", (0, 1))
COVERED = Quantity("held_out_covered", "Held-out tries allowed for", "share", (0, 1))
CALLS = Quantity("affordable_calls", "Affordable calls", "mean in a state")
PERFORMANCE = (SUCCESS, RETURN, PREDICTED, COVERED, SET_SIZE, CALLS, SWEEPS)
LOSSES = (
    Quantity("transition_loss", "Transition loss", "negative log-likelihood", joined=True),
    Quantity("duration_loss", "Duration loss", "half the squared error", log=True, joined=True),
    Quantity("reward_loss", "Reward loss", "half the squared error", log=True, joined=True),
    Quantity("affordance_loss", "Affordance loss", "binary cross-entropy", log=True, joined=True),
)
ACCURACY = (
    Quantity("value_loss", "Value loss", "largest over start states"),
    Quantity("transition_error", "Transition error", "mean total variation", (0, 1)),
    Quantity("duration_error", "Duration error", "mean absolute error"),
    Quantity("reward_error", "Reward error", "mean absolute error"),
    Quantity("affordance_precision", "Precision of the affordance set", "precision", (0, 1)),
    Quantity("affordance_recall", "Recall of the affordance set", "recall", (0, 1)),
)
COSTS = (
    Quantity("episode_length", "Episode length", "mean steps"),
    Quantity("illegal_actions", "Illegal actions", "mean in an episode"),
    Quantity("planning_seconds", "Planning time", "seconds"),
    Quantity("planning_backups", "Planning backups", "backups of a pair"),
)
# A world of objects has no table of values, so these columns of its log measure nothing.
OF_A_TABLE = (SET_SIZE.column, SWEEPS.column, "planning_seconds", "planning_backups")


def evaluator_series(groups: Sequence[Group]) -> Series:
    """The evaluators' logs, sorted into a line for each group and planning set."""
    series: Series = {}
    for group in groups:
        logs = [
            log
            for run in group.runs
            for log in _limited(run, _measured(run)).groupby("plan_affordances", sort=False)
        ]
        sets = brief_names(str(name) for name, _ in logs)
        for name, log in logs:
            planned = f"planning with {sets[str(name)]}" if len(sets) > 1 or not group.name else ""
            series.setdefault(", ".join(filter(None, [group.name, planned])), []).append(log)
    return series


def _measured(run: Run) -> pd.DataFrame:
    """The evaluator's log, without the columns that mean nothing in this run."""
    stored = RunDir(run.path)
    has_objects = stored.has_policy() and "schemas" in stored.policy()
    return run.evaluator.drop(columns=list(OF_A_TABLE) if has_objects else [], errors="ignore")


def learner_series(groups: Sequence[Group]) -> Series:
    return {
        group.name or "learner": [_limited(run, run.learner) for run in group.runs]
        for group in groups
    }


def _limited(run: Run, log: pd.DataFrame) -> pd.DataFrame:
    """The log, with the least and the most that its columns can hold as its `attrs`."""
    limits = dict(run.summary.get("limits", {}))
    if sweeps := run.config.get("max_iterations"):
        limits[SWEEPS.column] = 0, sweeps
        if SET_SIZE.column in limits:
            limits["planning_backups"] = 0, sweeps * limits[SET_SIZE.column][1]
    if RETURN.column not in limits and (seen := _returns_seen(run, log)):
        limits[RETURN.column] = seen
    log = log.copy(deep=False)
    log.attrs["limits"] = limits
    return log


def _returns_seen(run: Run, log: pd.DataFrame) -> Range | None:
    """The range of the returns of all evaluated episodes.

    A simulator states no limits on its return, so this range stands in for them.
    """
    if RETURN.column not in log:
        return None
    stored = RunDir(run.path)
    if stored.has_policy() and "return_range" in (policy := stored.policy()):
        return tuple(policy["return_range"])
    mean, success = log.reindex(columns=[RETURN.column, SUCCESS.column]).to_numpy(float).T
    return (0, 1) if mean.any() and np.allclose(mean, success) else None  # in an older run


def charts(series: Series, quantities: Sequence[Quantity]) -> list[Chart]:
    """A chart for each of the quantities that some run has logged."""
    found = []
    for quantity in quantities:
        lines = [_curve(name, logs, quantity) for name, logs in series.items()]
        if lines := [line for line in lines if len(line)]:
            data = pd.concat(lines, ignore_index=True)
            labels = quantity.title, "environment steps", quantity.unit
            log = quantity.log and bool((data["y"].dropna() > 0).all())
            found.append(Chart(quantity.column, *labels, data, log_y=log, order=tuple(series)))
    return found


def over_seeds(values: np.ndarray) -> np.ndarray:
    """Reduces [seeds, 3, ...] of value, low and high to [3, ...]: the mean and its interval.

    A single seed keeps its own interval.
    """
    return values[0] if len(values) == 1 else np.array(mean_interval(values[:, 0]))


def _curve(name: str, logs: list[pd.DataFrame], quantity: Quantity) -> pd.DataFrame:
    """One line of a chart: at each step, the mean over the seeds that have got there."""
    logs = [log for log in logs if quantity.is_in(log)]
    steps = np.unique([step for log in logs for step in log["env_steps"].tolist()])
    values = np.full((len(logs), 3, len(steps)), np.nan)
    for row, log in zip(values, logs, strict=True):
        row[:, steps.searchsorted(log["env_steps"].to_numpy())] = quantity.logged(log)
    seeds = np.count_nonzero(~np.isnan(values[:, 0]), axis=0)
    y, low, high = np.clip(over_seeds(values), *quantity.possible(logs))
    columns = {"x": steps, "y": y, "low": low, "high": high, "seeds": seeds}
    kept = seeds > 0
    if not quantity.joined:  # the gaps between values stay, and break the line
        kept = np.maximum.accumulate(kept) & np.maximum.accumulate(kept[::-1])[::-1]
    return pd.DataFrame({"series": name, **{key: x[kept] for key, x in columns.items()}})


def renamed(named: Mapping[str, Value], names: Mapping[str, str]) -> dict[str, Value]:
    """The curves under their new `names`.

    An old name is a whole name, or a part of one between commas. The longest that matches is taken.
    """
    return {_new_name(name, names): value for name, value in named.items()}


def check_names(
    names: Mapping[str, str], *legends: Sequence[str], others: Sequence[str] = ()
) -> None:
    """Refuses names that would change nothing, or make two curves of one legend alike.

    `others` are further names that can be changed.
    """
    curves = list(dict.fromkeys(curve for legend in legends for curve in legend))
    curves += others
    for old, new in names.items():
        if not any(f", {old}, " in f", {curve}, " for curve in curves):
            listing = "".join(f"\n  {curve}" for curve in curves)
            raise UsageError(
                f"No curve has {old!r} as its name or a part of it. There are:{listing}"
            )
        if not new.strip():
            raise UsageError(f"The new name of {old!r} is empty.")
    for legend in legends:
        seen: dict[str, str] = {}
        for curve in legend:
            new = _new_name(curve, names)
            if seen.setdefault(new, curve) != curve:
                raise UsageError(f"{seen[new]!r} and {curve!r} would both be called {new!r}.")


def _new_name(name: str, names: Mapping[str, str]) -> str:
    olds = "|".join(map(re.escape, sorted(names, key=len, reverse=True)))
    return re.sub(f"(?:^|(?<=, ))(?:{olds})(?=, |$)", lambda old: names.get(old[0], ""), name)
