"""The features and intents that a run has found for itself."""

from collections.abc import Mapping

import pandas as pd

from ...models.discovery.abstraction import Finding
from ...store.rundir import RunDir
from ..runs import Run
from ..survey import Survey, findings_of
from .cards import deck_of
from .learned import MOST_RUNS
from .page import Section

NOTE = (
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


def discovery_sections(runs: Mapping[str, Run]) -> list[Section]:
    """For the first few of the named runs that have found anything."""
    sections = []
    for name, run in runs.items():
        stored = RunDir(run.path)
        if len(sections) < MOST_RUNS and (findings := findings_of(stored)):
            title = "What was discovered" + f": {name}" * (len(runs) > 1)
            sections.append(_section(title, stored, findings))
    return sections


def _section(title: str, run: RunDir, findings: tuple[Finding, ...]) -> Section:
    survey = Survey.of(run)
    if survey is None or (deck := deck_of(findings, survey)) is None:
        return Section(title, UNSURVEYED, table=_table(findings), note=NOTE)
    text = (
        f"The options of step {survey.env_steps:,} played {len(survey.lengths):,} episodes, some "
        f"by the plan and some at random. {ORDER if deck.graph else ''}"
    )
    if survey.env_steps != run.policy()["env_steps"]:
        text += "\n\nThe run has gone on since. To play them anew, use tapm report --survey."
    return Section(title, text, table=_table(findings), deck=deck, note=NOTE)


def _table(findings: tuple[Finding, ...]) -> pd.DataFrame:
    """Those in use come first."""
    rows = [
        {
            "Name": x.name,
            "Kind": "feature" if x.rule.is_feature else "intent",
            "Found at step": x.found,
            "Retired at step": "–" if x.retired is None else f"{x.retired:,}",
            "Why": "–" if x.retired is None else "of no use" if x.useless else "superseded",
        }
        for x in sorted(findings, key=lambda x: x.retired is not None)
    ]
    return pd.DataFrame(rows)
