"""Checkpoints of earlier formats, in today's form."""

import re

import numpy as np

from ...envs import Task
from ...envs.simulators.experience import FeatureTask
from ..arrays import Arrays, flatten, nest, unnest
from .models import current_model, current_snapshot, recall_of
from .policies import with_current_options

_NONE = np.zeros(0, np.int64)
_NEW_ACTOR = {"under_way": False, "errand": b"", "recent/rows": [], "recent/version": -1}
_NEW_ACTOR |= {"random_actions/action": _NONE, "random_actions/remaining": 0}
_LOGGED = "transition_loss", "duration_loss", "reward_loss", "affordance_loss", "masked_share"


def current_steps(arrays: Arrays) -> Arrays:
    """Up to format 3, single steps had single precision, and did not say which were random."""
    arrays = dict(arrays)
    for name in list(arrays):
        if steps := re.fullmatch(r"(trajectories/\d+|(.*/)?options/buffer)/acted", name):
            for column in (f"{steps[1]}/action", f"{steps[1]}/reward"):
                arrays[column] = arrays[column].astype(float)
            arrays.setdefault(f"{steps[1]}/diverted", np.zeros_like(arrays[name]))
    return arrays


def current_checkpoint(arrays: Arrays, task: Task | FeatureTask) -> Arrays:
    """The states of all the agents, for a run that is resumed."""
    stored = unnest("learner", arrays)
    learner = current_learner(stored, task)
    intents = learner["totals/completions"].shape[1] if isinstance(task, FeatureTask) else 1
    current = {name: x for name, x in arrays.items() if "/" not in name}
    for part in dict.fromkeys(name.partition("/")[0] for name in arrays if "/" in name):
        saved = unnest(part, arrays)
        if part == "learner":
            saved = learner
        elif part.startswith("snapshot-") and isinstance(task, FeatureTask):
            saved = with_current_options(current_snapshot(saved, stored, task))
        elif part.startswith("actor-"):
            saved = _current_actor(saved, intents)
        elif part == "replay":
            saved = _with_current_blocks(saved)
        current |= nest(part, saved)
    return current


def current_learner(saved: Arrays, task: Task | FeatureTask) -> Arrays:
    """The learner's state, for a resumed run, a run that starts from it, or its stored model.

    If the actors' plan is of an earlier form, it is left out, and so made anew.
    """
    added: dict = {}
    if isinstance(task, FeatureTask):
        saved = with_current_options(current_model(saved, task))
        saved = {name: x for name, x in saved.items() if not name.startswith("discovery/kept/")}
        steps = saved["counters"][0] if "counters" in saved else 0
        added = {"guide/steps": steps, "guide/planned_at": 0}
        added["steps"] = saved.get("options/steps", steps)
    elif "guide" in saved:  # a table's episodes in format 2
        added = {"guide/steps": 0, "guide/planned_at": 0}
    return flatten(added) | _with_current_blocks(_with_rows_by_metric(saved))


def _current_actor(saved: Arrays, intents: int) -> Arrays:
    """An actor that had not yet been given a plan may have saved nothing, and then begins anew.

    Up to format 4, an actor did not remember the intents that its episode had completed, or which
    of its recent tries were tests.
    """
    if saved.keys() == {"blocks"}:
        return {}
    if "achieved" in saved:
        return saved
    if "mood" in saved:  # format 2
        saved = saved | dict(
            zip(("curious", "choices", "usual_choices"), saved["mood"], strict=True)
        )
    saved = flatten(_NEW_ACTOR | {"achieved": np.zeros(intents, bool)}) | saved
    if len(recent := saved["recent/rows"]):
        saved["recent/rows"] = np.insert(recent, 2, True, axis=1)
    return saved


def _with_current_blocks(saved: Arrays) -> Arrays:
    """Adds the columns that came later to the blocks that wait in the replay or in the learner.

    Up to format 3, the model counted every try of a run that discovers, so none has `explored`.
    """
    added = {}
    for name, column in saved.items():
        if block := re.fullmatch(r"(\d+|rest)/stamp", name):
            added[f"{block[1]}/explored"] = np.zeros(len(column), bool)
        elif block := re.fullmatch(r"(\d+|rest)/next_features", name):
            added[f"{block[1]}/recall"] = recall_of(saved[f"{block[1]}/completed"])
    return added | saved


def _with_rows_by_metric(saved: Arrays) -> Arrays:
    """The sums for the learner's log once had one count of rows, and metrics not meant for it."""
    if "rows" not in (sums := unnest("sums", saved)):
        return saved
    logged = {name: sums[name] for name in _LOGGED if name in sums}
    others = {name: x for name, x in saved.items() if not name.startswith("sums/")}
    return others | flatten({"sums": logged, "summed_rows": dict.fromkeys(logged, sums["rows"])})
