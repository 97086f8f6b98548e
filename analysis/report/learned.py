"""What a run on a simulator has learned of each option. It stands in place of a table's map."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from ...models.interface import Arrays, unnest
from ...store.rundir import RunDir
from ..conditions import in_words, rule_for
from ..runs import Run
from ..wording import percent
from .charts import Chart
from .page import Section

MOST_RUNS, MOST_CHANGES, MOST_LINES = 3, 6, 12
LEAST_CHANGE = 0.05
NOTE = (
    "The conditions sum up the classifier over the states in which the option was tried, so they "
    "may name a feature that only goes with the true cause. Changes are means over its tries where "
    "it works, failures included. The last three columns are from the last evaluation: the share "
    "of choices at which it was affordable and chosen, and of its tries that completed an intent."
)


def learned_sections(runs: Mapping[str, Run]) -> list[Section]:
    """For the first few of the named runs that have something to show."""
    stored = {name: RunDir(run.path) for name, run in runs.items()}
    sections = []
    for name, directory in stored.items():
        if len(sections) < MOST_RUNS and directory.has_policy():
            policy = directory.policy()
            if "learned/works" in policy:
                title = "What was learned" + f": {name}" * (len(runs) > 1)
                sections.append(_section(title, runs[name], policy, len(sections)))
    return sections


def _section(title: str, run: Run, policy: Arrays, number: int) -> Section:
    log: Any = run.options
    if len(log):
        log = log[log["plan_affordances"] == str(policy["set_name"])]
    last = {row["option"]: row for row in log.to_dict("records")}
    rows = [
        {"Option": name, **_about(policy, option), **_in_use(last.get(name, {}))}
        for option, name in enumerate(policy["option_names"].tolist())
    ]
    table = pd.DataFrame(rows)
    if "recipes" in policy:
        table.insert(2, "Truly needs", policy["recipes"])
    text = f"After {int(policy['env_steps']):,} steps, in {len(policy['learned/states']):,} states."
    return Section(title, text, _charts(log, number), table, note=NOTE)


def _about(policy: Arrays, option: int) -> dict[str, str]:
    learned, names = unnest("learned", policy), policy["feature_names"].tolist()
    tried = learned["tried"][:, option]
    states, works = learned["states"][tried], learned["works"][tried, option]
    if not works.any():
        where = f"nowhere\ntried in {len(states):,} states" if len(states) else "not tried"
        return {"Affordable where": where, "Changes": "–"}
    rule, change = rule_for(states, works), np.nan_to_num(learned["change"][option])
    largest = np.argsort(-np.abs(change), kind="stable")[:MOST_CHANGES]
    changes = [f"{names[x]} {change[x]:+.2g}" for x in largest if abs(change[x]) >= LEAST_CHANGE]
    duration, reward = learned["duration"][option], learned["reward"][option]
    effect = (
        f"{', '.join(changes) or 'nothing'}\nin {duration:.3g} steps, for a reward of {reward:.3g}"
    )
    return {
        "Affordable where": f"{in_words(rule, names, states)}\n"
        f"right in {percent(rule.agreement, 0)} of {len(states):,} states",
        "Changes": "–" if np.isnan(duration) else effect,
    }


def _in_use(row: Mapping) -> dict[str, str]:
    shares = {name: row.get(name, np.nan) for name in ("affordable", "chosen", "successful")}
    return {name.title(): "–" if np.isnan(x) else percent(x, 0) for name, x in shares.items()}


def _charts(log: Any, number: int) -> list[Chart]:
    """Of every option that an evaluation chose. Those chosen most in the end are drawn at first."""
    if log.empty:
        return []
    chosen = log[log["chosen"] > 0].sort_values(["env_steps", "chosen"], ascending=False)
    names = tuple(chosen["option"].unique())
    shown = log[log["option"].isin(names)].rename(columns={"option": "series", "env_steps": "x"})
    shown = shown.sort_values("series", key=lambda x: x.map(names.index), kind="stable")
    look: Any = {"order": names, "hidden": names[MOST_LINES:]}
    charts = []
    for column, title, unit in (
        ("successful", "Success of each option", "share of its tries"),
        ("duration", "Duration of each option", "mean steps"),
    ):
        data = shown.rename(columns={column: "y"}).reindex(columns=["series", "x", "y"])
        name = f"option_{column}" + f"_{number + 1}" * (number > 0)
        charts.append(Chart(name, title, "environment steps", unit, data, **look))
    return charts
