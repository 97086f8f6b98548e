"""Plans and learners' states of simulators as run format 2 stored them, in today's form."""

from copy import copy
from typing import Any

import numpy as np

from ..envs.simulators.experience import FeatureTask
from ..store.arrays import Arrays, flatten, nest, unnest
from ..store.migrations import kind_of
from .counts.features import MOST_STATES, TERMINAL, FeatureCounts
from .counts.learner import CountsLearner
from .counts.q_function import CountsPlan, Pairs
from .settings import Counting, Learning

_MOST_PATIENCE = 10  # what stood for "no run of failures is a surprise"


def current_plan(plan: Arrays, task: FeatureTask) -> Arrays:
    """A policy or a snapshot of networks. One of today's format is returned as it is."""
    if "kind" in plan:
        return plan
    return plan | (_networks_plan if kind_of(plan) == "networks" else _counts_plan)(plan, task)


def current_counts(arrays: Arrays, learner: CountsLearner) -> Arrays:
    """The state of a learner like `learner`, from a checkpoint or a snapshot of any format."""
    if "model/keys" not in arrays:
        return arrays
    task, options = learner.task, learner.task.num_options
    counts, contexts = FeatureCounts(task, Learning.significance), copy(learner.contexts)
    contexts.clear()
    keys, sums = arrays["model/keys"], arrays["model/sums"]
    (pair, final), ended = np.divmod(keys // 2, MOST_STATES), keys % 2
    arrival = np.column_stack([final, np.round(sums[:, 2] / sums[:, 0]), ended * TERMINAL])
    counts.states.add(arrays["states"])
    counts.add_outcomes(pair, arrival, np.c_[sums, sums[:, 4] ** 2 / sums[:, 0]].T)
    tries, _, completions = arrays["record/sums"].T
    counts.record.add(arrays["record/keys"], [tries, completions, 0 * tries, tries, 0 * tries])
    stayed = sums[:, 0] * (final == pair // options) * (1 - ended)
    counts.record.add(pair, list(np.outer([0, 0, 1, 0, 1], stayed)))
    state, option = counts.pairs
    contexts.add(counts.states.rows[state], option, tries, completions)
    values = {"table": unnest("values", arrays), "unusable": np.zeros(0, np.int64), "replays": 0}
    return (
        learner.save()
        | _classifier(arrays, task)
        | flatten({"counts": counts, "contexts": contexts, "values": values})
    )


def current_networks(arrays: Arrays, fresh: Arrays, task: FeatureTask) -> Arrays:
    """The state of the networks' core. What the format lacks is as in the `fresh` one."""
    if "trained_on" in arrays:
        return arrays
    guidance, (rounds, trained_on) = unnest("guidance", arrays), arrays["rounds"]
    weights = {k: x for k, x in guidance.items() if "/weights/" in k}
    weights |= {k: x for k, x in arrays.items() if k.startswith("model/weights/")}
    parts: dict[str, Any] = {
        x: unnest(x, arrays) for x in ("chances", "values", "model", "history")
    }
    fresh = {name: x for name, x in fresh.items() if "/history/" not in name}
    return fresh | flatten(
        {"networks": parts, "tries": unnest("tries", arrays), "averages": weights}
        | {"rounds": rounds, "trained_on": trained_on, "guidance": current_plan(guidance, task)}
    )


def current_explorer(arrays: Arrays, fresh: Arrays) -> Arrays:
    """The state of an actor in episodes. What the format lacks is as in the `fresh` one."""
    if "mood" not in arrays:
        return arrays
    names = "curious", "choices", "usual_choices"
    return fresh | arrays | dict(zip(names, arrays["mood"], strict=True))


def _networks_plan(plan: Arrays, task: FeatureTask) -> Arrays:
    """It took the chance of changing nothing to be that of completing no intent."""
    weights = unnest("chances/weights", plan)
    stays = {f"stays/{x}": -weights[f"own/{x}"] - weights[f"shared/{x}"] for x in "wb"}
    stays |= {f"direct_stays/{x}": -weights[f"direct/{x}"] for x in "wb"}
    nothing = np.zeros(task.num_options)
    added = {"kind": "networks", "significance": Learning.significance, "detours": 1.0}
    added |= {"recovered": nothing > 0, "stuck": nothing, "pruned_bonus": Counting.pruned_bonus}
    return flatten(added) | nest("chances/weights", stays)


def _counts_plan(plan: Arrays, task: FeatureTask) -> Arrays:
    """From tables of states × options."""
    keys = np.flatnonzero(plan["affordable"])
    value, patience = plan["value"].take(keys), plan["patience"].take(keys)
    pairs = Pairs.unplanned(keys, *np.zeros((2, len(keys))))._replace(
        recovered=np.ones(len(keys), bool),
        value=np.minimum(value, 1e300),
        patience=np.where(patience < _MOST_PATIENCE, patience, np.inf),
    )
    classifier = _classifier(plan, task) if "classifier/threshold" in plan else {}
    return CountsPlan(plan["states"], pairs, -np.inf).arrays() | classifier


def _classifier(arrays: Arrays, task: FeatureTask) -> Arrays:
    """From weights for all values seen × all options."""
    old = unnest("classifier", arrays)
    (worked,) = old["regression/weights"][0].any(axis=0).nonzero()
    keys = worked[:, None] * sum(task.sizes) + old["regression/values"]
    weights = old["regression/weights"][..., worked].swapaxes(1, 2).reshape(2, -1)
    tries = old["contexts/tries"].max(axis=0).astype(float)
    new = {"keys": keys.ravel(), "weights": weights, "tries": tries, "k": old["threshold"]}
    return flatten({"classifier": new | {"prior_tries": Counting.prior_tries}})
