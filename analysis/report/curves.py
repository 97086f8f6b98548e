"""What a report measures: each logged quantity over steps, and where the runs ended up."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from ..groups import Group
from ..statistics import mean_interval, steps_to_success
from ..wording import brief_names, percent, short
from .charts import Chart

Series = dict[str, list[pd.DataFrame]]  # a line's name, and a log for each of its seeds


class Quantity(NamedTuple):
    column: str
    title: str
    unit: str
    bounds: tuple[float, float] = (0, np.inf)  # intervals are cut off at these
    log: bool = False


SUCCESS = Quantity("success_rate", "Success", "share of episodes", (0, 1))
RETURN = Quantity("mean_return", "Return", "mean over episodes", (-np.inf, np.inf))
SET_SIZE = Quantity("affordance_set_size", "Size of the affordance set", "state-option pairs")
SWEEPS = Quantity("planning_iterations", "Planning iterations", "sweeps of value iteration")
PERFORMANCE = (SUCCESS, RETURN, SET_SIZE, SWEEPS)
LOSSES = (
    Quantity("transition_loss", "Transition loss", "negative log-likelihood"),
    Quantity("duration_loss", "Duration loss", "half the squared error", log=True),
    Quantity("reward_loss", "Reward loss", "half the squared error", log=True),
    Quantity("affordance_loss", "Affordance loss", "binary cross-entropy", log=True),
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


def evaluator_series(groups: Sequence[Group]) -> Series:
    """A line for each group and planning set."""
    series: Series = {}
    for group in groups:
        logs = [
            log
            for run in group.runs
            for log in run.evaluator.groupby("plan_affordances", sort=False)
        ]
        sets = brief_names(str(name) for name, _ in logs)
        for name, log in logs:
            planned = f"planning with {sets[str(name)]}" if len(sets) > 1 or not group.name else ""
            series.setdefault(", ".join(filter(None, [group.name, planned])), []).append(log)
    return series


def learner_series(groups: Sequence[Group]) -> Series:
    return {group.name or "learner": [run.learner for run in group.runs] for group in groups}


def charts(series: Series, quantities: Sequence[Quantity]) -> list[Chart]:
    """A chart for each of the quantities that some run has logged."""
    found = []
    for quantity in quantities:
        lines = [_curve(name, logs, quantity) for name, logs in series.items()]
        if lines := [line for line in lines if len(line)]:
            data = pd.concat(lines, ignore_index=True)
            labels = quantity.title, "environment steps", quantity.unit
            log = quantity.log and bool((data["y"] > 0).all())
            found.append(Chart(quantity.column, *labels, data, log_y=log, order=tuple(series)))
    return found


def _curve(name: str, logs: list[pd.DataFrame], quantity: Quantity) -> pd.DataFrame:
    """At each step, the mean over the seeds that have got there."""
    logs = [log for log in logs if quantity.column in log]
    steps = np.unique([step for log in logs for step in log["env_steps"].tolist()])
    values = np.full((len(logs), len(steps)), np.nan)
    for row, log in zip(values, logs, strict=True):
        row[steps.searchsorted(log["env_steps"].to_numpy())] = log[quantity.column].to_numpy()
    seeds = np.count_nonzero(~np.isnan(values), axis=0)
    y, low, high = np.clip(mean_interval(values), *quantity.bounds)
    columns = {"x": steps, "y": y, "low": low, "high": high, "seeds": seeds}
    return pd.DataFrame({"series": name, **{key: x[seeds > 0] for key, x in columns.items()}})


class Result(NamedTuple):
    """A figure for each seed, and how a table shows it."""

    column: str
    heading: str
    of_log: Callable[[pd.DataFrame], float]
    text: Callable[[float], str]
    bounds: tuple[float, float] = (0, np.inf)


def _steps_to(percent: int) -> Result:
    def steps(log: pd.DataFrame) -> float:
        return steps_to_success(log["env_steps"], log["success_rate"], percent / 100)

    return Result(f"steps_to_{percent}", f"Steps to {percent}% success", steps, short)


def _last(quantity: Quantity, heading: str, text: Callable[[float], str]) -> Result:
    column = quantity.column
    return Result(column, heading, lambda log: log[column].iloc[-1], text, quantity.bounds)


RESULTS = (
    _steps_to(90),
    _steps_to(100),
    _last(SUCCESS, "Success", percent),
    _last(RETURN, "Return", "{:.2f}".format),
    _last(SET_SIZE, "Set size", "{:,.0f}".format),
)


def results(series: Series) -> pd.DataFrame:
    """A row for each series and result. There is a mean only if every seed has the result."""
    rows = []
    for name, logs in series.items():
        for result in RESULTS:
            values = np.array([result.of_log(log) for log in logs], float)
            reached = int(np.isfinite(values).sum())
            interval = mean_interval(values) if reached == len(logs) else [np.nan] * 3
            rows.append(
                (name, result.column, len(logs), reached, *np.clip(interval, *result.bounds))
            )
    columns = ["series", "result", "seeds", "reached", "mean", "low", "high"]
    return pd.DataFrame(rows, columns=pd.Index(columns))


def results_table(numbers: pd.DataFrame) -> pd.DataFrame:
    """`results` for people: a row for each series."""
    table: dict[str, dict] = {}
    shown = {result.column: result for result in RESULTS}
    for name, column, seeds, reached, mean, low, high in numbers.itertuples(index=False):
        text = shown[column].text
        if reached < seeds:
            cell = f"only {reached} of {seeds} seeds" if reached else "not reached"
        else:
            cell = text(mean) + f"\n{text(low)}\xa0to\xa0{text(high)}" * (text(low) != text(high))
        table.setdefault(name, {"Runs": name, "Seeds": seeds})[shown[column].heading] = cell
    return pd.DataFrame(table.values())
