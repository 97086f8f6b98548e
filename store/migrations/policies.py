"""Stored policies of earlier formats, in today's form."""

import numpy as np

from ..arrays import Arrays, flatten, nest, unnest
from .plans import COUNTS, NETWORKS

# The fields of the options' `Architecture`. Format 2 stored none, and format 3 the first twelve.
_ARCHITECTURE = 128, 2, 1, 5, 1, 32, 16, 0, 12, 3, 4, 0, 1, 0
_FORMAT_3_FIELDS = 12
_ACTING = {"acting/intent_discount": 0.9}  # of options whose weights do not say


def current_policy(policy: Arrays) -> Arrays:
    """The plan of a policy on a simulator stays as it was, and is looked up by `plans`."""
    if "kind" not in policy:  # up to format 2
        kind = "choices" if "choice" in policy else NETWORKS if "rarity" in policy else COUNTS
        policy = policy | {"kind": np.array(kind)}
    return with_current_options(policy)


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
