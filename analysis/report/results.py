"""Where the runs ended up: a report's table of results, and its section on achievements."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ...store.logs import ACHIEVED
from ..runs import Run, first_success, steps_to_success
from ..wording import amount, percent, short
from .curves import (
    COVERED,
    PREDICTED,
    RETURN,
    SCORE,
    SET_SIZE,
    SUCCESS,
    Quantity,
    Series,
    charts,
    over_seeds,
)
from .page import Section, latex

TRAINING = SCORE._replace(title="Score over all training episodes", unit="from the first step on")
ACHIEVEMENTS_NOTE = (
    "Percent of episodes with each achievement at the last evaluation, as a mean over seeds. The "
    "score is exp(mean of log(1 + percent)) − 1. A small number of episodes may miss rare "
    "achievements, and so understate it."
)


class Last(NamedTuple):
    """A quantity at the last evaluation, and how the table shows it."""

    quantity: Quantity
    heading: str
    text: Callable[[float], str]


LEVELS = (90, 100)  # percent of success
LAST = (
    Last(SCORE, "Score", "{:.1f}".format),
    Last(SUCCESS, "Success", percent),
    Last(RETURN, "Return", amount),
    Last(PREDICTED, "Held-out tries predicted", percent),
    Last(COVERED, "Allowed for", percent),
    Last(SET_SIZE, "Set size", "{:,.0f}".format),
)
COLUMNS = ("series", "result", "seeds", "reached", "mean", "low", "high")


def results_of(series: Series) -> pd.DataFrame:
    """A row for each series and each result that it logs.

    A result has a mean only if every seed has reached it.
    """
    rows = []
    for name, logs in series.items():
        if any(map(SUCCESS.is_in, logs)):
            budget = 0, max(log["env_steps"].to_numpy().max() for log in logs)
            for level in LEVELS:
                stays, first = np.array([_steps(log, level) for log in logs]).swapaxes(0, 1)
                rows.append((name, f"steps_to_{level}", *_summary(stays, budget)))
                rows.append((name, f"first_at_{level}", *_summary(first, budget)))
        for quantity, *_ in LAST:
            if any(map(quantity.is_in, logs)):
                last = np.array([quantity.logged(log)[:, -1] for log in logs])
                rows.append((name, quantity.column, *_summary(last, quantity.possible(logs))))
    return pd.DataFrame(rows, columns=pd.Index(COLUMNS))


def results_table(results: pd.DataFrame, words: bool = True) -> pd.DataFrame:
    """A row for each series, and a column for each result that some series has.

    Without `words`, a cell holds only numbers, as a paper's table would.
    """
    rows = []
    for name, own in results.groupby("series", sort=False):
        found: dict[str, Any] = {row["result"]: row for row in own.to_dict("records")}
        row = {"Runs": name, "Seeds": own["seeds"].iloc[0]}
        for level in LEVELS:
            stays, first = found.get(f"steps_to_{level}"), found.get(f"first_at_{level}")
            cell = stays and (_steps_cell(stays, first) if words else _numbers(stays, short))
            row[f"Steps to {level}% success"] = cell
        for quantity, heading, text in LAST:
            last = found.get(quantity.column)
            row[heading] = last and (
                _cell(last, text, "undefined") if words else _numbers(last, text)
            )
        rows.append(row)
    return pd.DataFrame(rows).dropna(axis="columns", how="all")


def results_latex(results: pd.DataFrame) -> str:
    """The table for a paper. What its caption should say stands above it, as a comment."""
    caption = (
        f"{explanation(results)} Intervals are in brackets. A dash marks a result that some seed "
        "lacks, and (k/n) says how many seeds have it."
    )
    return latex(results_table(results, words=False), caption)


def explanation(results: pd.DataFrame) -> str:
    """The note that tells a reader how to read the table, and the bands of the curves."""
    sentences, several = ["Figures are from the last evaluation."], results["seeds"] > 1
    if SUCCESS.column in set(results["result"]):
        sentences.append("Steps count to the first one from which success stays at that level.")
    if SET_SIZE.column in set(results["result"]):
        sentences.append(
            "The set size is how many pairs of a state and an option are affordable, and so are "
            "planned over."
        )
    if results["series"].str.contains("planning with").any():
        sentences.append(
            "“Planning with” names that set: “learned” has the options that the run has found to "
            "work in each state, and “everything” has all."
        )
    if several.any():
        sentences.append("Several seeds give a mean, with a 95% Student t interval if they differ.")
    if (~several & results["low"].notna()).any():
        sentences.append("The 95% interval of a single seed is over an evaluation's episodes.")
    if np.isfinite(results["low"].to_numpy(float)).any():
        sentences.append(
            "Intervals are cut to what is possible; for a simulator's return, to what any "
            "evaluated episode had."
        )
    return " ".join(sentences)


def when_solved(run: Run) -> str:
    """Says from which step on a run has done as well as it does, and what is the best possible."""
    _, log = next(iter(run.evaluator.groupby("plan_affordances", sort=False)))
    steps, words = log["env_steps"].to_numpy(), []
    if SUCCESS.is_in(log):
        since = _steps(log, LEVELS[0])[0][0]
        words.append(
            f"The task is solved from step {short(since)} on: at least 9 episodes in 10 succeed."
            if np.isfinite(since)
            else "The task is not solved: fewer than 9 episodes in 10 succeed."
        )
    elif RETURN.is_in(log):
        returns, low, high = RETURN.logged(log)
        if np.fmin(returns, low)[-1] > np.fmax(returns, high)[0]:
            since = steps_to_success(
                steps, (returns - returns[0]) / (returns[-1] - returns[0]), 0.9
            )
            words.append(
                f"The return has risen from {amount(returns[0])} to {amount(returns[-1])}, and has "
                f"kept nine tenths of that gain since step {short(since)}."
            )
    if limits := run.summary.get("limits", {}).get(RETURN.column):
        words.append(f"No policy can have a mean return above {amount(limits[1])}.")
    return " ".join(words)


def _steps(log: pd.DataFrame, level: int) -> list[list[float]]:
    """The steps until success stays at a level, and until it first gets there, with no interval."""
    success = SUCCESS.logged(log)[0]
    steps, success = log["env_steps"].to_numpy()[~np.isnan(success)], success[~np.isnan(success)]
    counts = steps_to_success, first_success
    return [[count(steps, success, level / 100), np.nan, np.nan] for count in counts]


def _summary(values: np.ndarray, bounds: tuple[float, float]) -> tuple[float, ...]:
    """How many seeds there are, how many have the result, and its mean and interval.

    `values` is [seeds, 3], as for `over_seeds`.
    """
    seeds, reached = len(values), int(np.isfinite(values[:, 0]).sum())
    interval = np.clip(over_seeds(values), *bounds) if reached == seeds else [np.nan] * 3
    return seeds, reached, *interval


def _cell(result: dict[str, Any], text: Callable[[float], str], missing: str) -> str:
    if result["reached"] < result["seeds"]:
        return (
            f"only {result['reached']} of {result['seeds']} seeds" if result["reached"] else missing
        )
    low, high = (text(result[end]) for end in ("low", "high"))
    return text(result["mean"]) + f"\n{low}\xa0to\xa0{high}" * (low != high)


def _numbers(result: dict[str, Any], text: Callable[[float], str]) -> str:
    if result["reached"] < result["seeds"]:
        return "–" + f" ({result['reached']}/{result['seeds']})" * (result["seeds"] > 1)
    low, high = (text(result[end]) for end in ("low", "high"))
    return text(result["mean"]) + f" [{low}, {high}]" * (low != high)


def _steps_cell(stays: dict[str, Any], first: Any) -> str:
    """The cell for the steps to some success, which also says if a run got there and fell back."""
    fell, seeds = first["reached"] - stays["reached"], first["seeds"]
    at = f"first at {short(first['mean'])}"
    if fell:
        reached = at if first["reached"] == seeds else _cell(first, short, "")
        return f"{reached}\n" + ("ended lower" if seeds == 1 else f"{fell} ended lower")
    return _cell(stays, short, "not reached") + f"\n{at}" * (first["mean"] < stays["mean"])


def achievement_section(evaluated: Series, trained: Series) -> Section:
    """The score, and each achievement's rate. The section is empty if no run has any."""
    ends = {name: _at_the_end(logs) for name, logs in evaluated.items()}
    table = pd.DataFrame({name: end for name, end in ends.items() if len(end)})
    if table.empty:
        return Section("Achievements")
    figures = charts(evaluated, [SCORE])
    figures += [replace(x, name="training_score") for x in charts(trained, [TRAINING])]
    table = table.round(1).rename_axis("Achievement").reset_index()
    return Section("Achievements", figures=figures, table=table, note=ACHIEVEMENTS_NOTE)


def _at_the_end(logs: list[pd.DataFrame]) -> pd.Series:
    last = pd.DataFrame([log.iloc[-1] for log in logs if SCORE.is_in(log)])
    rates = {x.removeprefix(ACHIEVED): 100 * last[x].mean() for x in last if x.startswith(ACHIEVED)}
    return pd.Series({"Score": last["score"].mean(), **rates} if rates else {}, dtype=np.float64)
