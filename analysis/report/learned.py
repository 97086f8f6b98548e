"""A report's sections on what a simulator's run has learned of each option, and has discovered."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from ...models.discovery.abstraction import Discovery
from ...store.arrays import Arrays
from ...store.rundir import RunDir
from ..accounts import accounts, classifier_accounts, features_in
from ..runs import Run
from ..survey import Survey, discoveries_of
from ..wording import percent
from .cards import deck_of
from .charts import Chart
from .page import Section

MOST_RUNS, MOST_LINES = 3, 12
FROM_OUTCOMES = (
    "An option works if it completes an intent, or, where that tells nothing, if it changes a "
    "feature. A condition is listed if the tries that miss only it nearly all failed, and are too "
    "many for chance, or if the option uses that feature up. So a need that was never missed on "
    "its own is left out, and a feature that always goes with the true cause may stand in for it. "
    "Changes are the commonest where it worked. Tries are those of training."
)
FROM_CLASSIFIER = (
    "This run stored no outcomes of tries, so the conditions only sum up its classifier, and the "
    "changes are means, also of categories. Resume it for an account from real outcomes."
)
IN_USE = (
    "The last three columns are from the last evaluation: the share of choices at which it was "
    "chosen and was affordable, and of its tries that completed an intent."
)

DISCOVERIES_NOTE = (
    "Each is named by its place in the observation, and each intent has an option of the same "
    "name. A feature is of no use if it helps to predict neither rewards nor other intents. It is "
    "superseded if more steps no longer suggest it. Its intents go with it."
)
ORDER = (
    "An arrow leads from an intent to one that needs it: no episode completed the second without "
    "having completed the first. The arrow is dashed if chance could explain that."
)
UNSURVEYED = (
    "For pictures of the intents, and for what each needs, use tapm report --survey, which "
    "executes the run's domain."
)


def learned_sections(runs: Mapping[str, Run]) -> list[Section]:
    """A section on each option's account, for the first few runs that have one."""
    stored = {name: RunDir(run.path) for name, run in runs.items()}
    sections = []
    for name, directory in stored.items():
        if len(sections) < MOST_RUNS and directory.has_policy():
            policy = directory.policy()
            if _has_account(policy):
                title = "What was learned" + f": {name}" * (len(runs) > 1)
                sections.append(_section(title, runs[name], policy, len(sections)))
    return sections


def _has_account(policy: Arrays) -> bool:
    """Whether a policy has anything to tell of its options.

    A table's has not, and neither has one with a single option and a single state.
    """
    if "tries/option" not in policy and "learned/works" not in policy:
        return False
    return len(policy["option_names"]) > 1 or any(x.size > 1 for x in features_in(policy))


def _section(title: str, run: Run, policy: Arrays, number: int) -> Section:
    log: Any = run.options
    if len(log):
        log = log[log["plan_affordances"] == str(policy["set_name"])]
    names, is_real = policy["option_names"].tolist(), "tries/option" in policy
    sampled = str(policy["kind"]) == "networks"
    told = accounts(policy, sampled) if is_real else classifier_accounts(policy)
    where, changes = zip(*told, strict=True)
    columns: dict[str, Any] = {"Option": names, "Works where": where}
    columns |= {"Truly needs": policy["recipes"]} if "recipes" in policy else {}
    columns |= {"Changes": changes} | ({"Tries": policy["totals/tries"]} if is_real else {})
    last = {row["option"]: row for row in log.to_dict("records")}
    for column in ("chosen", "affordable", "successful"):
        columns[column.title()] = [_share(last.get(x, {}).get(column, np.nan)) for x in names]
    text = f"After {int(policy['env_steps']):,} steps."
    note = f"{FROM_OUTCOMES if is_real else FROM_CLASSIFIER} {IN_USE}"
    note += " Counts of tries that worked are estimates from a sample." * (sampled and is_real)
    return Section(title, text, _charts(log, number), pd.DataFrame(columns), note=note)


def _share(share: float) -> str:
    return "–" if np.isnan(share) else "<1%" if 0 < share <= 0.005 else percent(share, 0)


def _charts(log: Any, number: int) -> list[Chart]:
    """Charts of the success and the duration of every option that an evaluation chose.

    Only the options that were chosen most in the end are drawn, until the reader asks for others.
    """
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


def discovery_sections(runs: Mapping[str, Run]) -> list[Section]:
    """A section on the discovered features and intents, for the first few runs with any."""
    sections = []
    for name, run in runs.items():
        stored = RunDir(run.path)
        if len(sections) < MOST_RUNS and (discoveries := discoveries_of(stored)):
            title = "What was discovered" + f": {name}" * (len(runs) > 1)
            sections.append(_discovery_section(title, stored, discoveries))
    return sections


def _discovery_section(title: str, run: RunDir, discoveries: tuple[Discovery, ...]) -> Section:
    survey = Survey.of(run)
    if survey is None or (deck := deck_of(discoveries, survey)) is None:
        return Section(
            title, UNSURVEYED, table=_discovery_table(discoveries), note=DISCOVERIES_NOTE
        )
    text = (
        f"The options of step {survey.env_steps:,} played {len(survey.lengths):,} episodes, some "
        f"by the plan and some at random. {ORDER if deck.graph else ''}"
    )
    if survey.env_steps != run.policy()["env_steps"]:
        text += "\n\nThe run has gone on since. To play them anew, use tapm report --survey."
    return Section(
        title, text, table=_discovery_table(discoveries), deck=deck, note=DISCOVERIES_NOTE
    )


def _discovery_table(discoveries: tuple[Discovery, ...]) -> pd.DataFrame:
    """A row for each discovered feature or intent. Those still in use come first."""
    rows = [
        {
            "Name": x.name,
            "Kind": "feature" if x.rule.is_feature else "intent",
            "Found at step": x.found,
            "Retired at step": "–" if x.retired is None else f"{x.retired:,}",
            "Why": "–" if x.retired is None else "of no use" if x.useless else "superseded",
        }
        for x in sorted(discoveries, key=lambda x: x.retired is not None)
    ]
    return pd.DataFrame(rows)
