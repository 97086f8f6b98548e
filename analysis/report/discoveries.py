"""The features and intents that a run has found for itself."""

from collections.abc import Mapping

import pandas as pd

from ...envs.simulators.abstraction import Abstraction
from ...store.rundir import RunDir
from ..runs import Run
from .learned import MOST_RUNS
from .page import Section

NOTE = (
    "Each is named by its place in the observation, and each intent has an option of the same "
    "name. A feature is of no use if it helps to predict neither rewards nor other intents. It is "
    "superseded if more steps no longer suggest it. Its intents go with it."
)


def discovery_sections(runs: Mapping[str, Run]) -> list[Section]:
    """For the first few of the named runs that have found anything."""
    sections = []
    for name, run in runs.items():
        stored = RunDir(run.path)
        abstraction = Abstraction.of(stored.policy()) if stored.has_policy() else None
        if abstraction and abstraction.findings:
            title = "What was discovered" + f": {name}" * (len(runs) > 1)
            sections.append(Section(title, table=_table(abstraction), note=NOTE))
    return sections[:MOST_RUNS]


def _table(abstraction: Abstraction) -> pd.DataFrame:
    """Those in use come first."""
    rows = [
        {
            "Name": x.name,
            "Kind": "feature" if x.rule.is_feature else "intent",
            "Found at step": x.found,
            "Retired at step": "–" if x.retired is None else f"{x.retired:,}",
            "Why": "–" if x.retired is None else "of no use" if x.useless else "superseded",
        }
        for x in sorted(abstraction.findings, key=lambda x: x.retired is not None)
    ]
    return pd.DataFrame(rows)
