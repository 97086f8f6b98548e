"""A report's sections on the calls of a world of objects: their number, and those of an episode."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from ...store.arrays import Arrays
from ..runs import Run
from ..wording import counted
from .page import Fold, Section, cell_text

MOST_OPEN, MOST_LISTED = 25, 500  # calls of an episode: before the fold, and in all
CALLS = (
    "A call is a skill with an object for each parameter. It is affordable where the rules give "
    "it a chance of working above the threshold. These are means over the states of the last "
    "evaluation."
)


def call_sections(run: Run, policy: Arrays, suffix: str) -> list[Section]:
    """The sections on the policy's evaluation, if it has played episodes.

    Args:
        run: A run in a world of objects.
        policy: Its stored policy.
        suffix: Ends each title, to tell this run from others on the page.
    """
    log = run.evaluator
    is_own = log["env_steps"] == int(policy["env_steps"])
    rows = log[is_own & (log["plan_affordances"] == str(policy["set_name"]))]
    row = rows.iloc[-1].dropna().to_dict() if len(rows) else {}
    sections = []
    if "possible_calls" in row:
        counts = {
            "Calls in a state": cell_text(row["possible_calls"]),
            "Affordable calls in a state": cell_text(row["affordable_calls"]),
        }
        sections.append(Section(f"Calls{suffix}", CALLS, facts=counts))
    if len(policy.get("episode/calls", ())):
        sections.append(_episode_section(f"One episode{suffix}", policy, row))
    return sections


def _episode_section(title: str, policy: Arrays, row: Mapping[str, Any]) -> Section:
    """The calls of the stored episode. `row` has the figures of the evaluation that played it."""
    calls, worked = policy["episode/calls"].tolist(), policy["episode/worked"].tolist()
    made = counted(len(calls), "call", "calls")
    text = f"The policy made {made} in this episode of the last evaluation."
    if policy["episode/succeeded"]:
        text += " The episode succeeded."
    elif "success_rate" in row:
        text += " No episode of that evaluation succeeded."
    if len(calls) > MOST_LISTED:
        text += f" The first {MOST_LISTED} are listed."
    listed = [
        {"Order": str(order), "Call": call, "Worked": "yes" if has_worked else "no"}
        for order, (call, has_worked) in enumerate(zip(calls, worked, strict=True), 1)
    ][:MOST_LISTED]
    later = list(range(MOST_OPEN, len(listed)))
    fold = Fold(counted(len(later), "more call", "more calls"), later)
    return Section(title, text, table=pd.DataFrame(listed), folded_rows=fold)
