"""Checkpoints of earlier formats, in today's form."""

import re

import numpy as np

from ...envs import Task
from ...envs.simulators.experience import FeatureTask
from ..arrays import Arrays, flatten, nest, unnest
from .models import Fresh, current_model
from .policies import current_plan, with_current_options

_NONE = np.zeros(0, np.int64)
_NEW_ACTOR = {"under_way": False, "recent/rows": [], "recent/version": -1}
_NEW_ACTOR |= {"random_actions/action": _NONE, "random_actions/remaining": 0}
_NEW_ACTOR |= {"worked": _NONE, "ways": _NONE}
_PAIRED_FEATURES = 32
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


def current_checkpoint(arrays: Arrays, task: Task | FeatureTask, fresh: Fresh) -> Arrays:
    """The states of all the agents, for a run that is resumed."""
    current = {name: x for name, x in arrays.items() if "/" not in name}
    for part in dict.fromkeys(name.partition("/")[0] for name in arrays if "/" in name):
        saved = unnest(part, arrays)
        if part == "learner":
            saved = current_learner(saved, task, fresh)
        elif part.startswith("snapshot-"):
            saved = _current_snapshot(saved, task, fresh)
        elif part.startswith("actor-"):
            saved = _current_actor(saved)
        elif part == "replay":
            saved = _with_explored(saved)
        current |= nest(part, saved)
    return current


def current_learner(saved: Arrays, task: Task | FeatureTask, fresh: Fresh) -> Arrays:
    """The learner's state, for a resumed run, a run that starts from it, or its stored model."""
    added: dict = {}
    if "guide" in saved:  # the actors' plan of format 2, which is made anew
        added |= {"guide/steps": 0, "guide/planned_at": 0}
    if isinstance(task, FeatureTask):
        saved = _with_practice(with_current_options(current_model(saved, task, fresh)))
    return flatten(added) | _with_explored(_with_rows_by_metric(saved))


def _current_snapshot(saved: Arrays, task: Task | FeatureTask, fresh: Fresh) -> Arrays:
    if not isinstance(task, FeatureTask):
        return saved
    saved = current_plan(current_model(saved, task, fresh), task)
    return _with_practice(with_current_options(saved))


def _current_actor(saved: Arrays) -> Arrays:
    """An actor that had not yet been given a plan may have saved nothing, and then begins anew."""
    if saved.keys() == {"blocks"}:
        return {}
    if "mood" in saved:  # format 2
        saved = saved | dict(
            zip(("curious", "choices", "usual_choices"), saved["mood"], strict=True)
        )
    return flatten(_NEW_ACTOR) | saved


def _with_explored(saved: Arrays) -> Arrays:
    """Up to format 3, the model counted every try of a run that discovers."""
    marks = (re.fullmatch(r"(.*)/stamp|(discovery/kept/columns)/step", name) for name in saved)
    return {
        f"{x[1] or x[2]}/explored": np.zeros(len(saved[x[0]]), bool) for x in marks if x
    } | saved


def _with_practice(saved: Arrays) -> Arrays:
    """The first runs of format 3 did not count the successes that lower an exploration bonus."""
    added = {}
    for name, has_worked in saved.items():
        if name.endswith("contexts/has_worked"):
            lacking = {"paired": _PAIRED_FEATURES, "successes": 0.0 * has_worked, "practice": 0.0}
            added[name.removesuffix("/has_worked")] = lacking
    return flatten(added) | saved


def _with_rows_by_metric(saved: Arrays) -> Arrays:
    """The sums for the learner's log once had one count of rows, and metrics not meant for it."""
    if "rows" not in (sums := unnest("sums", saved)):
        return saved
    logged = {name: sums[name] for name in _LOGGED if name in sums}
    others = {name: x for name, x in saved.items() if not name.startswith("sums/")}
    return others | flatten({"sums": logged, "summed_rows": dict.fromkeys(logged, sums["rows"])})
