"""Stored policies and plans of earlier formats, in today's form."""

import numpy as np

from ...envs.simulators.experience import FeatureTask
from ..arrays import Arrays, flatten, nest, unnest

# The fields of the options' `Architecture`. Format 2 stored none, and format 3 the first twelve.
_ARCHITECTURE = 128, 2, 1, 5, 1, 32, 16, 0, 12, 3, 4, 0, 1, 0
_FORMAT_3_FIELDS = 12
_ACTING = {"acting/intent_discount": 0.9}  # of options whose weights do not say
_MOST_PATIENCE = 10  # what stood for "no run of failures is a surprise"
_NETWORKS_PLAN = {"significance": 0.01, "pruned_bonus": 0.15, "direct_gain": 4.0, "detours": 1.0}
_PRIOR_TRIES = 8.0


def current_policy(policy: Arrays) -> Arrays:
    """All that can be converted without the domain. To be played, it needs `current_plan` too."""
    if "kind" not in policy:  # up to format 2
        kind = "choices" if "choice" in policy else "networks" if "rarity" in policy else "counts"
        policy = policy | {"kind": np.array(kind)}
    return with_current_options(policy)


def current_plan(plan: Arrays, task: FeatureTask) -> Arrays:
    """A plan on a simulator. Format 2 did not store the sizes of the features, which `task` has."""
    if "rarity" in plan and "detours" not in plan:
        return plan | _networks_plan(plan, task)
    if "patience" in plan and "floor" not in plan:
        return plan | _counts_plan(plan, task)
    return plan


def with_current_options(arrays: Arrays) -> Arrays:
    """For a policy, a snapshot or a learner's state. The options' network stays as it was."""
    options = unnest("options", arrays)
    fields = len(options.get("architecture", ()))
    if not options or fields == len(_ARCHITECTURE):
        return arrays
    options = flatten(_ACTING | {"random_actions": []}) | options
    architecture = np.array([*options.get("architecture", ()), *_ARCHITECTURE[fields:]])
    options["architecture"] = architecture
    if "policy/architecture" in options:
        options["policy/architecture"] = architecture
    if "counters" in options:  # of a learner of format 2
        steps, rounds = options["counters"]
        options |= {"steps": steps, "progress/steps": steps, "progress/rounds": rounds}
    for name, x in list(options.items()) if fields <= _FORMAT_3_FIELDS else ():
        if "/reward_head/" in name:  # it gets a blank head for endings
            options[name.replace("/reward_head/", "/ending_head/")] = np.zeros_like(x)
        if "moments/" in name and name.endswith("/variance"):  # and keeps its inputs' scales
            mean = options[name.replace("/variance", "/mean")]
            options[name] = (np.sqrt(x) + 1e-5 * np.abs(mean) + 1e-12) ** 2
    return arrays | nest("options", options)


def current_classifier(arrays: Arrays, task: FeatureTask) -> Arrays:
    """The regression of format 2, which had weights for all values seen × all options."""
    old = unnest("classifier", arrays)
    (worked,) = old["regression/weights"][0].any(axis=0).nonzero()
    keys = worked[:, None] * sum(task.sizes) + old["regression/values"]
    weights = old["regression/weights"][..., worked].swapaxes(1, 2).reshape(2, -1)
    tries = old["contexts/tries"].max(axis=0).astype(float)
    new = {"keys": keys.ravel(), "weights": weights, "tries": tries, "k": old["threshold"]}
    return flatten({"classifier": new | {"prior_tries": _PRIOR_TRIES}})


def _networks_plan(plan: Arrays, task: FeatureTask) -> Arrays:
    """Format 2 took the chance of changing nothing to be that of completing no intent."""
    weights = unnest("chances/weights", plan)
    stays = {f"stays/{x}": -weights[f"own/{x}"] - weights[f"shared/{x}"] for x in "wb"}
    stays |= {f"direct_stays/{x}": -weights[f"direct/{x}"] for x in "wb"}
    nothing = np.zeros(task.num_options)
    added = {"kind": "networks", "recovered": nothing > 0, "stuck": nothing, **_NETWORKS_PLAN}
    return flatten(added) | nest("chances/weights", stays)


def _counts_plan(plan: Arrays, task: FeatureTask) -> Arrays:
    """Format 2 had tables of states × options. Each of its affordable pairs stays affordable."""
    keys = np.flatnonzero(plan["affordable"])
    patience = plan["patience"].take(keys)
    pairs = dict.fromkeys(("tries", "completions", "stuck", "onward"), np.zeros(len(keys))) | {
        "key": keys,
        "recovered": np.ones(len(keys), bool),
        "value": np.minimum(plan["value"].take(keys), 1e300),
        "patience": np.where(patience < _MOST_PATIENCE, patience, np.inf),
    }
    classifier = current_classifier(plan, task) if "classifier/threshold" in plan else {}
    return flatten({"kind": "counts", "pairs": pairs, "floor": -np.inf}) | classifier
